module {
  func.func @main(%arg0: tensor<1x1xf32>, %arg1: tensor<3xf32>) -> tensor<1x1xf32> {
    %c = stablehlo.constant dense<2> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %c_1 = stablehlo.constant dense<1> : tensor<i32>
    %0:2 = stablehlo.while(%iterArg = %arg0, %iterArg_2 = %c_0) : tensor<1x1xf32>, tensor<i32>
    cond {
      %1 = stablehlo.compare LT, %iterArg_2, %c : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.add %iterArg_2, %c_1 : tensor<i32>
      %2 = stablehlo.dynamic_slice %arg1, %iterArg_2, sizes = [1] : (tensor<3xf32>, tensor<i32>) -> tensor<1xf32>
      %3 = stablehlo.broadcast_in_dim %2, dims = [0] : (tensor<1xf32>) -> tensor<1x1xf32>
      stablehlo.return %3, %1 : tensor<1x1xf32>, tensor<i32>
    }
    return %0#0 : tensor<1x1xf32>
  }
}

module {
  func.func @main(%arg0: tensor<2x1xui32>, %arg1: tensor<i32>, %arg2: tensor<i32>) -> tensor<2x1xui32> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<1> : tensor<ui32>
    %c_1 = stablehlo.constant dense<0> : tensor<ui32>
    %0:2 = stablehlo.while(%iterArg = %c_0, %iterArg_2 = %arg0) : tensor<ui32>, tensor<2x1xui32>
    cond {
      %1 = stablehlo.compare GT, %iterArg, %c_1, UNSIGNED : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.dynamic_slice %iterArg_2, %arg2, %c, sizes = [1, 1] : (tensor<2x1xui32>, tensor<i32>, tensor<i32>) -> tensor<1x1xui32>
      %2 = stablehlo.reshape %1 : (tensor<1x1xui32>) -> tensor<1xui32>
      %3 = stablehlo.reshape %2 : (tensor<1xui32>) -> tensor<1x1xui32>
      %4 = stablehlo.dynamic_update_slice %iterArg_2, %3, %arg1, %c : (tensor<2x1xui32>, tensor<1x1xui32>, tensor<i32>, tensor<i32>) -> tensor<2x1xui32>
      stablehlo.return %c_1, %4 : tensor<ui32>, tensor<2x1xui32>
    }
    return %0#1 : tensor<2x1xui32>
  }
}

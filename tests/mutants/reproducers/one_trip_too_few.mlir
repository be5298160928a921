module {
  func.func @main(%arg0: tensor<3x3xi1>, %arg1: tensor<1x3xi1>) -> tensor<3x3xi1> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<3> : tensor<i32>
    %c_1 = stablehlo.constant dense<1> : tensor<i32>
    %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %arg0) : tensor<i32>, tensor<3x3xi1>
    cond {
      %1 = stablehlo.compare LT, %iterArg, %c_0 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
      %2 = stablehlo.dynamic_update_slice %iterArg_2, %arg1, %iterArg, %iterArg : (tensor<3x3xi1>, tensor<1x3xi1>, tensor<i32>, tensor<i32>) -> tensor<3x3xi1>
      stablehlo.return %1, %2 : tensor<i32>, tensor<3x3xi1>
    }
    return %0#1 : tensor<3x3xi1>
  }
}

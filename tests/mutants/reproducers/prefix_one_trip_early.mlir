module {
  func.func @main(%arg0: tensor<2x2xui16>, %arg1: tensor<2xui16>) -> tensor<2x2xui16> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<2> : tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<2xui16>
    %c_2 = stablehlo.constant dense<1> : tensor<i32>
    %0:3 = stablehlo.while(%iterArg = %c_1, %iterArg_3 = %arg0, %iterArg_4 = %c) : tensor<2xui16>, tensor<2x2xui16>, tensor<i32>
    cond {
      %1 = stablehlo.compare GT, %c_0, %iterArg_4 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.add %iterArg_4, %c_2 : tensor<i32>
      %2 = stablehlo.or %arg1, %iterArg : tensor<2xui16>
      %3 = stablehlo.reshape %iterArg : (tensor<2xui16>) -> tensor<1x2xui16>
      %4 = stablehlo.dynamic_update_slice %iterArg_3, %3, %iterArg_4, %c : (tensor<2x2xui16>, tensor<1x2xui16>, tensor<i32>, tensor<i32>) -> tensor<2x2xui16>
      stablehlo.return %2, %4, %1 : tensor<2xui16>, tensor<2x2xui16>, tensor<i32>
    }
    return %0#1 : tensor<2x2xui16>
  }
}

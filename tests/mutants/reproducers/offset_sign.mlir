module {
  func.func @main(%arg0: tensor<2x2xf16>, %arg1: tensor<1x2xf16>) -> (tensor<i32>, tensor<2x2xf16>) {
    %c = stablehlo.constant dense<2> : tensor<i32>
    %c_0 = stablehlo.constant dense<-1> : tensor<i32>
    %c_1 = stablehlo.constant dense<139> : tensor<i32>
    %c_2 = stablehlo.constant dense<1> : tensor<i32>
    %0:2 = stablehlo.while(%iterArg = %c_1, %iterArg_3 = %arg0) : tensor<i32>, tensor<2x2xf16>
    cond {
      %1 = stablehlo.compare GT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.subtract %iterArg, %c : tensor<i32>
      %2 = stablehlo.subtract %iterArg, %c_2 : tensor<i32>
      %3 = stablehlo.subtract %2, %c : tensor<i32>
      %4 = stablehlo.dynamic_update_slice %iterArg_3, %arg1, %3, %c_2 : (tensor<2x2xf16>, tensor<1x2xf16>, tensor<i32>, tensor<i32>) -> tensor<2x2xf16>
      stablehlo.return %1, %4 : tensor<i32>, tensor<2x2xf16>
    }
    return %0#0, %0#1 : tensor<i32>, tensor<2x2xf16>
  }
}

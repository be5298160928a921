module {
  func.func @main(%arg0: tensor<i32>, %arg1: tensor<i32>, %arg2: tensor<i32>, %arg3: tensor<i32>) -> (tensor<i32>, tensor<i32>, tensor<i32>) {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %0:3 = stablehlo.while(%iterArg = %c, %iterArg_0 = %arg0, %iterArg_1 = %arg1) : tensor<i32>, tensor<i32>, tensor<i32>
    cond {
      %1 = stablehlo.compare LT, %iterArg, %c, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.xor %iterArg_0, %arg3 : tensor<i32>
      %2 = stablehlo.xor %iterArg_1, %arg3 : tensor<i32>
      stablehlo.return %arg2, %1, %2 : tensor<i32>, tensor<i32>, tensor<i32>
    }
    return %0#0, %0#1, %0#2 : tensor<i32>, tensor<i32>, tensor<i32>
  }
}

module {
  func.func @main(%arg0: tensor<i32>, %arg1: tensor<i32>) -> tensor<i32> {
    %c = stablehlo.constant dense<0> : tensor<i8>
    %0 = stablehlo.compare LT, %c, %c : (tensor<i8>, tensor<i8>) -> tensor<i1>
    %1 = "stablehlo.if"(%0) ({
      stablehlo.return %arg0 : tensor<i32>
    }, {
      stablehlo.return %arg1 : tensor<i32>
    }) : (tensor<i1>) -> tensor<i32>
    return %1 : tensor<i32>
  }
}

module {
  func.func @main(%arg0: tensor<3x3xi1>) -> tensor<3x2xi1> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<2> : tensor<i32>
    %0 = stablehlo.dynamic_slice %arg0, %c, %c_0, sizes = [3, 2] : (tensor<3x3xi1>, tensor<i32>, tensor<i32>) -> tensor<3x2xi1>
    return %0 : tensor<3x2xi1>
  }
}

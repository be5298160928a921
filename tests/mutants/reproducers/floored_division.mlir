module {
  func.func @main() -> tensor<2x2xi32> {
    %c = stablehlo.constant dense<[[-1, 2], [2, 1]]> : tensor<2x2xi32>
    %c_0 = stablehlo.constant dense<2> : tensor<2x2xi32>
    %0 = stablehlo.divide %c, %c_0 : tensor<2x2xi32>
    return %0 : tensor<2x2xi32>
  }
}

module {
  func.func @main() -> tensor<i16> {
    %c = stablehlo.constant dense<1> : tensor<i16>
    %c_0 = stablehlo.constant dense<-2> : tensor<i16>
    %0 = stablehlo.divide %c, %c_0 : tensor<i16>
    return %0 : tensor<i16>
  }
}

module {
  func.func @main(%arg0: tensor<5x3xf16>) -> tensor<2xf16> {
    %0 = stablehlo.slice %arg0 [2:3, 0:3:2] : (tensor<5x3xf16>) -> tensor<1x2xf16>
    %1 = stablehlo.reshape %0 : (tensor<1x2xf16>) -> tensor<2xf16>
    %2 = stablehlo.slice %arg0 [4:5, 0:3:2] : (tensor<5x3xf16>) -> tensor<1x2xf16>
    %3 = stablehlo.reshape %2 : (tensor<1x2xf16>) -> tensor<2xf16>
    %4 = stablehlo.add %1, %3 : tensor<2xf16>
    return %4 : tensor<2xf16>
  }
}

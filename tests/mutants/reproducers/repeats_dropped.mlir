module {
  func.func @main(%arg0: tensor<2x3x7xi32>) -> tensor<3xi32> {
    %0 = stablehlo.slice %arg0 [0:1, 0:3, 6:7] : (tensor<2x3x7xi32>) -> tensor<1x3x1xi32>
    %1 = stablehlo.reshape %0 : (tensor<1x3x1xi32>) -> tensor<3xi32>
    %2 = stablehlo.slice %arg0 [1:2, 0:3, 2:3] : (tensor<2x3x7xi32>) -> tensor<1x3x1xi32>
    %3 = stablehlo.reshape %2 : (tensor<1x3x1xi32>) -> tensor<3xi32>
    %4 = stablehlo.xor %3, %3 : tensor<3xi32>
    %5 = stablehlo.xor %1, %4 : tensor<3xi32>
    return %5 : tensor<3xi32>
  }
}

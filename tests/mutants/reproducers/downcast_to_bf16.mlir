module {
  func.func @main(%arg0: tensor<17x1x3xf32>) -> tensor<1x1xf32> {
    %0 = stablehlo.slice %arg0 [13:14, 0:1, 2:3] : (tensor<17x1x3xf32>) -> tensor<1x1x1xf32>
    %1 = stablehlo.reshape %0 : (tensor<1x1x1xf32>) -> tensor<1x1xf32>
    %2 = stablehlo.slice %arg0 [16:17, 0:1, 2:3] : (tensor<17x1x3xf32>) -> tensor<1x1x1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1x1x1xf32>) -> tensor<1x1xf32>
    %4 = stablehlo.add %3, %1 : tensor<1x1xf32>
    return %4 : tensor<1x1xf32>
  }
}

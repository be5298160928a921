module {
  func.func @main(%arg0: tensor<4x1x3xui32>, %arg1: tensor<1x3xui32>) -> tensor<1x3xui32> {
    %0 = stablehlo.slice %arg0 [2:3, 0:1, 0:3] : (tensor<4x1x3xui32>) -> tensor<1x1x3xui32>
    %1 = stablehlo.reshape %0 : (tensor<1x1x3xui32>) -> tensor<1x3xui32>
    %2 = stablehlo.slice %arg0 [3:4, 0:1, 0:3] : (tensor<4x1x3xui32>) -> tensor<1x1x3xui32>
    %3 = stablehlo.reshape %2 : (tensor<1x1x3xui32>) -> tensor<1x3xui32>
    %4 = stablehlo.add %3, %1 : tensor<1x3xui32>
    %5 = stablehlo.add %arg1, %4 : tensor<1x3xui32>
    return %5 : tensor<1x3xui32>
  }
}

module {
  func.func @main(%arg0: tensor<2x1x2xbf16>) -> tensor<2x1xbf16> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<1> : tensor<i32>
    %0 = stablehlo.dynamic_slice %arg0, %c, %c, %c, sizes = [1, 1, 2] : (tensor<2x1x2xbf16>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x1x2xbf16>
    %1 = stablehlo.reshape %0 : (tensor<1x1x2xbf16>) -> tensor<1x2xbf16>
    %2 = stablehlo.transpose %1, dims = [1, 0] : (tensor<1x2xbf16>) -> tensor<2x1xbf16>
    %3 = stablehlo.dynamic_slice %arg0, %c_0, %c, %c, sizes = [1, 1, 2] : (tensor<2x1x2xbf16>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x1x2xbf16>
    %4 = stablehlo.reshape %3 : (tensor<1x1x2xbf16>) -> tensor<1x2xbf16>
    %5 = stablehlo.transpose %4, dims = [1, 0] : (tensor<1x2xbf16>) -> tensor<2x1xbf16>
    %6 = stablehlo.maximum %2, %5 : tensor<2x1xbf16>
    return %6 : tensor<2x1xbf16>
  }
}

module {
  func.func @main(%arg0: tensor<1x1x7xui16>, %arg1: tensor<1x1xui16>) -> tensor<1x1xui16> {
    %0 = stablehlo.slice %arg0 [0:1, 0:1, 5:6] : (tensor<1x1x7xui16>) -> tensor<1x1x1xui16>
    %1 = stablehlo.reshape %0 : (tensor<1x1x1xui16>) -> tensor<1x1xui16>
    %2 = stablehlo.maximum %1, %arg1 : tensor<1x1xui16>
    %3 = stablehlo.negate %2 : tensor<1x1xui16>
    %4 = stablehlo.slice %arg0 [0:1, 0:1, 2:3] : (tensor<1x1x7xui16>) -> tensor<1x1x1xui16>
    %5 = stablehlo.reshape %4 : (tensor<1x1x1xui16>) -> tensor<1x1xui16>
    %6 = stablehlo.maximum %5, %arg1 : tensor<1x1xui16>
    %7 = stablehlo.negate %6 : tensor<1x1xui16>
    %8 = stablehlo.add %7, %3 : tensor<1x1xui16>
    return %8 : tensor<1x1xui16>
  }
}

module {
  func.func @main(%arg0: tensor<3x3xi32>, %arg1: tensor<2xi32>, %arg2: tensor<1x2x2xi32>) -> tensor<3x2x2xi32> {
    %0 = stablehlo.slice %arg0 [0:1, 0:2] : (tensor<3x3xi32>) -> tensor<1x2xi32>
    %1 = stablehlo.reshape %0 : (tensor<1x2xi32>) -> tensor<2xi32>
    %2 = stablehlo.dot_general %arg1, %1, contracting_dims = [] x [] : (tensor<2xi32>, tensor<2xi32>) -> tensor<2x2xi32>
    %3 = stablehlo.slice %arg0 [1:2:2, 0:3:2] : (tensor<3x3xi32>) -> tensor<1x2xi32>
    %4 = stablehlo.reshape %3 : (tensor<1x2xi32>) -> tensor<2xi32>
    %5 = stablehlo.dot_general %arg1, %4, contracting_dims = [] x [] : (tensor<2xi32>, tensor<2xi32>) -> tensor<2x2xi32>
    %6 = stablehlo.broadcast_in_dim %2, dims = [1, 2] : (tensor<2x2xi32>) -> tensor<1x2x2xi32>
    %7 = stablehlo.reshape %5 : (tensor<2x2xi32>) -> tensor<1x2x2xi32>
    %8 = stablehlo.concatenate %6, %7, %arg2, dim = 0 : (tensor<1x2x2xi32>, tensor<1x2x2xi32>, tensor<1x2x2xi32>) -> tensor<3x2x2xi32>
    return %8 : tensor<3x2x2xi32>
  }
}

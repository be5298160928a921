module {
  func.func @main(%arg0: tensor<1x3xi32>, %arg1: tensor<2xi32>) -> tensor<2x1xi32> {
    %0 = stablehlo.slice %arg0 [0:1, 0:1] : (tensor<1x3xi32>) -> tensor<1x1xi32>
    %1 = stablehlo.reshape %0 : (tensor<1x1xi32>) -> tensor<i32>
    %2 = stablehlo.reshape %1 : (tensor<i32>) -> tensor<1xi32>
    %3 = stablehlo.xor %2, %2 : tensor<1xi32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %4 = stablehlo.dynamic_slice %arg1, %c, sizes = [1] : (tensor<2xi32>, tensor<i32>) -> tensor<1xi32>
    %5 = stablehlo.xor %3, %4 : tensor<1xi32>
    %6 = stablehlo.slice %arg0 [0:1, 2:3] : (tensor<1x3xi32>) -> tensor<1x1xi32>
    %7 = stablehlo.reshape %6 : (tensor<1x1xi32>) -> tensor<i32>
    %8 = stablehlo.reshape %7 : (tensor<i32>) -> tensor<1xi32>
    %9 = stablehlo.xor %8, %8 : tensor<1xi32>
    %c_0 = stablehlo.constant dense<1> : tensor<i32>
    %10 = stablehlo.dynamic_slice %arg1, %c_0, sizes = [1] : (tensor<2xi32>, tensor<i32>) -> tensor<1xi32>
    %11 = stablehlo.xor %9, %10 : tensor<1xi32>
    %12 = stablehlo.reshape %5 : (tensor<1xi32>) -> tensor<1x1xi32>
    %13 = stablehlo.broadcast_in_dim %11, dims = [1] : (tensor<1xi32>) -> tensor<1x1xi32>
    %14 = stablehlo.concatenate %12, %13, dim = 0 : (tensor<1x1xi32>, tensor<1x1xi32>) -> tensor<2x1xi32>
    return %14 : tensor<2x1xi32>
  }
}

// As groups of one convolution, an infinity in one of these would make the others NaN.
// DECLINES: would spread a NaN
func.func @main(%arg0: tensor<3x1x1x4xf64>, %arg1: tensor<3x1x1x2xf64>) -> (tensor<3x1x1x3xf64>) {
  %0 = stablehlo.slice %arg0 [0:1, 0:1, 0:1, 0:4] : (tensor<3x1x1x4xf64>) -> tensor<1x1x1x4xf64>
  %1 = stablehlo.reshape %0 : (tensor<1x1x1x4xf64>) -> tensor<1x1x4xf64>
  %2 = stablehlo.slice %arg1 [0:1, 0:1, 0:1, 0:2] : (tensor<3x1x1x2xf64>) -> tensor<1x1x1x2xf64>
  %3 = stablehlo.reshape %2 : (tensor<1x1x1x2xf64>) -> tensor<1x1x2xf64>
  %4 = stablehlo.convolution(%1, %3) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[0, 0]], lhs_dilate = [1], rhs_dilate = [1], reverse = [false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<1x1x4xf64>, tensor<1x1x2xf64>) -> tensor<1x1x3xf64>
  %5 = stablehlo.slice %arg0 [1:2, 0:1, 0:1, 0:4] : (tensor<3x1x1x4xf64>) -> tensor<1x1x1x4xf64>
  %6 = stablehlo.reshape %5 : (tensor<1x1x1x4xf64>) -> tensor<1x1x4xf64>
  %7 = stablehlo.slice %arg1 [1:2, 0:1, 0:1, 0:2] : (tensor<3x1x1x2xf64>) -> tensor<1x1x1x2xf64>
  %8 = stablehlo.reshape %7 : (tensor<1x1x1x2xf64>) -> tensor<1x1x2xf64>
  %9 = stablehlo.convolution(%6, %8) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[0, 0]], lhs_dilate = [1], rhs_dilate = [1], reverse = [false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<1x1x4xf64>, tensor<1x1x2xf64>) -> tensor<1x1x3xf64>
  %10 = stablehlo.slice %arg0 [2:3, 0:1, 0:1, 0:4] : (tensor<3x1x1x4xf64>) -> tensor<1x1x1x4xf64>
  %11 = stablehlo.reshape %10 : (tensor<1x1x1x4xf64>) -> tensor<1x1x4xf64>
  %12 = stablehlo.slice %arg1 [2:3, 0:1, 0:1, 0:2] : (tensor<3x1x1x2xf64>) -> tensor<1x1x1x2xf64>
  %13 = stablehlo.reshape %12 : (tensor<1x1x1x2xf64>) -> tensor<1x1x2xf64>
  %14 = stablehlo.convolution(%11, %13) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[0, 0]], lhs_dilate = [1], rhs_dilate = [1], reverse = [false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<1x1x4xf64>, tensor<1x1x2xf64>) -> tensor<1x1x3xf64>
  %15 = stablehlo.broadcast_in_dim %4, dims = [1, 2, 3] : (tensor<1x1x3xf64>) -> tensor<1x1x1x3xf64>
  %16 = stablehlo.broadcast_in_dim %9, dims = [1, 2, 3] : (tensor<1x1x3xf64>) -> tensor<1x1x1x3xf64>
  %17 = stablehlo.broadcast_in_dim %14, dims = [1, 2, 3] : (tensor<1x1x3xf64>) -> tensor<1x1x1x3xf64>
  %18 = stablehlo.concatenate %15, %16, %17, dim = 0 : (tensor<1x1x1x3xf64>, tensor<1x1x1x3xf64>, tensor<1x1x1x3xf64>) -> tensor<3x1x1x3xf64>
  return %18 : tensor<3x1x1x3xf64>
}

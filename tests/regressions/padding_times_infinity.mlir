// XLA skips the padding in the baseline but not in its batched form, where 0 * inf is NaN.
// FIRES: batch_concatenate
func.func @main(%arg0: tensor<2x1x1xf32>, %arg1: tensor<1x1x2xf32>, %arg2: tensor<1x1x2x1xf32>, %arg3: tensor<1x1x2x1xf32>, %arg4: tensor<1x1x2xf32>) -> tensor<1x1x2x4xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<2x1x1xf32>
  %0 = stablehlo.convolution(%arg1, %cst) dim_numbers = [0, f, b]x[0, i, o]->[0, f, b], window = {stride = [2], pad = [[0, 2]], rhs_dilate = [1]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x1x2xf32>, tensor<2x1x1xf32>) -> tensor<1x1x2xf32>
  %1 = stablehlo.convolution(%arg4, %arg0) dim_numbers = [0, f, b]x[0, i, o]->[0, f, b], window = {stride = [2], pad = [[0, 2]], rhs_dilate = [1]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x1x2xf32>, tensor<2x1x1xf32>) -> tensor<1x1x2xf32>
  %2 = stablehlo.reshape %0 : (tensor<1x1x2xf32>) -> tensor<1x1x2x1xf32>
  %3 = stablehlo.broadcast_in_dim %1, dims = [0, 1, 2] : (tensor<1x1x2xf32>) -> tensor<1x1x2x1xf32>
  %4 = stablehlo.concatenate %arg3, %2, %3, %arg2, dim = 3 : (tensor<1x1x2x1xf32>, tensor<1x1x2x1xf32>, tensor<1x1x2x1xf32>, tensor<1x1x2x1xf32>) -> tensor<1x1x2x4xf32>
  return %4 : tensor<1x1x2x4xf32>
}

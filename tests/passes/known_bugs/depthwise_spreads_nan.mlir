func.func @main(%x: tensor<1x3x4xf64>, %w: tensor<3x1x2xf64>) -> tensor<1x3x3xf64> {
  %r = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {} {batch_group_count = 1 : i64, feature_group_count = 3 : i64} : (tensor<1x3x4xf64>, tensor<3x1x2xf64>) -> tensor<1x3x3xf64>
  return %r : tensor<1x3x3xf64>
}

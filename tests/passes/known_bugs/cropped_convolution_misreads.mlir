func.func @main(%x: tensor<1x12x7x8xf32>, %w: tensor<1x1x8x8xf32>) -> tensor<1x12x4x8xf32> {
  %r = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {pad = [[0, 0], [-4, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x12x7x8xf32>, tensor<1x1x8x8xf32>) -> tensor<1x12x4x8xf32>
  return %r : tensor<1x12x4x8xf32>
}

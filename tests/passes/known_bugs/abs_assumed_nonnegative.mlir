func.func @main(%x: tensor<4xf32>, %i: tensor<3xi32>) -> tensor<3xf32> {
  %rows = stablehlo.broadcast_in_dim %x, dims = [1] : (tensor<4xf32>) -> tensor<3x4xf32>
  %iota = stablehlo.iota dim = 0 : tensor<3xi32>
  %row = stablehlo.reshape %iota : (tensor<3xi32>) -> tensor<3x1xi32>
  %abs = stablehlo.abs %i : tensor<3xi32>
  %column = stablehlo.reshape %abs : (tensor<3xi32>) -> tensor<3x1xi32>
  %at = stablehlo.concatenate %row, %column, dim = 1 : (tensor<3x1xi32>, tensor<3x1xi32>) -> tensor<3x2xi32>
  %r = "stablehlo.gather"(%rows, %at) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0, 1], start_index_map = [0, 1], index_vector_dim = 1>, slice_sizes = array<i64: 1, 1>}> : (tensor<3x4xf32>, tensor<3x2xi32>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}

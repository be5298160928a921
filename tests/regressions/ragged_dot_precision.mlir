// CHLO's precision attribute was read as StableHLO's, which raised.
// FLAGS: --no-run
// KEEPS: chlo.ragged_dot
func.func @main(%x: tensor<6x4xf32>, %w: tensor<4x5xf32>, %ws: tensor<2x4x5xf32>, %g: tensor<2xi32>) -> tensor<12x5xf32> {
  %a = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<6x4xf32>, tensor<4x5xf32>) -> tensor<6x5xf32>
  %b = "chlo.ragged_dot"(%x, %ws, %g) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>, precision_config = [#chlo<precision DEFAULT>, #chlo<precision DEFAULT>]} : (tensor<6x4xf32>, tensor<2x4x5xf32>, tensor<2xi32>) -> tensor<6x5xf32>
  %c = stablehlo.tanh %a : tensor<6x5xf32>
  %d = stablehlo.tanh %b : tensor<6x5xf32>
  %r = stablehlo.concatenate %c, %d, dim = 0 : (tensor<6x5xf32>, tensor<6x5xf32>) -> tensor<12x5xf32>
  return %r : tensor<12x5xf32>
}

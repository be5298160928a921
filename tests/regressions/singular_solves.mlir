// XLA solves a larger batch by another method, which fails in its own way on a singular system.
// FIRES: batch_concatenate
func.func @main(%arg0: tensor<3x2x2xf32>, %arg1: tensor<3x1x2xf32>, %arg2: tensor<3x2x2xf32>, %arg3: tensor<3x1x2xf32>, %arg4: tensor<3x2x2xf32>, %arg5: tensor<3x1x2xf32>, %arg6: tensor<3x1x2xf32>) -> tensor<3x1x8xf32> {
  %0 = "stablehlo.triangular_solve"(%arg0, %arg1) <{left_side = false, lower = false, transpose_a = #stablehlo<transpose NO_TRANSPOSE>, unit_diagonal = false}> : (tensor<3x2x2xf32>, tensor<3x1x2xf32>) -> tensor<3x1x2xf32>
  %1 = "stablehlo.triangular_solve"(%arg2, %arg3) <{left_side = false, lower = false, transpose_a = #stablehlo<transpose NO_TRANSPOSE>, unit_diagonal = false}> : (tensor<3x2x2xf32>, tensor<3x1x2xf32>) -> tensor<3x1x2xf32>
  %2 = "stablehlo.triangular_solve"(%arg4, %arg5) <{left_side = false, lower = false, transpose_a = #stablehlo<transpose NO_TRANSPOSE>, unit_diagonal = false}> : (tensor<3x2x2xf32>, tensor<3x1x2xf32>) -> tensor<3x1x2xf32>
  %3 = stablehlo.concatenate %0, %1, %2, %arg6, dim = 2 : (tensor<3x1x2xf32>, tensor<3x1x2xf32>, tensor<3x1x2xf32>, tensor<3x1x2xf32>) -> tensor<3x1x8xf32>
  return %3 : tensor<3x1x8xf32>
}

// Pieces converted from a type that NumPy lacks were joined into invalid IR.
// NEVER: batch_concatenate
func.func @main(%x: tensor<4xf32>, %y: tensor<3xf32>) -> tensor<7xf32> {
  %a = stablehlo.convert %x : (tensor<4xf32>) -> tensor<4xf6E3M2FN>
  %b = stablehlo.convert %y : (tensor<3xf32>) -> tensor<3xf6E3M2FN>
  %c = stablehlo.convert %a : (tensor<4xf6E3M2FN>) -> tensor<4xf32>
  %d = stablehlo.convert %b : (tensor<3xf6E3M2FN>) -> tensor<3xf32>
  %r = stablehlo.concatenate %c, %d, dim = 0 : (tensor<4xf32>, tensor<3xf32>) -> tensor<7xf32>
  return %r : tensor<7xf32>
}

// Two patterns moved a transpose across this concatenation in turn, without end.
// FIRES: concatenate_for_dot
module {
  func.func @main(%arg0: tensor<3x3xf32>) -> tensor<3x1xf32> {
    %cst = stablehlo.constant dense<0x7FC00000> : tensor<6x1xf32>
    %0 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
    %1 = stablehlo.concatenate %0, %0, dim = 1 : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x6xf32>
    %2 = stablehlo.dot_general %1, %cst, contracting_dims = [1] x [0] : (tensor<3x6xf32>, tensor<6x1xf32>) -> tensor<3x1xf32>
    return %2 : tensor<3x1xf32>
  }
}

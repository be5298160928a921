// A gather of empty windows, which XLA runs, crashed the batching.
// DECLINES: windows of no elements
func.func @main(%a0: tensor<6x3x1xi32>, %e0: tensor<5xf32>) -> (tensor<6x3xf32>) {
  %z = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %n = stablehlo.constant dense<6> : tensor<i32>
  %o0 = stablehlo.constant dense<1.0> : tensor<6x3xf32>
  %r:2 = stablehlo.while(%i = %z, %b0 = %o0) : tensor<i32>, tensor<6x3xf32>
  cond {
    %c = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  } do {
    %s0 = stablehlo.dynamic_slice %a0, %i, %z, %z, sizes = [1, 3, 1] : (tensor<6x3x1xi32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x3x1xi32>
    %x0 = stablehlo.reshape %s0 : (tensor<1x3x1xi32>) -> tensor<3x1xi32>
    %y0 = "stablehlo.gather"(%e0, %x0) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 0>}> : (tensor<5xf32>, tensor<3x1xi32>) -> tensor<3xf32>
    %u0 = stablehlo.reshape %y0 : (tensor<3xf32>) -> tensor<1x3xf32>
    %w0 = stablehlo.dynamic_update_slice %b0, %u0, %i, %z : (tensor<6x3xf32>, tensor<1x3xf32>, tensor<i32>, tensor<i32>) -> tensor<6x3xf32>
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j, %w0 : tensor<i32>, tensor<6x3xf32>
  }
  return %r#1 : tensor<6x3xf32>
}

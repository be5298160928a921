// A float dot with an integer result was batched under --strict-fp.
// FLAGS: --strict-fp
// DECLINES: --strict-fp is set
func.func @main(%a0: tensor<6x8xf32>, %e0: tensor<8x4xf32>) -> (tensor<6x4xi32>) {
  %z = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %n = stablehlo.constant dense<6> : tensor<i32>
  %o0 = stablehlo.constant dense<1> : tensor<6x4xi32>
  %r:2 = stablehlo.while(%i = %z, %b0 = %o0) : tensor<i32>, tensor<6x4xi32>
  cond {
    %c = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  } do {
    %s0 = stablehlo.dynamic_slice %a0, %i, %z, sizes = [1, 8] : (tensor<6x8xf32>, tensor<i32>, tensor<i32>) -> tensor<1x8xf32>
    %x0 = stablehlo.reshape %s0 : (tensor<1x8xf32>) -> tensor<8xf32>
    %y0 = stablehlo.dot_general %x0, %e0, contracting_dims = [0] x [0] : (tensor<8xf32>, tensor<8x4xf32>) -> tensor<4xi32>
    %u0 = stablehlo.reshape %y0 : (tensor<4xi32>) -> tensor<1x4xi32>
    %w0 = stablehlo.dynamic_update_slice %b0, %u0, %i, %z : (tensor<6x4xi32>, tensor<1x4xi32>, tensor<i32>, tensor<i32>) -> tensor<6x4xi32>
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j, %w0 : tensor<i32>, tensor<6x4xi32>
  }
  return %r#1 : tensor<6x4xi32>
}

// Only the first sibling has one value for both of its starts.
// FIRES: batch_concatenate
func.func @main(%x: tensor<4x4xf32>, %i: tensor<i32>, %j: tensor<i32>, %k: tensor<i32>) -> tensor<3x2xf32> {
  %r0 = stablehlo.dynamic_slice %x, %i, %i, sizes = [1, 2] : (tensor<4x4xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
  %t0 = stablehlo.tanh %r0 : tensor<1x2xf32>
  %u0 = stablehlo.sine %t0 : tensor<1x2xf32>
  %v0 = stablehlo.negate %u0 : tensor<1x2xf32>
  %r1 = stablehlo.dynamic_slice %x, %i, %j, sizes = [1, 2] : (tensor<4x4xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
  %t1 = stablehlo.tanh %r1 : tensor<1x2xf32>
  %u1 = stablehlo.sine %t1 : tensor<1x2xf32>
  %v1 = stablehlo.negate %u1 : tensor<1x2xf32>
  %r2 = stablehlo.dynamic_slice %x, %i, %k, sizes = [1, 2] : (tensor<4x4xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
  %t2 = stablehlo.tanh %r2 : tensor<1x2xf32>
  %u2 = stablehlo.sine %t2 : tensor<1x2xf32>
  %v2 = stablehlo.negate %u2 : tensor<1x2xf32>
  %all = stablehlo.concatenate %v0, %v1, %v2, dim = 0 : (tensor<1x2xf32>, tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<3x2xf32>
  return %all : tensor<3x2xf32>
}

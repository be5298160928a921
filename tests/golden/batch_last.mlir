// Points are scaled by their squared lengths
// RUN: batch_last --force
// FIRES: move_batch_last
// GONE: stablehlo.reduce
// CHECK-LABEL: @main
// CHECK: stablehlo.multiply {{.*}} : tensor<3x32xf32>
// CHECK: stablehlo.divide {{.*}} : tensor<3x32xf32>
func.func @main(%x: tensor<32x3xf32>) -> tensor<32x3xf32> {
  %one = stablehlo.constant dense<1.0> : tensor<32xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %squares = stablehlo.multiply %x, %x : tensor<32x3xf32>
  %sum = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<32x3xf32>, tensor<f32>) -> tensor<32xf32>
  %length = stablehlo.add %sum, %one : tensor<32xf32>
  %wide = stablehlo.broadcast_in_dim %length, dims = [0] : (tensor<32xf32>) -> tensor<32x3xf32>
  %r = stablehlo.divide %x, %wide : tensor<32x3xf32>
  return %r : tensor<32x3xf32>
}

// -----

// The rows are long already
// RUN: batch_last --force
// NEVER: move_batch_last
func.func @main(%x: tensor<64x16xf32>) -> tensor<64x16xf32> {
  %r = stablehlo.multiply %x, %x : tensor<64x16xf32>
  return %r : tensor<64x16xf32>
}

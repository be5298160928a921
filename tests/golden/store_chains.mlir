// A chain that a broadcast repeats
// RUN: store_chains --force
// FIRES: store_chain_result
// CHECK-LABEL: @main
// CHECK: stablehlo.negate
// CHECK: barrier
// CHECK: stablehlo.broadcast_in_dim
func.func @main(%x: tensor<8xf32>) -> tensor<4x8xf32> {
  %a = stablehlo.multiply %x, %x : tensor<8xf32>
  %b = stablehlo.add %a, %x : tensor<8xf32>
  %c = stablehlo.negate %b : tensor<8xf32>
  %r = stablehlo.broadcast_in_dim %c, dims = [1] : (tensor<8xf32>) -> tensor<4x8xf32>
  return %r : tensor<4x8xf32>
}

// -----

// A chain on rows of 3
// RUN: store_chains --force
// FIRES: flatten_short_rows
// CHECK-LABEL: @main
// CHECK: barrier
// CHECK: stablehlo.negate {{.*}} tensor<15xf32>
// CHECK: barrier
func.func @main(%x: tensor<5x3xf32>) -> tensor<5x3xf32> {
  %a = stablehlo.multiply %x, %x : tensor<5x3xf32>
  %b = stablehlo.add %a, %x : tensor<5x3xf32>
  %r = stablehlo.negate %b : tensor<5x3xf32>
  return %r : tensor<5x3xf32>
}

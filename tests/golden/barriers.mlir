// A barrier that a rewrite has marked
// RUN: barriers --force
// FIRES: hold_barrier
// CHECK-LABEL: @main
// CHECK-NOT: hloeval.stored
// CHECK: stablehlo.optimization_barrier
func.func @main(%x: tensor<5xf32>) -> tensor<5xf32> {
  %y = stablehlo.multiply %x, %x : tensor<5xf32>
  %r = stablehlo.optimization_barrier {hloeval.stored = true} %y : tensor<5xf32>
  return %r : tensor<5xf32>
}

// -----

// The program's own barrier
// RUN: barriers --force
// NEVER: hold_barrier
func.func @main(%x: tensor<5xf32>) -> tensor<5xf32> {
  %r = stablehlo.optimization_barrier %x : tensor<5xf32>
  return %r : tensor<5xf32>
}

// -----

// A value that has been folded to a constant needs no barrier
// RUN: barriers
// FIRES: hold_barrier
// GONE: stablehlo.optimization_barrier
// CHECK-LABEL: @main
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c = stablehlo.constant dense<2.0> : tensor<4xf32>
  %b = stablehlo.optimization_barrier {hloeval.stored = true} %c : tensor<4xf32>
  %r = stablehlo.add %x, %b : tensor<4xf32>
  return %r : tensor<4xf32>
}

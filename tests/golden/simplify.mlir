// Dead code and a common subexpression
// RUN: simplify
// FIRES: dead_code
// FIRES: common_subexpression
// CHECK-LABEL: @main
// CHECK: stablehlo.sine{{.*}}tensor<f32>
// CHECK: stablehlo.multiply{{.*}}tensor<f32>
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %dead = stablehlo.cosine %x : tensor<f32>
  %a = stablehlo.sine %x : tensor<f32>
  %b = stablehlo.sine %x : tensor<f32>
  %r = stablehlo.multiply %a, %b : tensor<f32>
  return %r : tensor<f32>
}

// -----

// Integers wrap around
// RUN: simplify
// FIRES: fold_constants
// CHECK-LABEL: @main
// CHECK: dense<-56> : tensor<i8>
func.func @main() -> tensor<i8> {
  %a = stablehlo.constant dense<100> : tensor<i8>
  %r = stablehlo.add %a, %a : tensor<i8>
  return %r : tensor<i8>
}

// -----

// Kept: a division by zero
// RUN: simplify
// NEVER: fold_constants
func.func @main() -> tensor<i32> {
  %a = stablehlo.constant dense<0> : tensor<i32>
  %r = stablehlo.divide %a, %a : tensor<i32>
  return %r : tensor<i32>
}

// -----

// Adding -0.0
// RUN: simplify
// FIRES: neutral_operand
// CHECK-LABEL: @main
// CHECK-NEXT: return %arg0 : tensor<f32>
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %a = stablehlo.constant dense<-0.0> : tensor<f32>
  %r = stablehlo.add %x, %a : tensor<f32>
  return %r : tensor<f32>
}

// -----

// Kept: adding +0.0 changes -0.0
// RUN: simplify
// NEVER: neutral_operand
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %a = stablehlo.constant dense<0.0> : tensor<f32>
  %r = stablehlo.add %x, %a : tensor<f32>
  return %r : tensor<f32>
}

// -----

// An integer minus itself
// RUN: simplify
// FIRES: absorbing_operand
// CHECK-LABEL: @main
// CHECK: dense<0> : tensor<i32>
func.func @main(%x: tensor<i32>) -> tensor<i32> {
  %r = stablehlo.subtract %x, %x : tensor<i32>
  return %r : tensor<i32>
}

// -----

// Kept: a float minus itself may be NaN
// RUN: simplify
// NEVER: absorbing_operand
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %r = stablehlo.subtract %x, %x : tensor<f32>
  return %r : tensor<f32>
}

// -----

// Offsets
// RUN: simplify
// FIRES: merge_offsets
// CHECK-LABEL: @main
// CHECK-NEXT: return %arg0 : tensor<i32>
func.func @main(%x: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<1> : tensor<i32>
  %a = stablehlo.add %x, %c : tensor<i32>
  %r = stablehlo.subtract %a, %c : tensor<i32>
  return %r : tensor<i32>
}

// -----

// Widening and back
// RUN: simplify
// FIRES: needless_convert
// CHECK-LABEL: @main
// CHECK-NEXT: return %arg0 : tensor<i8>
func.func @main(%x: tensor<i8>) -> tensor<i8> {
  %a = stablehlo.convert %x : (tensor<i8>) -> tensor<i32>
  %r = stablehlo.convert %a : (tensor<i32>) -> tensor<i8>
  return %r : tensor<i8>
}

// -----

// Kept: narrowing and back
// RUN: simplify
// NEVER: needless_convert
func.func @main(%x: tensor<i32>) -> tensor<i32> {
  %a = stablehlo.convert %x : (tensor<i32>) -> tensor<i8>
  %r = stablehlo.convert %a : (tensor<i8>) -> tensor<i32>
  return %r : tensor<i32>
}

// -----

// Equal arms
// RUN: simplify
// FIRES: needless_select
// CHECK-LABEL: @main
// CHECK-NEXT: return %arg1 : tensor<f32>
func.func @main(%p: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %r = stablehlo.select %p, %x, %x : tensor<i1>, tensor<f32>
  return %r : tensor<f32>
}

// -----

// Views
// RUN: simplify
// FIRES: merge_views
// CHECK-LABEL: @main
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<2x3x4xf32>
func.func @main(%arg0: tensor<2x3xf32>) -> (tensor<2x3x4xf32>) {
  %0 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = stablehlo.broadcast_in_dim %0, dims = [1, 2] : (tensor<3x2xf32>) -> tensor<1x3x2xf32>
  %2 = stablehlo.broadcast_in_dim %1, dims = [0, 1, 2] : (tensor<1x3x2xf32>) -> tensor<4x3x2xf32>
  %3 = stablehlo.transpose %2, dims = [2, 1, 0] : (tensor<4x3x2xf32>) -> tensor<2x3x4xf32>
  return %3 : tensor<2x3x4xf32>
}

// -----

// A slice of a slice of a concatenation
// RUN: simplify
// FIRES: narrow_slice
// CHECK-LABEL: @main
// CHECK: stablehlo.slice{{.*}}tensor<2xf32>
func.func @main(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> (tensor<2xf32>) {
  %0 = stablehlo.concatenate %arg0, %arg1, dim = 0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
  %1 = stablehlo.slice %0 [3:8] : (tensor<8xf32>) -> tensor<5xf32>
  %2 = stablehlo.slice %1 [1:5:2] : (tensor<5xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}

// -----

// A constant start clamps
// RUN: simplify
// FIRES: constant_start
// CHECK-LABEL: @main
// CHECK: stablehlo.slice{{.*}}tensor<2xf32>
func.func @main(%arg0: tensor<8xf32>) -> (tensor<2xf32>) {
  %c = stablehlo.constant dense<7> : tensor<i32>
  %0 = stablehlo.dynamic_slice %arg0, %c, sizes = [2] : (tensor<8xf32>, tensor<i32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

// Neighbouring slices
// RUN: simplify
// FIRES: merge_pieces
// CHECK-LABEL: @main
// CHECK: stablehlo.slice{{.*}}tensor<5xf32>
func.func @main(%arg0: tensor<8xf32>) -> (tensor<5xf32>) {
  %0 = stablehlo.slice %arg0 [0:2] : (tensor<8xf32>) -> tensor<2xf32>
  %1 = stablehlo.slice %arg0 [2:5] : (tensor<8xf32>) -> tensor<3xf32>
  %2 = stablehlo.concatenate %0, %1, dim = 0 : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  return %2 : tensor<5xf32>
}

// -----

// A reverse of a reverse
// RUN: simplify
// FIRES: idle_move
// CHECK-LABEL: @main
// CHECK-NEXT: return %arg0 : tensor<8xf32>
func.func @main(%arg0: tensor<8xf32>) -> (tensor<8xf32>) {
  %0 = stablehlo.reverse %arg0, dims = [0] : tensor<8xf32>
  %1 = stablehlo.reverse %0, dims = [0] : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

// A reduce of a transpose
// RUN: simplify
// FIRES: reduce_in_place
// CHECK-LABEL: @main
// CHECK: dense<0.000000e+00> : tensor<f32>
// CHECK: stablehlo.reduce{{.*}}tensor<2xf32>
func.func @main(%arg0: tensor<2x3xf32>) -> (tensor<2xf32>) {
  %0 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [0] : (tensor<3x2xf32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

// A plain dot
// RUN: simplify
// FIRES: general_dot
// CHECK-LABEL: @main
// CHECK: stablehlo.dot_general{{.*}}tensor<2xf32>
func.func @main(%a: tensor<2x3xf32>, %b: tensor<3xf32>) -> tensor<2xf32> {
  %r = stablehlo.dot %a, %b : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----

// A transposed product
// RUN: simplify
// FIRES: swap_dot
// CHECK-LABEL: @main
// CHECK: stablehlo.dot_general{{.*}}tensor<4x2xf32>
func.func @main(%arg0: tensor<2x3xf32>, %arg1: tensor<3x4xf32>) -> (tensor<4x2xf32>) {
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  %1 = stablehlo.transpose %0, dims = [1, 0] : (tensor<2x4xf32>) -> tensor<4x2xf32>
  return %1 : tensor<4x2xf32>
}

// -----

// A constant in a loop
// RUN: simplify
// FIRES: hoist_constant
// CHECK-LABEL: @main
// CHECK: dense<0> : tensor<i32>
// CHECK: dense<8> : tensor<i32>
// CHECK: dense<1> : tensor<i32>
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.sine{{.*}}tensor<f32>
func.func @main(%arg0: tensor<f32>) -> (tensor<f32>) {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_0 = %arg0) : tensor<i32>, tensor<f32>
  cond {
    %c_1 = stablehlo.constant dense<8> : tensor<i32>
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %c_1 = stablehlo.constant dense<1> : tensor<i32>
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.sine %iterArg_0 : tensor<f32>
    stablehlo.return %1, %2 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}


// -----

// A product and its negation share one dot
// RUN: simplify
// FIRES: negated_dot
// CHECK-LABEL: @main
// CHECK: stablehlo.dot_general
// CHECK-NOT: stablehlo.dot_general
func.func @main(%x: tensor<3x4xf32>, %w: tensor<4xf32>) -> tensor<3xf32> {
  %n = stablehlo.negate %x : tensor<3x4xf32>
  %a = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3xf32>
  %b = stablehlo.dot_general %n, %w, contracting_dims = [1] x [0] : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3xf32>
  %r = stablehlo.maximum %a, %b : tensor<3xf32>
  return %r : tensor<3xf32>
}

// -----

// Unless the sign of its zero is seen
// RUN: simplify
// NEVER: negated_dot
func.func @main(%x: tensor<3x4xf32>, %w: tensor<4xf32>) -> tensor<3xf32> {
  %n = stablehlo.negate %x : tensor<3x4xf32>
  %a = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3xf32>
  %b = stablehlo.dot_general %n, %w, contracting_dims = [1] x [0] : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3xf32>
  %r = stablehlo.atan2 %a, %b : tensor<3xf32>
  return %r : tensor<3xf32>
}

// -----

// The absolute value of a negation
// RUN: simplify
// FIRES: needless_negate
// GONE: stablehlo.negate
// CHECK-LABEL: @main
func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {
  %n = stablehlo.negate %x : tensor<4xi32>
  %r = stablehlo.abs %n : tensor<4xi32>
  return %r : tensor<4xi32>
}

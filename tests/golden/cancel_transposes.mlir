// Arithmetic, a slice and a pad between transposes
// RUN: cancel_transposes --force
// FIRES: transpose_region
// GONE: stablehlo.transpose
// CHECK-LABEL: @main
// CHECK: stablehlo.pad{{.*}}low = [1, 0]
func.func @main(%x: tensor<4x3xf32>, %y: tensor<4x3xf32>, %v: tensor<f32>) -> tensor<4x3xf32> {
  %a = stablehlo.transpose %x, dims = [1, 0] : (tensor<4x3xf32>) -> tensor<3x4xf32>
  %b = stablehlo.transpose %y, dims = [1, 0] : (tensor<4x3xf32>) -> tensor<3x4xf32>
  %s = stablehlo.subtract %a, %b : tensor<3x4xf32>
  %c = stablehlo.slice %s [0:3, 0:3] : (tensor<3x4xf32>) -> tensor<3x3xf32>
  %p = stablehlo.pad %c, %v, low = [0, 1], high = [0, 0], interior = [0, 0] : (tensor<3x3xf32>, tensor<f32>) -> tensor<3x4xf32>
  %r = stablehlo.transpose %p, dims = [1, 0] : (tensor<3x4xf32>) -> tensor<4x3xf32>
  return %r : tensor<4x3xf32>
}

// -----

// One transpose would become two
// RUN: cancel_transposes --force
// NEVER: transpose_region
func.func @main(%x: tensor<4x3xf32>, %y: tensor<4x3xf32>) -> tensor<3x4xf32> {
  %s = stablehlo.subtract %x, %y : tensor<4x3xf32>
  %r = stablehlo.transpose %s, dims = [1, 0] : (tensor<4x3xf32>) -> tensor<3x4xf32>
  return %r : tensor<3x4xf32>
}

// -----

// A value that is compared with its own transpose needs one in either layout
// RUN: cancel_transposes --force
// NEVER: transpose_region
func.func @main(%arg0: tensor<2xf32>, %arg1: tensor<2x2xf32>) -> tensor<2x2xi1> {
  %0 = stablehlo.broadcast_in_dim %arg0, dims = [0] : (tensor<2xf32>) -> tensor<2x2xf32>
  %1 = stablehlo.complex %0, %arg1 : tensor<2x2xcomplex<f32>>
  %2 = stablehlo.transpose %1, dims = [1, 0] : (tensor<2x2xcomplex<f32>>) -> tensor<2x2xcomplex<f32>>
  %3 = stablehlo.compare EQ, %1, %2 : (tensor<2x2xcomplex<f32>>, tensor<2x2xcomplex<f32>>) -> tensor<2x2xi1>
  %4 = stablehlo.transpose %3, dims = [1, 0] : (tensor<2x2xi1>) -> tensor<2x2xi1>
  return %4 : tensor<2x2xi1>
}

// -----

// Transposed parts of a dot's operand are joined as they lie
// RUN: cancel_transposes --force
// FIRES: concatenate_for_dot
// CHECK-LABEL: @main
// CHECK: stablehlo.concatenate %arg0, %arg1, dim = 2
func.func @main(%x: tensor<2x3x4xf32>, %y: tensor<2x3x5xf32>, %w: tensor<9xf32>) -> tensor<2x3xf32> {
  %a = stablehlo.transpose %x, dims = [2, 0, 1] : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %b = stablehlo.transpose %y, dims = [2, 0, 1] : (tensor<2x3x5xf32>) -> tensor<5x2x3xf32>
  %c = stablehlo.concatenate %a, %b, dim = 0 : (tensor<4x2x3xf32>, tensor<5x2x3xf32>) -> tensor<9x2x3xf32>
  %r = stablehlo.dot_general %c, %w, contracting_dims = [0] x [0] : (tensor<9x2x3xf32>, tensor<9xf32>) -> tensor<2x3xf32>
  return %r : tensor<2x3xf32>
}

// -----

// Parts that are transposed differently have no common layout
// RUN: cancel_transposes
// NEVER: concatenate_for_dot
func.func @main(%x: tensor<3x3x3xf32>, %y: tensor<3x3x3xf32>, %w: tensor<6xf32>) -> tensor<3x3xf32> {
  %a = stablehlo.transpose %x, dims = [2, 0, 1] : (tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  %b = stablehlo.transpose %y, dims = [1, 2, 0] : (tensor<3x3x3xf32>) -> tensor<3x3x3xf32>
  %c = stablehlo.concatenate %a, %b, dim = 0 : (tensor<3x3x3xf32>, tensor<3x3x3xf32>) -> tensor<6x3x3xf32>
  %r = stablehlo.dot_general %c, %w, contracting_dims = [0] x [0] : (tensor<6x3x3xf32>, tensor<6xf32>) -> tensor<3x3xf32>
  return %r : tensor<3x3xf32>
}

// -----

// A cache whose batch dimension is in the middle
// RUN: cancel_transposes --force
// FIRES: transpose_carried
// CHECK-LABEL: @main
// CHECK: stablehlo.while{{.*}}tensor<2x3x4xf32>
// CHECK: stablehlo.dot_general{{.*}}batching_dims = [0] x [0], contracting_dims = [1] x [1]
func.func @main(%keys: tensor<4x2x3xf32>, %q: tensor<2x3xf32>, %s: tensor<2x4xf32>) -> (tensor<4x2x3xf32>, tensor<2x4xf32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<4> : tensor<i32>
  %r:3 = stablehlo.while(%i = %zero, %k = %keys, %total = %s) : tensor<i32>, tensor<4x2x3xf32>, tensor<2x4xf32>
  cond {
    %more = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %key = stablehlo.reshape %q : (tensor<2x3xf32>) -> tensor<1x2x3xf32>
    %new = stablehlo.dynamic_update_slice %k, %key, %i, %zero, %zero : (tensor<4x2x3xf32>, tensor<1x2x3xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<4x2x3xf32>
    %scores = stablehlo.dot_general %q, %new, batching_dims = [0] x [1], contracting_dims = [1] x [2] : (tensor<2x3xf32>, tensor<4x2x3xf32>) -> tensor<2x4xf32>
    %sum = stablehlo.add %total, %scores : tensor<2x4xf32>
    stablehlo.return %next, %new, %sum : tensor<i32>, tensor<4x2x3xf32>, tensor<2x4xf32>
  }
  return %r#1, %r#2 : tensor<4x2x3xf32>, tensor<2x4xf32>
}

// -----

// The two patterns do not move a transpose across a concatenation in turn, without end
// RUN: cancel_transposes --force
// FIRES: concatenate_for_dot
// NEVER: transpose_region
// CHECK-LABEL: @main
// CHECK: stablehlo.concatenate %arg0, %arg0, dim = 0
func.func @main(%x: tensor<3x3xf32>, %w: tensor<6x1xf32>) -> tensor<3x1xf32> {
  %t = stablehlo.transpose %x, dims = [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %c = stablehlo.concatenate %t, %t, dim = 1 : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x6xf32>
  %r = stablehlo.dot_general %c, %w, contracting_dims = [1] x [0] : (tensor<3x6xf32>, tensor<6x1xf32>) -> tensor<3x1xf32>
  return %r : tensor<3x1xf32>
}

// An unsigned start with its top bit set, which XLA would misread
// RUN: workarounds,simplify
// FIRES: signed_start
// CHECK-LABEL: @main
// CHECK: dense<200> : tensor<i64>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<4xf32>
func.func @main(%x: tensor<4xf32>, %u: tensor<1xf32>) -> tensor<4xf32> {
  %c = stablehlo.constant dense<200> : tensor<ui8>
  %r = stablehlo.dynamic_update_slice %x, %u, %c : (tensor<4xf32>, tensor<1xf32>, tensor<ui8>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// The same in a gather
// RUN: workarounds,simplify
// FIRES: signed_start
// CHECK-LABEL: @main
// CHECK: dense<132> : tensor<1xi64>
func.func @main(%x: tensor<4x134xf32>) -> tensor<4x3xf32> {
  %c = stablehlo.constant dense<132> : tensor<1xui8>
  %r = "stablehlo.gather"(%x, %c) <{dimension_numbers = #stablehlo.gather<offset_dims = [0, 1], start_index_map = [1]>, slice_sizes = array<i64: 4, 3>}> : (tensor<4x134xf32>, tensor<1xui8>) -> tensor<4x3xf32>
  return %r : tensor<4x3xf32>
}

// -----

// The same in a part of a scatter's index
// RUN: workarounds,simplify
// FIRES: signed_start
// CHECK-LABEL: @main
// CHECK: stablehlo.scatter
// CHECK: tensor<2xi64>, tensor<f32>) -> tensor<4x254xf32>
func.func @main(%x: tensor<4x254xf32>, %row: tensor<1xui8>, %u: tensor<f32>) -> tensor<4x254xf32> {
  %c = stablehlo.constant dense<253> : tensor<1xui8>
  %i = stablehlo.concatenate %row, %c, dim = 0 : (tensor<1xui8>, tensor<1xui8>) -> tensor<2xui8>
  %r = "stablehlo.scatter"(%x, %i, %u) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0, 1], scatter_dims_to_operand_dims = [0, 1]>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    stablehlo.return %new : tensor<f32>
  }) : (tensor<4x254xf32>, tensor<2xui8>, tensor<f32>) -> tensor<4x254xf32>
  return %r : tensor<4x254xf32>
}

// -----

// An init value that counts leaves the reduce
// RUN: workarounds,simplify
// FIRES: start_outside
// CHECK-LABEL: @main
// CHECK: dense<-128> : tensor<i8>
// CHECK: stablehlo.reduce
// CHECK: stablehlo.maximum{{.*}}tensor<3xi8>
func.func @main(%x: tensor<3x4xi8>, %start: tensor<i8>) -> tensor<3xi8> {
  %r = stablehlo.reduce(%x init: %start) applies stablehlo.maximum across dimensions = [1] : (tensor<3x4xi8>, tensor<i8>) -> tensor<3xi8>
  return %r : tensor<3xi8>
}

// -----

// A gather at an absolute value, which XLA takes to be nonnegative
// RUN: workarounds,simplify
// FIRES: index_without_abs
// GONE: stablehlo.abs
// CHECK-LABEL: @main
// CHECK: stablehlo.maximum
func.func @main(%x: tensor<4xf32>, %i: tensor<3xi32>) -> tensor<3xf32> {
  %a = stablehlo.abs %i : tensor<3xi32>
  %r = "stablehlo.gather"(%x, %a) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1>}> : (tensor<4xf32>, tensor<3xi32>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// -----

// A sum of booleans, which jaxlib folds wrongly
// RUN: workarounds,simplify
// FIRES: boolean_sum
// CHECK-LABEL: @main
// CHECK: stablehlo.or
func.func @main(%a: tensor<4xi1>, %b: tensor<4xi1>) -> tensor<4xi1> {
  %r = stablehlo.add %a, %b : tensor<4xi1>
  return %r : tensor<4xi1>
}

// -----

// A write at an i8 index into more elements than an i8 can count
// RUN: workarounds,simplify
// FIRES: wide_start
// CHECK-LABEL: @main
// CHECK: stablehlo.dynamic_update_slice {{.*}}tensor<i64>
func.func @main(%x: tensor<139xf32>, %u: tensor<1xf32>, %i: tensor<i8>) -> tensor<139xf32> {
  %r = stablehlo.dynamic_update_slice %x, %u, %i : (tensor<139xf32>, tensor<1xf32>, tensor<i8>) -> tensor<139xf32>
  return %r : tensor<139xf32>
}

// -----

// A maximum before a large sum, which would drop its NaN
// RUN: workarounds,simplify --force
// FIRES: unfuse_from_reduce
// CHECK-LABEL: @main
// CHECK: stablehlo.maximum
// CHECK: stablehlo.select
// CHECK: stablehlo.reduce
func.func @main(%x: tensor<64x64xf32>) -> tensor<64xf32> {
  %zeros = stablehlo.constant dense<0.0> : tensor<64x64xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %m = stablehlo.maximum %x, %zeros : tensor<64x64xf32>
  %r = stablehlo.reduce(%m init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<64x64xf32>, tensor<f32>) -> tensor<64xf32>
  return %r : tensor<64xf32>
}

// -----

// The same before a small sum
// RUN: workarounds,simplify --force
func.func @main(%x: tensor<64x63xf32>) -> tensor<64xf32> {
  %zeros = stablehlo.constant dense<0.0> : tensor<64x63xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %m = stablehlo.maximum %x, %zeros : tensor<64x63xf32>
  %r = stablehlo.reduce(%m init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<64x63xf32>, tensor<f32>) -> tensor<64xf32>
  return %r : tensor<64xf32>
}

// -----

// A magic number, which XLA would cancel
// RUN: workarounds,simplify --force
// FIRES: keep_steps_apart
// CHECK-LABEL: @main
// CHECK: stablehlo.optimization_barrier
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %magic = stablehlo.constant dense<12582912.0> : tensor<4xf32>
  %s = stablehlo.add %x, %magic : tensor<4xf32>
  %r = stablehlo.subtract %s, %magic : tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// Factors whose product overflows
// RUN: workarounds,simplify --force
// FIRES: keep_steps_apart
// CHECK-LABEL: @main
// CHECK: stablehlo.optimization_barrier
func.func @main(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %c = stablehlo.constant dense<1.0e30> : tensor<4xf32>
  %s = stablehlo.multiply %x, %c : tensor<4xf32>
  %r = stablehlo.multiply %s, %c : tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// Factors whose product does not
// RUN: workarounds,simplify --force
func.func @main(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %c = stablehlo.constant dense<3.0> : tensor<4xf32>
  %s = stablehlo.multiply %x, %c : tensor<4xf32>
  %r = stablehlo.multiply %s, %c : tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// Divisors that XLA would multiply
// RUN: workarounds,simplify --force
// FIRES: keep_steps_apart
// CHECK-LABEL: @main
// CHECK: stablehlo.optimization_barrier
func.func @main(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %s = stablehlo.divide %x, %y : tensor<4xf32>
  %r = stablehlo.divide %s, %y : tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// A shifted update before a reshape
// RUN: workarounds,simplify --force
// FIRES: separate_shifted_update
// CHECK-LABEL: @main
// CHECK: stablehlo.dynamic_update_slice
// CHECK: stablehlo.optimization_barrier
// CHECK: stablehlo.reshape
func.func @main(%x: tensor<6x5xi32>) -> tensor<1x6x5xi32> {
  %three = stablehlo.constant dense<3> : tensor<6x5xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %t = stablehlo.multiply %x, %three : tensor<6x5xi32>
  %head = stablehlo.slice %t [0:5, 0:5] : (tensor<6x5xi32>) -> tensor<5x5xi32>
  %u = stablehlo.dynamic_update_slice %t, %head, %one, %zero : (tensor<6x5xi32>, tensor<5x5xi32>, tensor<i32>, tensor<i32>) -> tensor<6x5xi32>
  %r = stablehlo.reshape %u : (tensor<6x5xi32>) -> tensor<1x6x5xi32>
  return %r : tensor<1x6x5xi32>
}

// -----

// A shifted update after a reshape
// RUN: workarounds,simplify --force
// FIRES: separate_shifted_update
// CHECK-LABEL: @main
// CHECK: stablehlo.select
func.func @main(%x: tensor<6x5xi32>) -> tensor<30xi32> {
  %t = stablehlo.multiply %x, %x : tensor<6x5xi32>
  %five = stablehlo.constant dense<5> : tensor<i32>
  %flat = stablehlo.reshape %t : (tensor<6x5xi32>) -> tensor<30xi32>
  %head = stablehlo.slice %t [0:5, 0:5] : (tensor<6x5xi32>) -> tensor<5x5xi32>
  %u = stablehlo.reshape %head : (tensor<5x5xi32>) -> tensor<25xi32>
  %r = stablehlo.dynamic_update_slice %flat, %u, %five : (tensor<30xi32>, tensor<25xi32>, tensor<i32>) -> tensor<30xi32>
  return %r : tensor<30xi32>
}

// -----

// An update that reads only its own window
// RUN: workarounds,simplify --force
func.func @main(%x: tensor<6x5xi32>) -> tensor<1x6x5xi32> {
  %three = stablehlo.constant dense<3> : tensor<6x5xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %t = stablehlo.multiply %x, %three : tensor<6x5xi32>
  %head = stablehlo.slice %t [1:6, 0:5] : (tensor<6x5xi32>) -> tensor<5x5xi32>
  %u = stablehlo.dynamic_update_slice %t, %head, %one, %zero : (tensor<6x5xi32>, tensor<5x5xi32>, tensor<i32>, tensor<i32>) -> tensor<6x5xi32>
  %r = stablehlo.reshape %u : (tensor<6x5xi32>) -> tensor<1x6x5xi32>
  return %r : tensor<1x6x5xi32>
}

// -----

// A crop before a window
// RUN: workarounds,simplify --force
// FIRES: crop_by_slice
// CHECK-LABEL: @main
// CHECK: stablehlo.slice %arg0 [0:1, 2:7]
// CHECK-NOT: stablehlo.pad
func.func @main(%x: tensor<1x7xi32>) -> tensor<1x5xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %c = stablehlo.pad %x, %zero, low = [0, -2], high = [0, 0], interior = [1, 0] : (tensor<1x7xi32>, tensor<i32>) -> tensor<1x5xi32>
  %r = "stablehlo.reduce_window"(%c, %zero) <{padding = dense<[[0, 0], [2, 0]]> : tensor<2x2xi64>, window_dimensions = array<i64: 1, 3>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %s = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %s : tensor<i32>
  }) : (tensor<1x5xi32>, tensor<i32>) -> tensor<1x5xi32>
  return %r : tensor<1x5xi32>
}

// -----

// A convolution that crops its input
// RUN: workarounds,simplify --force
// FIRES: crop_by_slice
// CHECK-LABEL: @main
// CHECK: stablehlo.slice %arg0 [0:1, 0:12, 4:7, 0:8]
// CHECK: stablehlo.convolution{{.*}}[0, 1]]
func.func @main(%x: tensor<1x12x7x8xf32>, %w: tensor<1x1x8x8xf32>) -> tensor<1x12x4x8xf32> {
  %r = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {pad = [[0, 0], [-4, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x12x7x8xf32>, tensor<1x1x8x8xf32>) -> tensor<1x12x4x8xf32>
  return %r : tensor<1x12x4x8xf32>
}

// -----

// An unsigned counter that runs down
// RUN: workarounds --force
// FIRES: signed_condition
// CHECK-LABEL: @main
// CHECK: stablehlo.compare{{.*}}tensor<i64>
func.func @main(%x: tensor<i32>) -> tensor<i32> {
  %first = stablehlo.constant dense<36> : tensor<ui32>
  %last = stablehlo.constant dense<1> : tensor<ui32>
  %down = stablehlo.constant dense<4294967293> : tensor<ui32>
  %i, %r = stablehlo.while(%n = %first, %y = %x) : tensor<ui32>, tensor<i32>
  cond {
    %go = stablehlo.compare GE, %n, %last, UNSIGNED : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %n, %down : tensor<ui32>
    %twice = stablehlo.add %y, %y : tensor<i32>
    stablehlo.return %next, %twice : tensor<ui32>, tensor<i32>
  }
  return %r : tensor<i32>
}

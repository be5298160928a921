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

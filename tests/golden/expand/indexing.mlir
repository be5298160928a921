// A gather at evenly spaced places
// RUN: expand --force
// FIRES: expand_gather
// GONE: stablehlo.gather
// CHECK-LABEL: @main
// CHECK: stablehlo.slice %arg0 [1:6:2]
func.func @main(%x: tensor<7xf32>) -> tensor<3xf32> {
  %i = stablehlo.constant dense<[1, 3, 5]> : tensor<3xi32>
  %r = "stablehlo.gather"(%x, %i) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1>}> : (tensor<7xf32>, tensor<3xi32>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// -----

// The left neighbours on a line, whose end is clamped
// RUN: expand --force
// FIRES: expand_gather
// GONE: stablehlo.gather
// CHECK-LABEL: @main
// CHECK: stablehlo.pad
// CHECK: stablehlo.select
func.func @main(%x: tensor<6xi32>) -> tensor<6xi32> {
  %i = stablehlo.constant dense<[-1, 0, 1, 2, 3, 4]> : tensor<6xi32>
  %r = "stablehlo.gather"(%x, %i) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1>}> : (tensor<6xi32>, tensor<6xi32>) -> tensor<6xi32>
  return %r : tensor<6xi32>
}

// -----

// A choice among three, for each row
// RUN: expand --force
// FIRES: expand_gather
// GONE: stablehlo.gather
// CHECK-LABEL: @main
// CHECK-COUNT-2: stablehlo.select
func.func @main(%x: tensor<4x3xf32>, %i: tensor<4xi32>) -> tensor<4xf32> {
  %r = "stablehlo.gather"(%x, %i) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 1>, slice_sizes = array<i64: 1, 1>}> : (tensor<4x3xf32>, tensor<4xi32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// Two counts for each row
// RUN: expand --force
// FIRES: expand_scatter
// GONE: stablehlo.scatter
// CHECK-LABEL: @main
// CHECK-COUNT-2: stablehlo.select
func.func @main(%x: tensor<3x4xi32>, %i: tensor<3x2xi8>, %u: tensor<3x2xi32>) -> tensor<3x4xi32> {
  %r = "stablehlo.scatter"(%x, %i, %u) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1], index_vector_dim = 2>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %s = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %s : tensor<i32>
  }) : (tensor<3x4xi32>, tensor<3x2xi8>, tensor<3x2xi32>) -> tensor<3x4xi32>
  return %r : tensor<3x4xi32>
}

// -----

// Known places, of which one is hit twice and one is out of range
// RUN: expand --force
// FIRES: expand_scatter
// GONE: stablehlo.scatter
// CHECK-LABEL: @main
// CHECK-COUNT-2: stablehlo.add
// CHECK-NOT: stablehlo.add
func.func @main(%x: tensor<6xf32>, %u: tensor<5xf32>) -> tensor<6xf32> {
  %i = stablehlo.constant dense<[2, 3, 4, 2, 6]> : tensor<5xi32>
  %r = "stablehlo.scatter"(%x, %i, %u) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %s = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %s : tensor<f32>
  }) : (tensor<6xf32>, tensor<5xi32>, tensor<5xf32>) -> tensor<6xf32>
  return %r : tensor<6xf32>
}

// -----

// A one-hot sum
// RUN: expand --force
// FIRES: expand_one_hot
// GONE: stablehlo.reduce
// CHECK-LABEL: @main
// CHECK: stablehlo.scatter
func.func @main(%i: tensor<40xi32>, %x: tensor<40xi32>) -> tensor<10xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %zeros = stablehlo.constant dense<0> : tensor<10x40xi32>
  %keys = stablehlo.iota dim = 0 : tensor<10x40xi32>
  %is = stablehlo.broadcast_in_dim %i, dims = [1] : (tensor<40xi32>) -> tensor<10x40xi32>
  %xs = stablehlo.broadcast_in_dim %x, dims = [1] : (tensor<40xi32>) -> tensor<10x40xi32>
  %hot = stablehlo.compare EQ, %is, %keys : (tensor<10x40xi32>, tensor<10x40xi32>) -> tensor<10x40xi1>
  %terms = stablehlo.select %hot, %xs, %zeros : tensor<10x40xi1>, tensor<10x40xi32>
  %r = stablehlo.reduce(%terms init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<10x40xi32>, tensor<i32>) -> tensor<10xi32>
  return %r : tensor<10xi32>
}

// -----

// The logit of each label
// RUN: expand --force
// FIRES: expand_one_hot
// GONE: stablehlo.reduce
// CHECK-LABEL: @main
// CHECK: stablehlo.gather
func.func @main(%i: tensor<3xi32>, %x: tensor<3x12xf32>) -> tensor<3xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %zeros = stablehlo.constant dense<0.0> : tensor<3x12xf32>
  %keys = stablehlo.iota dim = 1 : tensor<3x12xi32>
  %is = stablehlo.broadcast_in_dim %i, dims = [0] : (tensor<3xi32>) -> tensor<3x12xi32>
  %hot = stablehlo.compare EQ, %is, %keys : (tensor<3x12xi32>, tensor<3x12xi32>) -> tensor<3x12xi1>
  %terms = stablehlo.select %hot, %x, %zeros : tensor<3x12xi1>, tensor<3x12xf32>
  %r = stablehlo.reduce(%terms init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<3x12xf32>, tensor<f32>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// -----

// A float times zero may be NaN
// RUN: expand --force
// NEVER: expand_one_hot
func.func @main(%i: tensor<3xi32>, %x: tensor<3x12xf32>) -> tensor<3xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %keys = stablehlo.iota dim = 1 : tensor<3x12xi32>
  %is = stablehlo.broadcast_in_dim %i, dims = [0] : (tensor<3xi32>) -> tensor<3x12xi32>
  %hot = stablehlo.compare EQ, %is, %keys : (tensor<3x12xi32>, tensor<3x12xi32>) -> tensor<3x12xi1>
  %ones = stablehlo.convert %hot : (tensor<3x12xi1>) -> tensor<3x12xf32>
  %terms = stablehlo.multiply %ones, %x : tensor<3x12xf32>
  %r = stablehlo.reduce(%terms init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<3x12xf32>, tensor<f32>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// -----

// Work behind a gather that reads it many times
// RUN: expand --force
// FIRES: store_repeated
// CHECK-LABEL: @main
// CHECK: stablehlo.multiply
// CHECK: barrier
// CHECK: stablehlo.gather
func.func @main(%x: tensor<12xf32>, %i: tensor<40xi32>) -> tensor<40xf32> {
  %y = stablehlo.multiply %x, %x : tensor<12xf32>
  %r = "stablehlo.gather"(%y, %i) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1>}> : (tensor<12xf32>, tensor<40xi32>) -> tensor<40xf32>
  return %r : tensor<40xf32>
}

// -----

// A computed piece of a concatenation
// RUN: expand --force
// FIRES: store_pieces
// CHECK-LABEL: @main
// CHECK: stablehlo.multiply
// CHECK: barrier
// CHECK: stablehlo.concatenate
func.func @main(%x: tensor<4xf32>) -> tensor<8xf32> {
  %y = stablehlo.multiply %x, %x : tensor<4xf32>
  %r = stablehlo.concatenate %x, %y, dim = 0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// A cumulative sum from the end, in two blocks and a rest
// RUN: expand --force
// FIRES: expand_scan
// GONE: stablehlo.reduce_window
// CHECK-LABEL: @main
// CHECK-COUNT-3: stablehlo.while
func.func @main(%x: tensor<35x2xf32>) -> tensor<35x2xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %r = "stablehlo.reduce_window"(%x, %zero) <{padding = dense<[[0, 34], [0, 0]]> : tensor<2x2xi64>, window_dimensions = array<i64: 35, 1>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %s = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %s : tensor<f32>
  }) : (tensor<35x2xf32>, tensor<f32>) -> tensor<35x2xf32>
  return %r : tensor<35x2xf32>
}

// -----

// Forces between points in a plane
// RUN: expand --force
// FIRES: split_short_rows
// GONE: tensor<10x10x2xf32>
// CHECK-LABEL: @main
// CHECK-COUNT-2: stablehlo.reduce
func.func @main(%x: tensor<10x2xf32>) -> tensor<10x2xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %a = stablehlo.broadcast_in_dim %x, dims = [0, 2] : (tensor<10x2xf32>) -> tensor<10x10x2xf32>
  %b = stablehlo.broadcast_in_dim %x, dims = [1, 2] : (tensor<10x2xf32>) -> tensor<10x10x2xf32>
  %d = stablehlo.subtract %a, %b : tensor<10x10x2xf32>
  %squares = stablehlo.multiply %d, %d : tensor<10x10x2xf32>
  %length = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [2] : (tensor<10x10x2xf32>, tensor<f32>) -> tensor<10x10xf32>
  %lengths = stablehlo.broadcast_in_dim %length, dims = [0, 1] : (tensor<10x10xf32>) -> tensor<10x10x2xf32>
  %forces = stablehlo.multiply %d, %lengths : tensor<10x10x2xf32>
  %r = stablehlo.reduce(%forces init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<10x10x2xf32>, tensor<f32>) -> tensor<10x2xf32>
  return %r : tensor<10x2xf32>
}

// -----

// A long filter goes in several kernels
// RUN: expand --force
// FIRES: expand_convolution
// GONE: stablehlo.convolution
// CHECK-LABEL: @main
// CHECK-COUNT-16: stablehlo.add
// CHECK-NEXT: {{barrier|stablehlo.constant|stablehlo.tuple}}
func.func @main(%x: tensor<1x1x40xf32>, %w: tensor<1x1x30xf32>) -> tensor<1x1x11xf32> {
  %r = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x1x40xf32>, tensor<1x1x30xf32>) -> tensor<1x1x11xf32>
  return %r : tensor<1x1x11xf32>
}

// -----

// An argmax as JAX writes it
// RUN: expand --force
// FIRES: expand_argmax
// CHECK-LABEL: @main
// CHECK: stablehlo.maximum
// CHECK: stablehlo.minimum
func.func @main(%x: tensor<2x12xf32>) -> tensor<2xi32> {
  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %places = stablehlo.iota dim = 1 : tensor<2x12xi32>
  %r:2 = stablehlo.reduce(%x init: %least), (%places init: %zero) across dimensions = [1] : (tensor<2x12xf32>, tensor<2x12xi32>, tensor<f32>, tensor<i32>) -> (tensor<2xf32>, tensor<2xi32>)
   reducer(%a: tensor<f32>, %b: tensor<f32>) (%i: tensor<i32>, %j: tensor<i32>) {
    %more = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %nan = stablehlo.compare NE, %a, %a : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %wins = stablehlo.or %more, %nan : tensor<i1>
    %same = stablehlo.compare EQ, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %before = stablehlo.compare LT, %i, %j : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %tie = stablehlo.and %same, %before : tensor<i1>
    %first = stablehlo.or %wins, %tie : tensor<i1>
    %value = stablehlo.select %wins, %a, %b : tensor<i1>, tensor<f32>
    %place = stablehlo.select %first, %i, %j : tensor<i1>, tensor<i32>
    stablehlo.return %value, %place : tensor<f32>, tensor<i32>
  }
  return %r#1 : tensor<2xi32>
}

// -----

// Triangular solves in a batch
// RUN: expand --force
// FIRES: expand_lapack
// GONE: stablehlo.custom_call
// CHECK-LABEL: @main
// CHECK: stablehlo.subtract
func.func @main(%a: tensor<3x2x2xf32>, %b: tensor<3x2x1xf32>) -> tensor<3x2x1xf32> {
  %r = stablehlo.custom_call @lapack_strsm_ffi(%a, %b) {backend_config = "", mhlo.backend_config = {diag = 85 : ui8, side = 76 : ui8, trans_x = 78 : ui8, uplo = 76 : ui8}, operand_layouts = [dense<[1, 2, 0]> : tensor<3xindex>, dense<[1, 2, 0]> : tensor<3xindex>], result_layouts = [dense<[1, 2, 0]> : tensor<3xindex>]} : (tensor<3x2x2xf32>, tensor<3x2x1xf32>) -> tensor<3x2x1xf32>
  return %r : tensor<3x2x1xf32>
}

// -----

// In this layout LAPACK sees the transpose
// RUN: expand --force
// NEVER: expand_lapack
func.func @main(%a: tensor<3x2x2xf32>, %b: tensor<3x2x1xf32>) -> tensor<3x2x1xf32> {
  %r = stablehlo.custom_call @lapack_strsm_ffi(%a, %b) {backend_config = "", mhlo.backend_config = {diag = 85 : ui8, side = 76 : ui8, trans_x = 78 : ui8, uplo = 76 : ui8}, operand_layouts = [dense<[2, 1, 0]> : tensor<3xindex>, dense<[1, 2, 0]> : tensor<3xindex>], result_layouts = [dense<[1, 2, 0]> : tensor<3xindex>]} : (tensor<3x2x2xf32>, tensor<3x2x1xf32>) -> tensor<3x2x1xf32>
  return %r : tensor<3x2x1xf32>
}

// -----

// A window of one element
// RUN: expand --force
// FIRES: expand_pointwise
// GONE: stablehlo.convolution
// CHECK-LABEL: @main
// CHECK: stablehlo.dot_general {{.*}} precision = [HIGH, DEFAULT]
func.func @main(%x: tensor<2x5x30xf32>, %w: tensor<1x30x3xf32>) -> tensor<2x3x3xf32> {
  %r = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision HIGH>, #stablehlo<precision DEFAULT>]} : (tensor<2x5x30xf32>, tensor<1x30x3xf32>) -> tensor<2x3x3xf32>
  return %r : tensor<2x3x3xf32>
}

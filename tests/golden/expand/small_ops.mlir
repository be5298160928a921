// A sum of three channels
// RUN: expand --force
// FIRES: expand_reduce
// GONE: stablehlo.reduce
// CHECK-LABEL: @main
// CHECK-COUNT-2: stablehlo.add
func.func @main(%x: tensor<5x3xf32>) -> tensor<5xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %r = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<5x3xf32>, tensor<f32>) -> tensor<5xf32>
  return %r : tensor<5xf32>
}

// -----

// It would fix an order
// RUN: expand --force --strict-fp
// DECLINES: --strict-fp is set
func.func @main(%x: tensor<5x3xf32>) -> tensor<5xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %r = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<5x3xf32>, tensor<f32>) -> tensor<5xf32>
  return %r : tensor<5xf32>
}

// -----

// XLA sums bf16 in f32
// RUN: expand --force
// NEVER: expand_reduce
func.func @main(%x: tensor<5x3xbf16>) -> tensor<5xbf16> {
  %zero = stablehlo.constant dense<0.0> : tensor<bf16>
  %r = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<5x3xbf16>, tensor<bf16>) -> tensor<5xbf16>
  return %r : tensor<5xbf16>
}

// -----

// Small matrices in a batch
// RUN: expand --force
// FIRES: expand_dot
// GONE: stablehlo.dot_general
// CHECK-LABEL: @main
// CHECK-COUNT-2: stablehlo.multiply
func.func @main(%a: tensor<2x5x3xf32>, %b: tensor<4x2x5xf32>) -> tensor<5x3x4xf32> {
  %r = stablehlo.dot_general %a, %b, batching_dims = [1] x [2], contracting_dims = [0] x [1] : (tensor<2x5x3xf32>, tensor<4x2x5xf32>) -> tensor<5x3x4xf32>
  return %r : tensor<5x3x4xf32>
}

// -----

// A strided, padded convolution of two channels
// RUN: expand --force
// FIRES: expand_convolution
// GONE: stablehlo.convolution
// CHECK-LABEL: @main
// CHECK-COUNT-6: stablehlo.multiply
func.func @main(%x: tensor<2x2x7xf32>, %w: tensor<3x2x4xf32>) -> tensor<2x4x4xf32> {
  %r = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[0, i, o]->[b, 0, f], window = {stride = [2], pad = [[1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x2x7xf32>, tensor<3x2x4xf32>) -> tensor<2x4x4xf32>
  return %r : tensor<2x4x4xf32>
}

// -----

// A max-pool
// RUN: expand --force
// FIRES: expand_pool
// GONE: stablehlo.reduce_window
// CHECK-LABEL: @main
// CHECK: stablehlo.maximum
func.func @main(%x: tensor<2x5xf32>) -> tensor<2x2xf32> {
  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %r = "stablehlo.reduce_window"(%x, %least) <{window_dimensions = array<i64: 1, 2>, window_strides = array<i64: 1, 2>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %m = stablehlo.maximum %a, %b : tensor<f32>
    stablehlo.return %m : tensor<f32>
  }) : (tensor<2x5xf32>, tensor<f32>) -> tensor<2x2xf32>
  return %r : tensor<2x2xf32>
}

// -----

// Its gradient
// RUN: expand --force
// FIRES: expand_pool_gradient
// GONE: stablehlo.select_and_scatter
// CHECK-LABEL: @main
// CHECK: stablehlo.pad
func.func @main(%x: tensor<2x5xf32>, %g: tensor<2x2xf32>) -> tensor<2x5xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %r = "stablehlo.select_and_scatter"(%x, %g, %zero) <{window_dimensions = array<i64: 1, 2>, window_strides = array<i64: 1, 2>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %stays = stablehlo.compare GE, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %stays : tensor<i1>
  }, {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<2x5xf32>, tensor<2x2xf32>, tensor<f32>) -> tensor<2x5xf32>
  return %r : tensor<2x5xf32>
}

// -----

// Windows that overlap
// RUN: expand --force
// NEVER: expand_pool_gradient
func.func @main(%x: tensor<2x5xf32>, %g: tensor<2x4xf32>) -> tensor<2x5xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %r = "stablehlo.select_and_scatter"(%x, %g, %zero) <{window_dimensions = array<i64: 1, 2>, window_strides = array<i64: 1, 1>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %stays = stablehlo.compare GE, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %stays : tensor<i1>
  }, {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<2x5xf32>, tensor<2x4xf32>, tensor<f32>) -> tensor<2x5xf32>
  return %r : tensor<2x5xf32>
}

// -----

// A remainder by a constant
// RUN: expand --force
// FIRES: expand_remainder
// GONE: stablehlo.remainder
// CHECK-LABEL: @main
// CHECK-COUNT-6: stablehlo.floor
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %six = stablehlo.constant dense<6.0> : tensor<4xf32>
  %r = stablehlo.remainder %x, %six : tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// The gradient of average pooling
// RUN: expand --force
// FIRES: expand_upsampling
// GONE: stablehlo.pad
// CHECK-LABEL: @main
// CHECK: stablehlo.broadcast_in_dim
func.func @main(%x: tensor<3x2xf32>) -> tensor<6x6xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %p = stablehlo.pad %x, %zero, low = [1, 2], high = [1, 2], interior = [1, 2] : (tensor<3x2xf32>, tensor<f32>) -> tensor<7x8xf32>
  %r = "stablehlo.reduce_window"(%p, %zero) <{window_dimensions = array<i64: 2, 3>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %s = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %s : tensor<f32>
  }) : (tensor<7x8xf32>, tensor<f32>) -> tensor<6x6xf32>
  return %r : tensor<6x6xf32>
}

// Under a concatenate
// RUN: slice_to_batch --force
// FIRES: batch_siblings
// CHECK-LABEL: @main
// CHECK: stablehlo.dot_general{{.*}}tensor<2x4xf32>
// CHECK: stablehlo.tanh{{.*}}tensor<2x4xf32>
func.func @main(%arg0: tensor<2x3xf32>, %arg1: tensor<4x3xf32>) -> tensor<2x4xf32> {
  %0 = stablehlo.slice %arg0 [0:1, 0:3] : (tensor<2x3xf32>) -> tensor<1x3xf32>
  %1 = stablehlo.reshape %0 : (tensor<1x3xf32>) -> tensor<3xf32>
  %2 = stablehlo.dot_general %arg1, %1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<4x3xf32>, tensor<3xf32>) -> tensor<4xf32>
  %3 = stablehlo.tanh %2 : tensor<4xf32>
  %4 = stablehlo.slice %arg0 [1:2, 0:3] : (tensor<2x3xf32>) -> tensor<1x3xf32>
  %5 = stablehlo.reshape %4 : (tensor<1x3xf32>) -> tensor<3xf32>
  %6 = stablehlo.dot_general %arg1, %5, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<4x3xf32>, tensor<3xf32>) -> tensor<4xf32>
  %7 = stablehlo.tanh %6 : tensor<4xf32>
  %8 = stablehlo.reshape %3 : (tensor<4xf32>) -> tensor<1x4xf32>
  %9 = stablehlo.reshape %7 : (tensor<4xf32>) -> tensor<1x4xf32>
  %10 = stablehlo.concatenate %8, %9, dim = 0 : (tensor<1x4xf32>, tensor<1x4xf32>) -> tensor<2x4xf32>
  return %10 : tensor<2x4xf32>
}

// -----

// Different tensors under a concatenate
// RUN: slice_to_batch --force
// FIRES: batch_concatenate
// CHECK-LABEL: @main
// CHECK: stablehlo.reshape{{.*}}tensor<1x3xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<1x3xf32>
// CHECK: stablehlo.concatenate{{.*}}tensor<2x3xf32>
// CHECK: stablehlo.sine{{.*}}tensor<2x3xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<6xf32>
func.func @main(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) -> (tensor<6xf32>) {
  %0 = stablehlo.sine %arg0 : tensor<3xf32>
  %1 = stablehlo.sine %arg1 : tensor<3xf32>
  %2 = stablehlo.concatenate %0, %1, dim = 0 : (tensor<3xf32>, tensor<3xf32>) -> tensor<6xf32>
  return %2 : tensor<6xf32>
}

// -----

// Pieces of different lengths
// RUN: slice_to_batch --force
// FIRES: batch_concatenate
// CHECK-LABEL: @main
// CHECK: stablehlo.sine{{.*}}tensor<5xf32>
func.func @main(%arg0: tensor<5xf32>) -> (tensor<5xf32>) {
  %0 = stablehlo.slice %arg0 [0:2] : (tensor<5xf32>) -> tensor<2xf32>
  %1 = stablehlo.sine %0 : tensor<2xf32>
  %2 = stablehlo.slice %arg0 [2:5] : (tensor<5xf32>) -> tensor<3xf32>
  %3 = stablehlo.sine %2 : tensor<3xf32>
  %4 = stablehlo.concatenate %1, %3, dim = 0 : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  return %4 : tensor<5xf32>
}

// -----

// Siblings that are returned one by one
// RUN: slice_to_batch --force
// FIRES: batch_siblings
// CHECK-LABEL: @main
// CHECK: stablehlo.reduce{{.*}}tensor<2xf32>
// CHECK: stablehlo.slice{{.*}}tensor<1xf32>
// CHECK: stablehlo.slice{{.*}}tensor<1xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<f32>
// CHECK: stablehlo.reshape{{.*}}tensor<f32>
func.func @main(%arg0: tensor<2x3xf32>) -> (tensor<f32>, tensor<f32>) {
  %0 = stablehlo.slice %arg0 [0:1, 0:3] : (tensor<2x3xf32>) -> tensor<1x3xf32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [1] : (tensor<1x3xf32>, tensor<f32>) -> tensor<1xf32>
  %2 = stablehlo.reshape %1 : (tensor<1xf32>) -> tensor<f32>
  %3 = stablehlo.slice %arg0 [1:2, 0:3] : (tensor<2x3xf32>) -> tensor<1x3xf32>
  %4 = stablehlo.reduce(%3 init: %cst) applies stablehlo.add across dimensions = [1] : (tensor<1x3xf32>, tensor<f32>) -> tensor<1xf32>
  %5 = stablehlo.reshape %4 : (tensor<1xf32>) -> tensor<f32>
  return %2, %5 : tensor<f32>, tensor<f32>
}

// -----

// Refused: overlapping siblings
// RUN: slice_to_batch
// NEVER: batch_siblings
// DECLINES: overlap
func.func @main(%arg0: tensor<4xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %0 = stablehlo.slice %arg0 [0:3] : (tensor<4xf32>) -> tensor<3xf32>
  %1 = stablehlo.sine %0 : tensor<3xf32>
  %2 = stablehlo.slice %arg0 [1:4] : (tensor<4xf32>) -> tensor<3xf32>
  %3 = stablehlo.sine %2 : tensor<3xf32>
  return %1, %3 : tensor<3xf32>, tensor<3xf32>
}

// -----

// Forced: overlapping siblings
// RUN: slice_to_batch --force
// FIRES: batch_siblings
// CHECK-LABEL: @main
// CHECK: stablehlo.slice
func.func @main(%arg0: tensor<4xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %0 = stablehlo.slice %arg0 [0:3] : (tensor<4xf32>) -> tensor<3xf32>
  %1 = stablehlo.sine %0 : tensor<3xf32>
  %2 = stablehlo.slice %arg0 [1:4] : (tensor<4xf32>) -> tensor<3xf32>
  %3 = stablehlo.sine %2 : tensor<3xf32>
  return %1, %3 : tensor<3xf32>, tensor<3xf32>
}

// -----

// Refused: nothing is saved
// RUN: slice_to_batch
// NEVER: batch_concatenate
// DECLINES: save no op
func.func @main(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> (tensor<4xf32>) {
  %0 = stablehlo.slice %arg0 [0:2] : (tensor<4xf32>) -> tensor<2xf32>
  %1 = stablehlo.slice %arg1 [0:2] : (tensor<4xf32>) -> tensor<2xf32>
  %2 = stablehlo.concatenate %0, %1, dim = 0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  return %2 : tensor<4xf32>
}
// -----

// Refused: even --force needs an op to batch
// RUN: slice_to_batch --force
// NEVER: batch_concatenate
// DECLINES: no op to batch
func.func @main(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> (tensor<4xf32>) {
  %0 = stablehlo.slice %arg0 [0:2] : (tensor<4xf32>) -> tensor<2xf32>
  %1 = stablehlo.slice %arg1 [0:2] : (tensor<4xf32>) -> tensor<2xf32>
  %2 = stablehlo.concatenate %0, %1, dim = 0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  return %2 : tensor<4xf32>
}

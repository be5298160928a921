// Products
// RUN: reduce_slice_fusion --force
// FIRES: fuse_mapped_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.multiply{{.*}}tensor<3xf32>
// CHECK: dense<-0.000000e+00> : tensor<f32>
// CHECK: stablehlo.reduce{{.*}}tensor<f32>
func.func @main(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) -> (tensor<f32>) {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<3xf32>) -> tensor<1xf32>
  %1 = stablehlo.reshape %0 : (tensor<1xf32>) -> tensor<f32>
  %2 = stablehlo.slice %arg1 [0:1] : (tensor<3xf32>) -> tensor<1xf32>
  %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
  %4 = stablehlo.multiply %1, %3 : tensor<f32>
  %5 = stablehlo.slice %arg0 [1:2] : (tensor<3xf32>) -> tensor<1xf32>
  %6 = stablehlo.reshape %5 : (tensor<1xf32>) -> tensor<f32>
  %7 = stablehlo.slice %arg1 [1:2] : (tensor<3xf32>) -> tensor<1xf32>
  %8 = stablehlo.reshape %7 : (tensor<1xf32>) -> tensor<f32>
  %9 = stablehlo.multiply %6, %8 : tensor<f32>
  %10 = stablehlo.add %4, %9 : tensor<f32>
  %11 = stablehlo.slice %arg0 [2:3] : (tensor<3xf32>) -> tensor<1xf32>
  %12 = stablehlo.reshape %11 : (tensor<1xf32>) -> tensor<f32>
  %13 = stablehlo.slice %arg1 [2:3] : (tensor<3xf32>) -> tensor<1xf32>
  %14 = stablehlo.reshape %13 : (tensor<1xf32>) -> tensor<f32>
  %15 = stablehlo.multiply %12, %14 : tensor<f32>
  %16 = stablehlo.add %10, %15 : tensor<f32>
  return %16 : tensor<f32>
}

// -----

// A function with constants that differ
// RUN: reduce_slice_fusion --force
// FIRES: fuse_mapped_slices
// CHECK-LABEL: @main
// CHECK: dense<[{{.}}2.000000e+00, 2.000000e+00, 2.000000e+00, 2.000000e+00], [3.000000e+00, 3.000000e+00, 3.000000e+00, 3.000000e+00]]> : tensor<2x4xf32>
// CHECK: stablehlo.sine{{.*}}tensor<2x4xf32>
// CHECK: stablehlo.multiply{{.*}}tensor<2x4xf32>
// CHECK: dense<-0.000000e+00> : tensor<f32>
// CHECK: stablehlo.reduce{{.*}}tensor<4xf32>
func.func @main(%arg0: tensor<2x4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.slice %arg0 [0:1, 0:4] : (tensor<2x4xf32>) -> tensor<1x4xf32>
  %1 = stablehlo.reshape %0 : (tensor<1x4xf32>) -> tensor<4xf32>
  %2 = stablehlo.sine %1 : tensor<4xf32>
  %cst = stablehlo.constant dense<2.000000e+00> : tensor<4xf32>
  %3 = stablehlo.multiply %cst, %2 : tensor<4xf32>
  %4 = stablehlo.slice %arg0 [1:2, 0:4] : (tensor<2x4xf32>) -> tensor<1x4xf32>
  %5 = stablehlo.reshape %4 : (tensor<1x4xf32>) -> tensor<4xf32>
  %6 = stablehlo.sine %5 : tensor<4xf32>
  %cst_0 = stablehlo.constant dense<3.000000e+00> : tensor<4xf32>
  %7 = stablehlo.multiply %cst_0, %6 : tensor<4xf32>
  %8 = stablehlo.add %3, %7 : tensor<4xf32>
  return %8 : tensor<4xf32>
}

// -----

// A sum of outer products is a matrix product
// RUN: reduce_slice_fusion --force
// FIRES: fuse_mapped_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.dot_general{{.*}}tensor<3x4xf32>
func.func @main(%arg0: tensor<3x2xf32>, %arg1: tensor<2x4xf32>) -> (tensor<3x4xf32>) {
  %0 = stablehlo.slice %arg0 [0:3, 0:1] : (tensor<3x2xf32>) -> tensor<3x1xf32>
  %1 = stablehlo.slice %arg1 [0:1, 0:4] : (tensor<2x4xf32>) -> tensor<1x4xf32>
  %2 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<3x1xf32>) -> tensor<3x4xf32>
  %3 = stablehlo.broadcast_in_dim %1, dims = [0, 1] : (tensor<1x4xf32>) -> tensor<3x4xf32>
  %4 = stablehlo.multiply %2, %3 : tensor<3x4xf32>
  %5 = stablehlo.slice %arg0 [0:3, 1:2] : (tensor<3x2xf32>) -> tensor<3x1xf32>
  %6 = stablehlo.slice %arg1 [1:2, 0:4] : (tensor<2x4xf32>) -> tensor<1x4xf32>
  %7 = stablehlo.broadcast_in_dim %5, dims = [0, 1] : (tensor<3x1xf32>) -> tensor<3x4xf32>
  %8 = stablehlo.broadcast_in_dim %6, dims = [0, 1] : (tensor<1x4xf32>) -> tensor<3x4xf32>
  %9 = stablehlo.multiply %7, %8 : tensor<3x4xf32>
  %10 = stablehlo.add %4, %9 : tensor<3x4xf32>
  return %10 : tensor<3x4xf32>
}

// -----

// Refused: a filter over overlapping windows
// RUN: reduce_slice_fusion
// NEVER: fuse_mapped_slices
// DECLINES: stencil
func.func @main(%arg0: tensor<4xf32>) -> tensor<3xf32> {
  %0 = stablehlo.slice %arg0 [0:3] : (tensor<4xf32>) -> tensor<3xf32>
  %cst = stablehlo.constant dense<2.000000e+00> : tensor<3xf32>
  %1 = stablehlo.multiply %cst, %0 : tensor<3xf32>
  %2 = stablehlo.slice %arg0 [1:4] : (tensor<4xf32>) -> tensor<3xf32>
  %cst_0 = stablehlo.constant dense<3.000000e+00> : tensor<3xf32>
  %3 = stablehlo.multiply %cst_0, %2 : tensor<3xf32>
  %4 = stablehlo.add %1, %3 : tensor<3xf32>
  return %4 : tensor<3xf32>
}

// -----

// Forced: a filter over overlapping windows
// RUN: reduce_slice_fusion --force
// FIRES: fuse_mapped_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.{{reduce|dot_general}}
func.func @main(%arg0: tensor<4xf32>) -> tensor<3xf32> {
  %0 = stablehlo.slice %arg0 [0:3] : (tensor<4xf32>) -> tensor<3xf32>
  %cst = stablehlo.constant dense<2.000000e+00> : tensor<3xf32>
  %1 = stablehlo.multiply %cst, %0 : tensor<3xf32>
  %2 = stablehlo.slice %arg0 [1:4] : (tensor<4xf32>) -> tensor<3xf32>
  %cst_0 = stablehlo.constant dense<3.000000e+00> : tensor<3xf32>
  %3 = stablehlo.multiply %cst_0, %2 : tensor<3xf32>
  %4 = stablehlo.add %1, %3 : tensor<3xf32>
  return %4 : tensor<3xf32>
}

// -----

// No siblings: different functions
// RUN: reduce_slice_fusion --force
// NEVER: fuse_mapped_slices
func.func @main(%arg0: tensor<2xf32>) -> (tensor<f32>) {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<2xf32>) -> tensor<1xf32>
  %1 = stablehlo.reshape %0 : (tensor<1xf32>) -> tensor<f32>
  %2 = stablehlo.sine %1 : tensor<f32>
  %3 = stablehlo.slice %arg0 [1:2] : (tensor<2xf32>) -> tensor<1xf32>
  %4 = stablehlo.reshape %3 : (tensor<1xf32>) -> tensor<f32>
  %5 = stablehlo.cosine %4 : tensor<f32>
  %6 = stablehlo.add %2, %5 : tensor<f32>
  return %6 : tensor<f32>
}

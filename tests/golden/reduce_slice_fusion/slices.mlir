// Contiguous rows
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: dense<-0.000000e+00> : tensor<f32>
// CHECK: stablehlo.reduce{{.*}}tensor<4xf32>
func.func @main(%arg0: tensor<3x4xf32>) -> (tensor<4xf32>) {
  %0 = stablehlo.slice %arg0 [0:1, 0:4] : (tensor<3x4xf32>) -> tensor<1x4xf32>
  %1 = stablehlo.reshape %0 : (tensor<1x4xf32>) -> tensor<4xf32>
  %2 = stablehlo.slice %arg0 [1:2, 0:4] : (tensor<3x4xf32>) -> tensor<1x4xf32>
  %3 = stablehlo.reshape %2 : (tensor<1x4xf32>) -> tensor<4xf32>
  %4 = stablehlo.add %1, %3 : tensor<4xf32>
  %5 = stablehlo.slice %arg0 [2:3, 0:4] : (tensor<3x4xf32>) -> tensor<1x4xf32>
  %6 = stablehlo.reshape %5 : (tensor<1x4xf32>) -> tensor<4xf32>
  %7 = stablehlo.add %4, %6 : tensor<4xf32>
  return %7 : tensor<4xf32>
}

// -----

// Strided, in any order, as a tree
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.slice{{.*}}tensor<3xf32>
// CHECK: dense<0xFF800000> : tensor<f32>
// CHECK: stablehlo.reduce{{.*}}tensor<f32>
func.func @main(%arg0: tensor<6xf32>) -> (tensor<f32>) {
  %0 = stablehlo.slice %arg0 [4:5] : (tensor<6xf32>) -> tensor<1xf32>
  %1 = stablehlo.reshape %0 : (tensor<1xf32>) -> tensor<f32>
  %2 = stablehlo.slice %arg0 [0:1] : (tensor<6xf32>) -> tensor<1xf32>
  %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
  %4 = stablehlo.maximum %1, %3 : tensor<f32>
  %5 = stablehlo.slice %arg0 [2:3] : (tensor<6xf32>) -> tensor<1xf32>
  %6 = stablehlo.reshape %5 : (tensor<1xf32>) -> tensor<f32>
  %7 = stablehlo.maximum %4, %6 : tensor<f32>
  return %7 : tensor<f32>
}

// -----

// Two dimensions
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.slice{{.*}}tensor<2x2xi32>
// CHECK: dense<1> : tensor<i32>
// CHECK: stablehlo.reduce{{.*}}tensor<i32>
func.func @main(%arg0: tensor<3x3xi32>) -> (tensor<i32>) {
  %0 = stablehlo.slice %arg0 [0:1, 1:2] : (tensor<3x3xi32>) -> tensor<1x1xi32>
  %1 = stablehlo.reshape %0 : (tensor<1x1xi32>) -> tensor<i32>
  %2 = stablehlo.slice %arg0 [0:1, 2:3] : (tensor<3x3xi32>) -> tensor<1x1xi32>
  %3 = stablehlo.reshape %2 : (tensor<1x1xi32>) -> tensor<i32>
  %4 = stablehlo.multiply %1, %3 : tensor<i32>
  %5 = stablehlo.slice %arg0 [1:2, 1:2] : (tensor<3x3xi32>) -> tensor<1x1xi32>
  %6 = stablehlo.reshape %5 : (tensor<1x1xi32>) -> tensor<i32>
  %7 = stablehlo.multiply %4, %6 : tensor<i32>
  %8 = stablehlo.slice %arg0 [1:2, 2:3] : (tensor<3x3xi32>) -> tensor<1x1xi32>
  %9 = stablehlo.reshape %8 : (tensor<1x1xi32>) -> tensor<i32>
  %10 = stablehlo.multiply %7, %9 : tensor<i32>
  return %10 : tensor<i32>
}

// -----

// Blocks
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.reshape{{.*}}tensor<3x2xui8>
// CHECK: dense<0> : tensor<ui8>
// CHECK: stablehlo.reduce{{.*}}tensor<2xui8>
func.func @main(%arg0: tensor<6xui8>) -> (tensor<2xui8>) {
  %0 = stablehlo.slice %arg0 [0:2] : (tensor<6xui8>) -> tensor<2xui8>
  %1 = stablehlo.slice %arg0 [2:4] : (tensor<6xui8>) -> tensor<2xui8>
  %2 = stablehlo.xor %0, %1 : tensor<2xui8>
  %3 = stablehlo.slice %arg0 [4:6] : (tensor<6xui8>) -> tensor<2xui8>
  %4 = stablehlo.xor %2, %3 : tensor<2xui8>
  return %4 : tensor<2xui8>
}

// -----

// Interleaved strided slices
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.reshape{{.*}}tensor<4x2xf32>
// CHECK: dense<0x7F800000> : tensor<f32>
// CHECK: stablehlo.reduce{{.*}}tensor<4xf32>
func.func @main(%arg0: tensor<8xf32>) -> (tensor<4xf32>) {
  %0 = stablehlo.slice %arg0 [0:8:2] : (tensor<8xf32>) -> tensor<4xf32>
  %1 = stablehlo.slice %arg0 [1:8:2] : (tensor<8xf32>) -> tensor<4xf32>
  %2 = stablehlo.minimum %0, %1 : tensor<4xf32>
  return %2 : tensor<4xf32>
}

// -----

// A diagonal
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.reshape{{.*}}tensor<9xf32>
// CHECK: stablehlo.slice{{.*}}tensor<3xf32>
// CHECK: dense<-0.000000e+00> : tensor<f32>
// CHECK: stablehlo.reduce{{.*}}tensor<f32>
func.func @main(%arg0: tensor<3x3xf32>) -> (tensor<f32>) {
  %0 = stablehlo.slice %arg0 [0:1, 0:1] : (tensor<3x3xf32>) -> tensor<1x1xf32>
  %1 = stablehlo.reshape %0 : (tensor<1x1xf32>) -> tensor<f32>
  %2 = stablehlo.slice %arg0 [1:2, 1:2] : (tensor<3x3xf32>) -> tensor<1x1xf32>
  %3 = stablehlo.reshape %2 : (tensor<1x1xf32>) -> tensor<f32>
  %4 = stablehlo.add %1, %3 : tensor<f32>
  %5 = stablehlo.slice %arg0 [2:3, 2:3] : (tensor<3x3xf32>) -> tensor<1x1xf32>
  %6 = stablehlo.reshape %5 : (tensor<1x1xf32>) -> tensor<f32>
  %7 = stablehlo.add %4, %6 : tensor<f32>
  return %7 : tensor<f32>
}

// -----

// Through a transpose and a broadcast
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<2x4x3x2xf32>
// CHECK: dense<-0.000000e+00> : tensor<f32>
// CHECK: stablehlo.reduce{{.*}}tensor<4x3x2xf32>
func.func @main(%arg0: tensor<2x2x3xf32>) -> tensor<4x3x2xf32> {
  %0 = stablehlo.slice %arg0 [0:1, 0:2, 0:3] : (tensor<2x2x3xf32>) -> tensor<1x2x3xf32>
  %1 = stablehlo.broadcast_in_dim %0, dims = [0, 2, 1] : (tensor<1x2x3xf32>) -> tensor<4x3x2xf32>
  %2 = stablehlo.slice %arg0 [1:2, 0:2, 0:3] : (tensor<2x2x3xf32>) -> tensor<1x2x3xf32>
  %3 = stablehlo.broadcast_in_dim %2, dims = [0, 2, 1] : (tensor<1x2x3xf32>) -> tensor<4x3x2xf32>
  %4 = stablehlo.add %1, %3 : tensor<4x3x2xf32>
  return %4 : tensor<4x3x2xf32>
}

// -----

// Terms that are reduces already
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: dense<0.000000e+00> : tensor<f32>
// CHECK: stablehlo.reduce{{.*}}tensor<2xf32>
func.func @main(%arg0: tensor<6x2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.slice %arg0 [0:3, 0:2] : (tensor<6x2xf32>) -> tensor<3x2xf32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [0] : (tensor<3x2xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = stablehlo.slice %arg0 [3:4, 0:2] : (tensor<6x2xf32>) -> tensor<1x2xf32>
  %3 = stablehlo.reshape %2 : (tensor<1x2xf32>) -> tensor<2xf32>
  %4 = stablehlo.add %1, %3 : tensor<2xf32>
  %5 = stablehlo.slice %arg0 [4:6, 0:2] : (tensor<6x2xf32>) -> tensor<2x2xf32>
  %6 = stablehlo.reduce(%5 init: %cst) applies stablehlo.add across dimensions = [0] : (tensor<2x2xf32>, tensor<f32>) -> tensor<2xf32>
  %7 = stablehlo.add %4, %6 : tensor<2xf32>
  return %7 : tensor<2xf32>
}

// -----

// Two sources, a subtraction and a leftover
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.reduce{{.*}}tensor<i32>
// CHECK: stablehlo.negate{{.*}}tensor<2xi32>
// CHECK: stablehlo.reduce{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<2xi32>, %arg1: tensor<2xi32>, %arg2: tensor<i32>) -> (tensor<i32>) {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<2xi32>) -> tensor<1xi32>
  %1 = stablehlo.reshape %0 : (tensor<1xi32>) -> tensor<i32>
  %2 = stablehlo.slice %arg1 [0:1] : (tensor<2xi32>) -> tensor<1xi32>
  %3 = stablehlo.reshape %2 : (tensor<1xi32>) -> tensor<i32>
  %4 = stablehlo.subtract %1, %3 : tensor<i32>
  %5 = stablehlo.add %4, %arg2 : tensor<i32>
  %6 = stablehlo.slice %arg0 [1:2] : (tensor<2xi32>) -> tensor<1xi32>
  %7 = stablehlo.reshape %6 : (tensor<1xi32>) -> tensor<i32>
  %8 = stablehlo.add %5, %7 : tensor<i32>
  %9 = stablehlo.slice %arg1 [1:2] : (tensor<2xi32>) -> tensor<1xi32>
  %10 = stablehlo.reshape %9 : (tensor<1xi32>) -> tensor<i32>
  %11 = stablehlo.subtract %8, %10 : tensor<i32>
  return %11 : tensor<i32>
}

// -----

// The same in floats, whose two totals could cancel
// RUN: reduce_slice_fusion --force
// DECLINES: opposite sign
func.func @main(%arg0: tensor<2xf32>, %arg1: tensor<2xf32>, %arg2: tensor<f32>) -> (tensor<f32>) {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<2xf32>) -> tensor<1xf32>
  %1 = stablehlo.reshape %0 : (tensor<1xf32>) -> tensor<f32>
  %2 = stablehlo.slice %arg1 [0:1] : (tensor<2xf32>) -> tensor<1xf32>
  %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
  %4 = stablehlo.subtract %1, %3 : tensor<f32>
  %5 = stablehlo.add %4, %arg2 : tensor<f32>
  %6 = stablehlo.slice %arg0 [1:2] : (tensor<2xf32>) -> tensor<1xf32>
  %7 = stablehlo.reshape %6 : (tensor<1xf32>) -> tensor<f32>
  %8 = stablehlo.add %5, %7 : tensor<f32>
  %9 = stablehlo.slice %arg1 [1:2] : (tensor<2xf32>) -> tensor<1xf32>
  %10 = stablehlo.reshape %9 : (tensor<1xf32>) -> tensor<f32>
  %11 = stablehlo.subtract %8, %10 : tensor<f32>
  return %11 : tensor<f32>
}

// -----

// Terms that take turns are combined turn by turn
// RUN: reduce_slice_fusion --force
// FIRES: fuse_mapped_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.subtract %arg0, %arg1
// CHECK: stablehlo.reduce
// CHECK-NOT: stablehlo.reduce
func.func @main(%arg0: tensor<2xf32>, %arg1: tensor<2xf32>) -> (tensor<f32>) {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<2xf32>) -> tensor<1xf32>
  %1 = stablehlo.reshape %0 : (tensor<1xf32>) -> tensor<f32>
  %2 = stablehlo.slice %arg1 [0:1] : (tensor<2xf32>) -> tensor<1xf32>
  %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
  %4 = stablehlo.subtract %1, %3 : tensor<f32>
  %6 = stablehlo.slice %arg0 [1:2] : (tensor<2xf32>) -> tensor<1xf32>
  %7 = stablehlo.reshape %6 : (tensor<1xf32>) -> tensor<f32>
  %8 = stablehlo.add %4, %7 : tensor<f32>
  %9 = stablehlo.slice %arg1 [1:2] : (tensor<2xf32>) -> tensor<1xf32>
  %10 = stablehlo.reshape %9 : (tensor<1xf32>) -> tensor<f32>
  %11 = stablehlo.subtract %8, %10 : tensor<f32>
  return %11 : tensor<f32>
}

// -----

// Irregular indices
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: dense<[0, 1, 3, 7]> : tensor<4xi32>
// CHECK: stablehlo.gather{{.*}}tensor<4xf32>
// CHECK: dense<-0.000000e+00> : tensor<f32>
// CHECK: stablehlo.reduce{{.*}}tensor<f32>
func.func @main(%arg0: tensor<8xf32>) -> (tensor<f32>) {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<8xf32>) -> tensor<1xf32>
  %1 = stablehlo.reshape %0 : (tensor<1xf32>) -> tensor<f32>
  %2 = stablehlo.slice %arg0 [1:2] : (tensor<8xf32>) -> tensor<1xf32>
  %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
  %4 = stablehlo.add %1, %3 : tensor<f32>
  %5 = stablehlo.slice %arg0 [3:4] : (tensor<8xf32>) -> tensor<1xf32>
  %6 = stablehlo.reshape %5 : (tensor<1xf32>) -> tensor<f32>
  %7 = stablehlo.add %4, %6 : tensor<f32>
  %8 = stablehlo.slice %arg0 [7:8] : (tensor<8xf32>) -> tensor<1xf32>
  %9 = stablehlo.reshape %8 : (tensor<1xf32>) -> tensor<f32>
  %10 = stablehlo.add %7, %9 : tensor<f32>
  return %10 : tensor<f32>
}

// -----

// A repeated slice counts twice in a sum
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: dense<[0, 1, 1, 3]> : tensor<4xi32>
// CHECK: stablehlo.gather{{.*}}tensor<4xi32>
// CHECK: dense<0> : tensor<i32>
// CHECK: stablehlo.reduce{{.*}}tensor<i32>
func.func @main(%arg0: tensor<4xi32>) -> tensor<i32> {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<4xi32>) -> tensor<1xi32>
  %1 = stablehlo.reshape %0 : (tensor<1xi32>) -> tensor<i32>
  %2 = stablehlo.slice %arg0 [1:2] : (tensor<4xi32>) -> tensor<1xi32>
  %3 = stablehlo.reshape %2 : (tensor<1xi32>) -> tensor<i32>
  %4 = stablehlo.add %1, %3 : tensor<i32>
  %5 = stablehlo.add %4, %3 : tensor<i32>
  %6 = stablehlo.slice %arg0 [3:4] : (tensor<4xi32>) -> tensor<1xi32>
  %7 = stablehlo.reshape %6 : (tensor<1xi32>) -> tensor<i32>
  %8 = stablehlo.add %5, %7 : tensor<i32>
  return %8 : tensor<i32>
}

// -----

// A repeated slice counts once in an and
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: dense<true> : tensor<i1>
// CHECK: stablehlo.reduce{{.*}}tensor<i1>
func.func @main(%arg0: tensor<3xi1>) -> tensor<i1> {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<3xi1>) -> tensor<1xi1>
  %1 = stablehlo.reshape %0 : (tensor<1xi1>) -> tensor<i1>
  %2 = stablehlo.slice %arg0 [1:2] : (tensor<3xi1>) -> tensor<1xi1>
  %3 = stablehlo.reshape %2 : (tensor<1xi1>) -> tensor<i1>
  %4 = stablehlo.and %1, %3 : tensor<i1>
  %5 = stablehlo.and %4, %3 : tensor<i1>
  %6 = stablehlo.slice %arg0 [2:3] : (tensor<3xi1>) -> tensor<1xi1>
  %7 = stablehlo.reshape %6 : (tensor<1xi1>) -> tensor<i1>
  %8 = stablehlo.and %5, %7 : tensor<i1>
  return %8 : tensor<i1>
}

// -----

// Complex numbers
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: dense<(-0.000000e+00,-0.000000e+00)> : tensor<complex<f32>>
// CHECK: stablehlo.reduce{{.*}}tensor<complex<f32>>
func.func @main(%arg0: tensor<3xcomplex<f32>>) -> (tensor<complex<f32>>) {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<3xcomplex<f32>>) -> tensor<1xcomplex<f32>>
  %1 = stablehlo.reshape %0 : (tensor<1xcomplex<f32>>) -> tensor<complex<f32>>
  %2 = stablehlo.slice %arg0 [1:2] : (tensor<3xcomplex<f32>>) -> tensor<1xcomplex<f32>>
  %3 = stablehlo.reshape %2 : (tensor<1xcomplex<f32>>) -> tensor<complex<f32>>
  %4 = stablehlo.add %1, %3 : tensor<complex<f32>>
  %5 = stablehlo.slice %arg0 [2:3] : (tensor<3xcomplex<f32>>) -> tensor<1xcomplex<f32>>
  %6 = stablehlo.reshape %5 : (tensor<1xcomplex<f32>>) -> tensor<complex<f32>>
  %7 = stablehlo.add %4, %6 : tensor<complex<f32>>
  return %7 : tensor<complex<f32>>
}

// -----

// A sum from 0 starts its reduce there
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: dense<0.000000e+00> : tensor<f32>
// CHECK: stablehlo.reduce{{.*}}tensor<f32>
func.func @main(%arg0: tensor<3xf32>) -> (tensor<f32>) {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<3xf32>) -> tensor<1xf32>
  %1 = stablehlo.reshape %0 : (tensor<1xf32>) -> tensor<f32>
  %2 = stablehlo.slice %arg0 [1:2] : (tensor<3xf32>) -> tensor<1xf32>
  %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
  %4 = stablehlo.slice %arg0 [2:3] : (tensor<3xf32>) -> tensor<1xf32>
  %5 = stablehlo.reshape %4 : (tensor<1xf32>) -> tensor<f32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %6 = stablehlo.add %cst, %1 : tensor<f32>
  %7 = stablehlo.add %6, %3 : tensor<f32>
  %8 = stablehlo.add %7, %5 : tensor<f32>
  return %8 : tensor<f32>
}

// -----

// A partial sum that is used stays one term
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.slice{{.*}}tensor<2xf32>
// CHECK: dense<-0.000000e+00> : tensor<f32>
// CHECK: stablehlo.reduce{{.*}}tensor<f32>
// CHECK: stablehlo.reshape{{.*}}tensor<2x2xf32>
// CHECK: stablehlo.reduce{{.*}}tensor<f32>
func.func @main(%arg0: tensor<4xf32>) -> (tensor<f32>, tensor<f32>) {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<4xf32>) -> tensor<1xf32>
  %1 = stablehlo.reshape %0 : (tensor<1xf32>) -> tensor<f32>
  %2 = stablehlo.slice %arg0 [1:2] : (tensor<4xf32>) -> tensor<1xf32>
  %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
  %4 = stablehlo.add %1, %3 : tensor<f32>
  %5 = stablehlo.slice %arg0 [2:3] : (tensor<4xf32>) -> tensor<1xf32>
  %6 = stablehlo.reshape %5 : (tensor<1xf32>) -> tensor<f32>
  %7 = stablehlo.add %4, %6 : tensor<f32>
  %8 = stablehlo.slice %arg0 [3:4] : (tensor<4xf32>) -> tensor<1xf32>
  %9 = stablehlo.reshape %8 : (tensor<1xf32>) -> tensor<f32>
  %10 = stablehlo.add %7, %9 : tensor<f32>
  return %4, %10 : tensor<f32>, tensor<f32>
}

// -----

// Refused: a stencil
// RUN: reduce_slice_fusion
// NEVER: fuse_slices
// DECLINES: stencil
func.func @main(%arg0: tensor<5xf32>) -> (tensor<3xf32>) {
  %0 = stablehlo.slice %arg0 [0:3] : (tensor<5xf32>) -> tensor<3xf32>
  %1 = stablehlo.slice %arg0 [1:4] : (tensor<5xf32>) -> tensor<3xf32>
  %2 = stablehlo.add %0, %1 : tensor<3xf32>
  %3 = stablehlo.slice %arg0 [2:5] : (tensor<5xf32>) -> tensor<3xf32>
  %4 = stablehlo.add %2, %3 : tensor<3xf32>
  return %4 : tensor<3xf32>
}

// -----

// Forced: a stencil
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.reduce
func.func @main(%arg0: tensor<5xf32>) -> (tensor<3xf32>) {
  %0 = stablehlo.slice %arg0 [0:3] : (tensor<5xf32>) -> tensor<3xf32>
  %1 = stablehlo.slice %arg0 [1:4] : (tensor<5xf32>) -> tensor<3xf32>
  %2 = stablehlo.add %0, %1 : tensor<3xf32>
  %3 = stablehlo.slice %arg0 [2:5] : (tensor<5xf32>) -> tensor<3xf32>
  %4 = stablehlo.add %2, %3 : tensor<3xf32>
  return %4 : tensor<3xf32>
}

// -----

// Refused: floats under --strict-fp
// RUN: reduce_slice_fusion --force --strict-fp
// NEVER: fuse_slices
// DECLINES: --strict-fp
func.func @main(%arg0: tensor<3xf32>) -> (tensor<f32>) {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<3xf32>) -> tensor<1xf32>
  %1 = stablehlo.reshape %0 : (tensor<1xf32>) -> tensor<f32>
  %2 = stablehlo.slice %arg0 [1:2] : (tensor<3xf32>) -> tensor<1xf32>
  %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
  %4 = stablehlo.add %1, %3 : tensor<f32>
  %5 = stablehlo.slice %arg0 [2:3] : (tensor<3xf32>) -> tensor<1xf32>
  %6 = stablehlo.reshape %5 : (tensor<1xf32>) -> tensor<f32>
  %7 = stablehlo.add %4, %6 : tensor<f32>
  return %7 : tensor<f32>
}

// -----

// Integers are exact in any order
// RUN: reduce_slice_fusion --force --strict-fp
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: dense<0> : tensor<i32>
// CHECK: stablehlo.reduce{{.*}}tensor<i32>
func.func @main(%arg0: tensor<3xi32>) -> (tensor<i32>) {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<3xi32>) -> tensor<1xi32>
  %1 = stablehlo.reshape %0 : (tensor<1xi32>) -> tensor<i32>
  %2 = stablehlo.slice %arg0 [1:2] : (tensor<3xi32>) -> tensor<1xi32>
  %3 = stablehlo.reshape %2 : (tensor<1xi32>) -> tensor<i32>
  %4 = stablehlo.add %1, %3 : tensor<i32>
  %5 = stablehlo.slice %arg0 [2:3] : (tensor<3xi32>) -> tensor<1xi32>
  %6 = stablehlo.reshape %5 : (tensor<1xi32>) -> tensor<i32>
  %7 = stablehlo.add %4, %6 : tensor<i32>
  return %7 : tensor<i32>
}

// -----

// A large sum whose zero is divided by has its sign repaired
// RUN: reduce_slice_fusion --force
// FIRES: fuse_slices
// CHECK-LABEL: @main
// CHECK: stablehlo.bitcast_convert
func.func @main(%arg0: tensor<2x4096xf32>) -> tensor<4096xf32> {
  %0 = stablehlo.slice %arg0 [0:1, 0:4096] : (tensor<2x4096xf32>) -> tensor<1x4096xf32>
  %1 = stablehlo.reshape %0 : (tensor<1x4096xf32>) -> tensor<4096xf32>
  %2 = stablehlo.slice %arg0 [1:2, 0:4096] : (tensor<2x4096xf32>) -> tensor<1x4096xf32>
  %3 = stablehlo.reshape %2 : (tensor<1x4096xf32>) -> tensor<4096xf32>
  %4 = stablehlo.add %1, %3 : tensor<4096xf32>
  %cst = stablehlo.constant dense<1.000000e+00> : tensor<4096xf32>
  %5 = stablehlo.divide %cst, %4 : tensor<4096xf32>
  return %5 : tensor<4096xf32>
}

// -----

// Refused: three channels are faster as they are
// RUN: reduce_slice_fusion
// NEVER: fuse_slices
// DECLINES: no rewrite is expected
func.func @main(%arg0: tensor<65536x3xf32>) -> (tensor<65536xf32>) {
  %0 = stablehlo.slice %arg0 [0:65536, 0:1] : (tensor<65536x3xf32>) -> tensor<65536x1xf32>
  %1 = stablehlo.reshape %0 : (tensor<65536x1xf32>) -> tensor<65536xf32>
  %2 = stablehlo.slice %arg0 [0:65536, 1:2] : (tensor<65536x3xf32>) -> tensor<65536x1xf32>
  %3 = stablehlo.reshape %2 : (tensor<65536x1xf32>) -> tensor<65536xf32>
  %4 = stablehlo.add %1, %3 : tensor<65536xf32>
  %5 = stablehlo.slice %arg0 [0:65536, 2:3] : (tensor<65536x3xf32>) -> tensor<65536x1xf32>
  %6 = stablehlo.reshape %5 : (tensor<65536x1xf32>) -> tensor<65536xf32>
  %7 = stablehlo.add %4, %6 : tensor<65536xf32>
  return %7 : tensor<65536xf32>
}

// -----

// No chain: two different ops
// RUN: reduce_slice_fusion --force
// NEVER: fuse_slices
func.func @main(%arg0: tensor<3xf32>) -> (tensor<f32>) {
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<3xf32>) -> tensor<1xf32>
  %1 = stablehlo.reshape %0 : (tensor<1xf32>) -> tensor<f32>
  %2 = stablehlo.slice %arg0 [1:2] : (tensor<3xf32>) -> tensor<1xf32>
  %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
  %4 = stablehlo.divide %1, %3 : tensor<f32>
  %5 = stablehlo.slice %arg0 [2:3] : (tensor<3xf32>) -> tensor<1xf32>
  %6 = stablehlo.reshape %5 : (tensor<1xf32>) -> tensor<f32>
  %7 = stablehlo.divide %4, %6 : tensor<f32>
  return %7 : tensor<f32>
}

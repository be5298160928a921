// Views
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.transpose{{.*}}tensor<3x4x2xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<3x2x4xf32>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<3x5x2x4xf32>
func.func @main(%arg0: tensor<3x2x4xf32>) -> tensor<3x5x2x4xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x5x2x4xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3x5x2x4xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, %c, sizes = [1, 2, 4] : (tensor<3x2x4xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x2x4xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x2x4xf32>) -> tensor<2x4xf32>
    %3 = stablehlo.transpose %2, dims = [1, 0] : (tensor<2x4xf32>) -> tensor<4x2xf32>
    %4 = stablehlo.reshape %3 : (tensor<4x2xf32>) -> tensor<2x4xf32>
    %5 = stablehlo.broadcast_in_dim %4, dims = [2, 3] : (tensor<2x4xf32>) -> tensor<1x5x2x4xf32>
    %6 = stablehlo.dynamic_update_slice %iterArg_2, %5, %iterArg, %c, %c, %c : (tensor<3x5x2x4xf32>, tensor<1x5x2x4xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x5x2x4xf32>
    %7 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %7, %6 : tensor<i32>, tensor<3x5x2x4xf32>
  }
  return %0#1 : tensor<3x5x2x4xf32>
}

// -----

// slice, reverse, concatenate, iota
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.slice{{.*}}tensor<3x2xf32>
// CHECK: stablehlo.reverse{{.*}}tensor<3x4xf32>
// CHECK: stablehlo.iota{{.*}}tensor<3x2xf32>
// CHECK: stablehlo.concatenate{{.*}}tensor<3x8xf32>
func.func @main(%arg0: tensor<3x4xf32>) -> tensor<3x8xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x8xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3x8xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, sizes = [1, 4] : (tensor<3x4xf32>, tensor<i32>, tensor<i32>) -> tensor<1x4xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x4xf32>) -> tensor<4xf32>
    %3 = stablehlo.slice %2 [1:3] : (tensor<4xf32>) -> tensor<2xf32>
    %4 = stablehlo.reverse %2, dims = [0] : tensor<4xf32>
    %5 = stablehlo.iota dim = 0 : tensor<2xf32>
    %6 = stablehlo.concatenate %3, %4, %5, dim = 0 : (tensor<2xf32>, tensor<4xf32>, tensor<2xf32>) -> tensor<8xf32>
    %7 = stablehlo.reshape %6 : (tensor<8xf32>) -> tensor<1x8xf32>
    %8 = stablehlo.dynamic_update_slice %iterArg_2, %7, %iterArg, %c : (tensor<3x8xf32>, tensor<1x8xf32>, tensor<i32>, tensor<i32>) -> tensor<3x8xf32>
    %9 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %9, %8 : tensor<i32>, tensor<3x8xf32>
  }
  return %0#1 : tensor<3x8xf32>
}

// -----

// pad, with a value that varies
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.pad{{.*}}tensor<3x7xi1>
// CHECK: stablehlo.pad{{.*}}tensor<3x7xf32>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<3x7xf32>
// CHECK: stablehlo.select{{.*}}tensor<3x7xf32>
func.func @main(%arg0: tensor<3x4xf32>, %arg1: tensor<3xf32>) -> tensor<3x7xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x7xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3x7xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, sizes = [1, 4] : (tensor<3x4xf32>, tensor<i32>, tensor<i32>) -> tensor<1x4xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x4xf32>) -> tensor<4xf32>
    %3 = stablehlo.dynamic_slice %arg1, %iterArg, sizes = [1] : (tensor<3xf32>, tensor<i32>) -> tensor<1xf32>
    %4 = stablehlo.reshape %3 : (tensor<1xf32>) -> tensor<f32>
    %5 = stablehlo.pad %2, %4, low = [1], high = [-1], interior = [1] : (tensor<4xf32>, tensor<f32>) -> tensor<7xf32>
    %6 = stablehlo.reshape %5 : (tensor<7xf32>) -> tensor<1x7xf32>
    %7 = stablehlo.dynamic_update_slice %iterArg_2, %6, %iterArg, %c : (tensor<3x7xf32>, tensor<1x7xf32>, tensor<i32>, tensor<i32>) -> tensor<3x7xf32>
    %8 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %8, %7 : tensor<i32>, tensor<3x7xf32>
  }
  return %0#1 : tensor<3x7xf32>
}

// -----

// clamp and select with scalars
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<3xi1>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<3x4xi1>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<3x4xf32>
// CHECK: stablehlo.clamp{{.*}}tensor<3x4xf32>
// CHECK: stablehlo.select{{.*}}tensor<3x4xf32>
func.func @main(%arg0: tensor<3x4xf32>, %arg1: tensor<3xf32>) -> tensor<3x4xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x4xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %cst_2 = stablehlo.constant dense<1.000000e+00> : tensor<4xf32>
  %c_3 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_4 = %cst) : tensor<i32>, tensor<3x4xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, sizes = [1, 4] : (tensor<3x4xf32>, tensor<i32>, tensor<i32>) -> tensor<1x4xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x4xf32>) -> tensor<4xf32>
    %3 = stablehlo.dynamic_slice %arg1, %iterArg, sizes = [1] : (tensor<3xf32>, tensor<i32>) -> tensor<1xf32>
    %4 = stablehlo.reshape %3 : (tensor<1xf32>) -> tensor<f32>
    %5 = stablehlo.compare GT, %4, %cst_1, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %6 = stablehlo.broadcast_in_dim %3, dims = [0] : (tensor<1xf32>) -> tensor<4xf32>
    %7 = stablehlo.clamp %6, %2, %cst_2 : tensor<4xf32>
    %8 = stablehlo.select %5, %7, %2 : tensor<i1>, tensor<4xf32>
    %9 = stablehlo.reshape %8 : (tensor<4xf32>) -> tensor<1x4xf32>
    %10 = stablehlo.dynamic_update_slice %iterArg_4, %9, %iterArg, %c : (tensor<3x4xf32>, tensor<1x4xf32>, tensor<i32>, tensor<i32>) -> tensor<3x4xf32>
    %11 = stablehlo.add %iterArg, %c_3 : tensor<i32>
    stablehlo.return %11, %10 : tensor<i32>, tensor<3x4xf32>
  }
  return %0#1 : tensor<3x4xf32>
}

// -----

// bitcast_convert
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.bitcast_convert{{.*}}tensor<3x2x4xui8>
func.func @main(%arg0: tensor<3x2xi32>) -> tensor<3x2x4xui8> {
  %c = stablehlo.constant dense<0> : tensor<3x2x4xui8>
  %c_0 = stablehlo.constant dense<0> : tensor<i32>
  %c_1 = stablehlo.constant dense<3> : tensor<i32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c_0, %iterArg_3 = %c) : tensor<i32>, tensor<3x2x4xui8>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c_0, sizes = [1, 2] : (tensor<3x2xi32>, tensor<i32>, tensor<i32>) -> tensor<1x2xi32>
    %2 = stablehlo.reshape %1 : (tensor<1x2xi32>) -> tensor<2xi32>
    %3 = stablehlo.bitcast_convert %2 : (tensor<2xi32>) -> tensor<2x4xui8>
    %4 = stablehlo.reshape %3 : (tensor<2x4xui8>) -> tensor<1x2x4xui8>
    %5 = stablehlo.dynamic_update_slice %iterArg_3, %4, %iterArg, %c_0, %c_0 : (tensor<3x2x4xui8>, tensor<1x2x4xui8>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x2x4xui8>
    %6 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    stablehlo.return %6, %5 : tensor<i32>, tensor<3x2x4xui8>
  }
  return %0#1 : tensor<3x2x4xui8>
}

// -----

// dot_general, both sides
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.dot_general{{.*}}tensor<3x2x5xf32>
func.func @main(%arg0: tensor<3x2x4xf32>, %arg1: tensor<3x4x5xf32>) -> tensor<3x2x5xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x2x5xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3x2x5xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, %c, sizes = [1, 2, 4] : (tensor<3x2x4xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x2x4xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x2x4xf32>) -> tensor<2x4xf32>
    %3 = stablehlo.dynamic_slice %arg1, %iterArg, %c, %c, sizes = [1, 4, 5] : (tensor<3x4x5xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x4x5xf32>
    %4 = stablehlo.reshape %3 : (tensor<1x4x5xf32>) -> tensor<4x5xf32>
    %5 = stablehlo.dot_general %2, %4, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x4xf32>, tensor<4x5xf32>) -> tensor<2x5xf32>
    %6 = stablehlo.reshape %5 : (tensor<2x5xf32>) -> tensor<1x2x5xf32>
    %7 = stablehlo.dynamic_update_slice %iterArg_2, %6, %iterArg, %c, %c : (tensor<3x2x5xf32>, tensor<1x2x5xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x2x5xf32>
    %8 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %8, %7 : tensor<i32>, tensor<3x2x5xf32>
  }
  return %0#1 : tensor<3x2x5xf32>
}

// -----

// dot_general, the right side
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.dot_general{{.*}}tensor<2x3x5xf32>
// CHECK: stablehlo.transpose{{.*}}tensor<3x2x5xf32>
func.func @main(%arg0: tensor<2x4xf32>, %arg1: tensor<3x4x5xf32>) -> tensor<3x2x5xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x2x5xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3x2x5xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg1, %iterArg, %c, %c, sizes = [1, 4, 5] : (tensor<3x4x5xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x4x5xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x4x5xf32>) -> tensor<4x5xf32>
    %3 = stablehlo.dot_general %arg0, %2, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x4xf32>, tensor<4x5xf32>) -> tensor<2x5xf32>
    %4 = stablehlo.reshape %3 : (tensor<2x5xf32>) -> tensor<1x2x5xf32>
    %5 = stablehlo.dynamic_update_slice %iterArg_2, %4, %iterArg, %c, %c : (tensor<3x2x5xf32>, tensor<1x2x5xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x2x5xf32>
    %6 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %6, %5 : tensor<i32>, tensor<3x2x5xf32>
  }
  return %0#1 : tensor<3x2x5xf32>
}

// -----

// convolution, both sides
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.reshape{{.*}}tensor<1x6x5xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<12x2x3xf32>
// CHECK: stablehlo.convolution{{.*}}tensor<1x12x5xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<3x1x4x5xf32>
func.func @main(%arg0: tensor<3x1x2x5xf32>, %arg1: tensor<3x4x2x3xf32>) -> tensor<3x1x4x5xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x1x4x5xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3x1x4x5xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, %c, %c, sizes = [1, 1, 2, 5] : (tensor<3x1x2x5xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x1x2x5xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x1x2x5xf32>) -> tensor<1x2x5xf32>
    %3 = stablehlo.dynamic_slice %arg1, %iterArg, %c, %c, %c, sizes = [1, 4, 2, 3] : (tensor<3x4x2x3xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x4x2x3xf32>
    %4 = stablehlo.reshape %3 : (tensor<1x4x2x3xf32>) -> tensor<4x2x3xf32>
    %5 = stablehlo.convolution(%2, %4) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[1, 1]], lhs_dilate = [1], rhs_dilate = [1], reverse = [false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x5xf32>
    %6 = stablehlo.reshape %5 : (tensor<1x4x5xf32>) -> tensor<1x1x4x5xf32>
    %7 = stablehlo.dynamic_update_slice %iterArg_2, %6, %iterArg, %c, %c, %c : (tensor<3x1x4x5xf32>, tensor<1x1x4x5xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x1x4x5xf32>
    %8 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %8, %7 : tensor<i32>, tensor<3x1x4x5xf32>
  }
  return %0#1 : tensor<3x1x4x5xf32>
}

// -----

// convolution, the images
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.reshape{{.*}}tensor<3x2x5xf32>
// CHECK: stablehlo.convolution{{.*}}tensor<3x4x5xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<3x1x4x5xf32>
func.func @main(%arg0: tensor<3x1x2x5xf32>, %arg1: tensor<4x2x3xf32>) -> tensor<3x1x4x5xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x1x4x5xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3x1x4x5xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, %c, %c, sizes = [1, 1, 2, 5] : (tensor<3x1x2x5xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x1x2x5xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x1x2x5xf32>) -> tensor<1x2x5xf32>
    %3 = stablehlo.convolution(%2, %arg1) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[1, 1]], lhs_dilate = [1], rhs_dilate = [1], reverse = [false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x5xf32>
    %4 = stablehlo.reshape %3 : (tensor<1x4x5xf32>) -> tensor<1x1x4x5xf32>
    %5 = stablehlo.dynamic_update_slice %iterArg_2, %4, %iterArg, %c, %c, %c : (tensor<3x1x4x5xf32>, tensor<1x1x4x5xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x1x4x5xf32>
    %6 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %6, %5 : tensor<i32>, tensor<3x1x4x5xf32>
  }
  return %0#1 : tensor<3x1x4x5xf32>
}

// -----

// convolution, the kernel
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.reshape{{.*}}tensor<12x2x3xf32>
// CHECK: stablehlo.convolution{{.*}}tensor<1x12x5xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<3x1x4x5xf32>
func.func @main(%arg0: tensor<1x2x5xf32>, %arg1: tensor<3x4x2x3xf32>) -> tensor<3x1x4x5xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x1x4x5xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3x1x4x5xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg1, %iterArg, %c, %c, %c, sizes = [1, 4, 2, 3] : (tensor<3x4x2x3xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x4x2x3xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x4x2x3xf32>) -> tensor<4x2x3xf32>
    %3 = stablehlo.convolution(%arg0, %2) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[1, 1]], lhs_dilate = [1], rhs_dilate = [1], reverse = [false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x5xf32>
    %4 = stablehlo.reshape %3 : (tensor<1x4x5xf32>) -> tensor<1x1x4x5xf32>
    %5 = stablehlo.dynamic_update_slice %iterArg_2, %4, %iterArg, %c, %c, %c : (tensor<3x1x4x5xf32>, tensor<1x1x4x5xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x1x4x5xf32>
    %6 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %6, %5 : tensor<i32>, tensor<3x1x4x5xf32>
  }
  return %0#1 : tensor<3x1x4x5xf32>
}

// -----

// reduce, with one result and with two
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.reduce{{.*}}tensor<3x2xf32>
// CHECK: stablehlo.iota{{.*}}tensor<3x2x4xi32>
// CHECK: stablehlo.reduce{{.*}}tensor<3x4xi32>
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.or{{.*}}tensor<i1>
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.and{{.*}}tensor<i1>
// CHECK: stablehlo.or{{.*}}tensor<i1>
// CHECK: stablehlo.select{{.*}}tensor<f32>
// CHECK: stablehlo.select{{.*}}tensor<i32>
func.func @main(%arg0: tensor<3x2x4xf32>) -> (tensor<3x2xf32>, tensor<3x4xi32>) {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x2xf32>
  %c = stablehlo.constant dense<0> : tensor<3x4xi32>
  %c_0 = stablehlo.constant dense<0> : tensor<i32>
  %c_1 = stablehlo.constant dense<3> : tensor<i32>
  %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %cst_3 = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %c_4 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %c_0, %iterArg_5 = %cst, %iterArg_6 = %c) : tensor<i32>, tensor<3x2xf32>, tensor<3x4xi32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c_0, %c_0, sizes = [1, 2, 4] : (tensor<3x2x4xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x2x4xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x2x4xf32>) -> tensor<2x4xf32>
    %3 = stablehlo.reduce(%2 init: %cst_2) applies stablehlo.add across dimensions = [1] : (tensor<2x4xf32>, tensor<f32>) -> tensor<2xf32>
    %4 = stablehlo.iota dim = 0 : tensor<2x4xi32>
    %5:2 = stablehlo.reduce(%2 init: %cst_3), (%4 init: %c_0) across dimensions = [0] : (tensor<2x4xf32>, tensor<2x4xi32>, tensor<f32>, tensor<i32>) -> (tensor<4xf32>, tensor<4xi32>)
     reducer(%arg1: tensor<f32>, %arg3: tensor<f32>) (%arg2: tensor<i32>, %arg4: tensor<i32>)  {
      %11 = stablehlo.compare GT, %arg1, %arg3, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %12 = stablehlo.compare NE, %arg1, %arg1, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %13 = stablehlo.or %11, %12 : tensor<i1>
      %14 = stablehlo.compare EQ, %arg1, %arg3, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %15 = stablehlo.compare LT, %arg2, %arg4, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %16 = stablehlo.and %14, %15 : tensor<i1>
      %17 = stablehlo.or %13, %16 : tensor<i1>
      %18 = stablehlo.select %13, %arg1, %arg3 : tensor<i1>, tensor<f32>
      %19 = stablehlo.select %17, %arg2, %arg4 : tensor<i1>, tensor<i32>
      stablehlo.return %18, %19 : tensor<f32>, tensor<i32>
    }
    %6 = stablehlo.reshape %3 : (tensor<2xf32>) -> tensor<1x2xf32>
    %7 = stablehlo.dynamic_update_slice %iterArg_5, %6, %iterArg, %c_0 : (tensor<3x2xf32>, tensor<1x2xf32>, tensor<i32>, tensor<i32>) -> tensor<3x2xf32>
    %8 = stablehlo.reshape %5#1 : (tensor<4xi32>) -> tensor<1x4xi32>
    %9 = stablehlo.dynamic_update_slice %iterArg_6, %8, %iterArg, %c_0 : (tensor<3x4xi32>, tensor<1x4xi32>, tensor<i32>, tensor<i32>) -> tensor<3x4xi32>
    %10 = stablehlo.add %iterArg, %c_4 : tensor<i32>
    stablehlo.return %10, %7, %9 : tensor<i32>, tensor<3x2xf32>, tensor<3x4xi32>
  }
  return %0#1, %0#2 : tensor<3x2xf32>, tensor<3x4xi32>
}

// -----

// reduce_window
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.reduce_window
// CHECK: stablehlo.maximum{{.*}}tensor<f32>
func.func @main(%arg0: tensor<3x5xf32>) -> tensor<3x3xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x3xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %cst_1 = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst) : tensor<i32>, tensor<3x3xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, sizes = [1, 5] : (tensor<3x5xf32>, tensor<i32>, tensor<i32>) -> tensor<1x5xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x5xf32>) -> tensor<5xf32>
    %3 = "stablehlo.reduce_window"(%2, %cst_1) <{base_dilations = array<i64: 1>, padding = dense<[[0, 1]]> : tensor<1x2xi64>, window_dilations = array<i64: 1>, window_dimensions = array<i64: 2>, window_strides = array<i64: 2>}> ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %7 = stablehlo.maximum %arg1, %arg2 : tensor<f32>
      stablehlo.return %7 : tensor<f32>
    }) : (tensor<5xf32>, tensor<f32>) -> tensor<3xf32>
    %4 = stablehlo.reshape %3 : (tensor<3xf32>) -> tensor<1x3xf32>
    %5 = stablehlo.dynamic_update_slice %iterArg_3, %4, %iterArg, %c : (tensor<3x3xf32>, tensor<1x3xf32>, tensor<i32>, tensor<i32>) -> tensor<3x3xf32>
    %6 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    stablehlo.return %6, %5 : tensor<i32>, tensor<3x3xf32>
  }
  return %0#1 : tensor<3x3xf32>
}

// -----

// select_and_scatter
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.select_and_scatter
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<f32>
func.func @main(%arg0: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x4xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %cst_1 = stablehlo.constant dense<1.000000e+00> : tensor<2xf32>
  %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_3 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_4 = %cst) : tensor<i32>, tensor<3x4xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, sizes = [1, 4] : (tensor<3x4xf32>, tensor<i32>, tensor<i32>) -> tensor<1x4xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x4xf32>) -> tensor<4xf32>
    %3 = "stablehlo.select_and_scatter"(%2, %cst_1, %cst_2) <{padding = dense<0> : tensor<1x2xi64>, window_dimensions = array<i64: 2>, window_strides = array<i64: 2>}> ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %7 = stablehlo.compare GE, %arg1, %arg2, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %7 : tensor<i1>
    }, {
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %7 = stablehlo.add %arg1, %arg2 : tensor<f32>
      stablehlo.return %7 : tensor<f32>
    }) : (tensor<4xf32>, tensor<2xf32>, tensor<f32>) -> tensor<4xf32>
    %4 = stablehlo.reshape %3 : (tensor<4xf32>) -> tensor<1x4xf32>
    %5 = stablehlo.dynamic_update_slice %iterArg_4, %4, %iterArg, %c : (tensor<3x4xf32>, tensor<1x4xf32>, tensor<i32>, tensor<i32>) -> tensor<3x4xf32>
    %6 = stablehlo.add %iterArg, %c_3 : tensor<i32>
    stablehlo.return %6, %5 : tensor<i32>, tensor<3x4xf32>
  }
  return %0#1 : tensor<3x4xf32>
}

// -----

// sort and top_k
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.sort
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: chlo.top_k{{.*}}tensor<3x2xi32>
func.func @main(%arg0: tensor<3x4xi32>) -> (tensor<3x4xi32>, tensor<3x2xi32>) {
  %c = stablehlo.constant dense<0> : tensor<3x4xi32>
  %c_0 = stablehlo.constant dense<0> : tensor<3x2xi32>
  %c_1 = stablehlo.constant dense<0> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %c_3 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %c_1, %iterArg_4 = %c, %iterArg_5 = %c_0) : tensor<i32>, tensor<3x4xi32>, tensor<3x2xi32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_2, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c_1, sizes = [1, 4] : (tensor<3x4xi32>, tensor<i32>, tensor<i32>) -> tensor<1x4xi32>
    %2 = stablehlo.reshape %1 : (tensor<1x4xi32>) -> tensor<4xi32>
    %3 = "stablehlo.sort"(%2) <{dimension = 0 : i64, is_stable = true}> ({
    ^bb0(%arg1: tensor<i32>, %arg2: tensor<i32>):
      %9 = stablehlo.compare LT, %arg1, %arg2, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %9 : tensor<i1>
    }) : (tensor<4xi32>) -> tensor<4xi32>
    %values, %indices = chlo.top_k(%2, k = 2) : tensor<4xi32> -> (tensor<2xi32>, tensor<2xi32>)
    %4 = stablehlo.reshape %3 : (tensor<4xi32>) -> tensor<1x4xi32>
    %5 = stablehlo.dynamic_update_slice %iterArg_4, %4, %iterArg, %c_1 : (tensor<3x4xi32>, tensor<1x4xi32>, tensor<i32>, tensor<i32>) -> tensor<3x4xi32>
    %6 = stablehlo.reshape %values : (tensor<2xi32>) -> tensor<1x2xi32>
    %7 = stablehlo.dynamic_update_slice %iterArg_5, %6, %iterArg, %c_1 : (tensor<3x2xi32>, tensor<1x2xi32>, tensor<i32>, tensor<i32>) -> tensor<3x2xi32>
    %8 = stablehlo.add %iterArg, %c_3 : tensor<i32>
    stablehlo.return %8, %5, %7 : tensor<i32>, tensor<3x4xi32>, tensor<3x2xi32>
  }
  return %0#1, %0#2 : tensor<3x4xi32>, tensor<3x2xi32>
}

// -----

// gather
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.iota{{.*}}tensor<3x2xi32>
// CHECK: stablehlo.reshape{{.*}}tensor<3x2x1xi32>
// CHECK: stablehlo.reshape{{.*}}tensor<3x2x1xi32>
// CHECK: stablehlo.concatenate{{.*}}tensor<3x2x2xi32>
// CHECK: stablehlo.gather{{.*}}tensor<3x2xf32>
func.func @main(%arg0: tensor<3x4xf32>, %arg1: tensor<3x2xi32>) -> tensor<3x2xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x2xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3x2xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, sizes = [1, 4] : (tensor<3x4xf32>, tensor<i32>, tensor<i32>) -> tensor<1x4xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x4xf32>) -> tensor<4xf32>
    %3 = stablehlo.dynamic_slice %arg1, %iterArg, %c, sizes = [1, 2] : (tensor<3x2xi32>, tensor<i32>, tensor<i32>) -> tensor<1x2xi32>
    %4 = stablehlo.reshape %3 : (tensor<1x2xi32>) -> tensor<2x1xi32>
    %5 = "stablehlo.gather"(%2, %4) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, indices_are_sorted = false, slice_sizes = array<i64: 1>}> : (tensor<4xf32>, tensor<2x1xi32>) -> tensor<2xf32>
    %6 = stablehlo.reshape %5 : (tensor<2xf32>) -> tensor<1x2xf32>
    %7 = stablehlo.dynamic_update_slice %iterArg_2, %6, %iterArg, %c : (tensor<3x2xf32>, tensor<1x2xf32>, tensor<i32>, tensor<i32>) -> tensor<3x2xf32>
    %8 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %8, %7 : tensor<i32>, tensor<3x2xf32>
  }
  return %0#1 : tensor<3x2xf32>
}

// -----

// scatter
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.reshape{{.*}}tensor<3x2x1xi32>
// CHECK: stablehlo.scatter
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<3x4xi32>, %arg1: tensor<3x2xi32>) -> tensor<3x4xi32> {
  %c = stablehlo.constant dense<0> : tensor<3x4xi32>
  %c_0 = stablehlo.constant dense<0> : tensor<i32>
  %c_1 = stablehlo.constant dense<3> : tensor<i32>
  %c_2 = stablehlo.constant dense<1> : tensor<2xi32>
  %c_3 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c_0, %iterArg_4 = %c) : tensor<i32>, tensor<3x4xi32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c_0, sizes = [1, 4] : (tensor<3x4xi32>, tensor<i32>, tensor<i32>) -> tensor<1x4xi32>
    %2 = stablehlo.reshape %1 : (tensor<1x4xi32>) -> tensor<4xi32>
    %3 = stablehlo.dynamic_slice %arg1, %iterArg, %c_0, sizes = [1, 2] : (tensor<3x2xi32>, tensor<i32>, tensor<i32>) -> tensor<1x2xi32>
    %4 = stablehlo.reshape %3 : (tensor<1x2xi32>) -> tensor<2x1xi32>
    %5 = "stablehlo.scatter"(%2, %4, %c_2) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>, unique_indices = false}> ({
    ^bb0(%arg2: tensor<i32>, %arg3: tensor<i32>):
      %9 = stablehlo.add %arg2, %arg3 : tensor<i32>
      stablehlo.return %9 : tensor<i32>
    }) : (tensor<4xi32>, tensor<2x1xi32>, tensor<2xi32>) -> tensor<4xi32>
    %6 = stablehlo.reshape %5 : (tensor<4xi32>) -> tensor<1x4xi32>
    %7 = stablehlo.dynamic_update_slice %iterArg_4, %6, %iterArg, %c_0 : (tensor<3x4xi32>, tensor<1x4xi32>, tensor<i32>, tensor<i32>) -> tensor<3x4xi32>
    %8 = stablehlo.add %iterArg, %c_3 : tensor<i32>
    stablehlo.return %8, %7 : tensor<i32>, tensor<3x4xi32>
  }
  return %0#1 : tensor<3x4xi32>
}

// -----

// dynamic_slice and dynamic_update_slice
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.iota{{.*}}tensor<3xi32>
// CHECK: stablehlo.reshape{{.*}}tensor<3x1xi32>
// CHECK: stablehlo.add{{.*}}tensor<3xi32>
// CHECK: stablehlo.clamp{{.*}}tensor<3xi32>
// CHECK: stablehlo.reshape{{.*}}tensor<3x1xi32>
// CHECK: stablehlo.concatenate{{.*}}tensor<3x2xi32>
// CHECK: stablehlo.reshape{{.*}}tensor<3x1xi32>
// CHECK: stablehlo.concatenate{{.*}}tensor<3x2xi32>
// CHECK: stablehlo.gather{{.*}}tensor<3x2xf32>
// CHECK: stablehlo.scatter
func.func @main(%arg0: tensor<3x5xf32>, %arg1: tensor<3xi32>) -> tensor<3x5xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x5xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3x5xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, sizes = [1, 5] : (tensor<3x5xf32>, tensor<i32>, tensor<i32>) -> tensor<1x5xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x5xf32>) -> tensor<5xf32>
    %3 = stablehlo.dynamic_slice %arg1, %iterArg, sizes = [1] : (tensor<3xi32>, tensor<i32>) -> tensor<1xi32>
    %4 = stablehlo.reshape %3 : (tensor<1xi32>) -> tensor<i32>
    %5 = stablehlo.dynamic_slice %2, %4, sizes = [2] : (tensor<5xf32>, tensor<i32>) -> tensor<2xf32>
    %6 = stablehlo.add %4, %c_1 : tensor<i32>
    %7 = stablehlo.dynamic_update_slice %2, %5, %6 : (tensor<5xf32>, tensor<2xf32>, tensor<i32>) -> tensor<5xf32>
    %8 = stablehlo.reshape %7 : (tensor<5xf32>) -> tensor<1x5xf32>
    %9 = stablehlo.dynamic_update_slice %iterArg_2, %8, %iterArg, %c : (tensor<3x5xf32>, tensor<1x5xf32>, tensor<i32>, tensor<i32>) -> tensor<3x5xf32>
    %10 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %10, %9 : tensor<i32>, tensor<3x5xf32>
  }
  return %0#1 : tensor<3x5xf32>
}

// -----

// fft
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.fft{{.*}}tensor<3x3xcomplex<f32>>
func.func @main(%arg0: tensor<3x4xf32>) -> tensor<3x3xcomplex<f32>> {
  %cst = stablehlo.constant dense<(0.000000e+00,0.000000e+00)> : tensor<3x3xcomplex<f32>>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3x3xcomplex<f32>>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, sizes = [1, 4] : (tensor<3x4xf32>, tensor<i32>, tensor<i32>) -> tensor<1x4xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x4xf32>) -> tensor<4xf32>
    %3 = stablehlo.fft %2, type = RFFT, length = [4] : (tensor<4xf32>) -> tensor<3xcomplex<f32>>
    %4 = stablehlo.reshape %3 : (tensor<3xcomplex<f32>>) -> tensor<1x3xcomplex<f32>>
    %5 = stablehlo.dynamic_update_slice %iterArg_2, %4, %iterArg, %c : (tensor<3x3xcomplex<f32>>, tensor<1x3xcomplex<f32>>, tensor<i32>, tensor<i32>) -> tensor<3x3xcomplex<f32>>
    %6 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %6, %5 : tensor<i32>, tensor<3x3xcomplex<f32>>
  }
  return %0#1 : tensor<3x3xcomplex<f32>>
}

// -----

// cholesky
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.exponential{{.*}}tensor<3x2x2xf32>
// CHECK: stablehlo.cholesky{{.*}}tensor<3x2x2xf32>
func.func @main(%arg0: tensor<3x2x2xf32>) -> tensor<3x2x2xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x2x2xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3x2x2xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, %c, sizes = [1, 2, 2] : (tensor<3x2x2xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x2x2xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x2x2xf32>) -> tensor<2x2xf32>
    %3 = stablehlo.exponential %2 : tensor<2x2xf32>
    %4 = stablehlo.cholesky %3, lower = true : tensor<2x2xf32>
    %5 = stablehlo.reshape %4 : (tensor<2x2xf32>) -> tensor<1x2x2xf32>
    %6 = stablehlo.dynamic_update_slice %iterArg_2, %5, %iterArg, %c, %c : (tensor<3x2x2xf32>, tensor<1x2x2xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x2x2xf32>
    %7 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %7, %6 : tensor<i32>, tensor<3x2x2xf32>
  }
  return %0#1 : tensor<3x2x2xf32>
}

// -----

// triangular_solve
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.cosine{{.*}}tensor<3x2x2xf32>
// CHECK: stablehlo.triangular_solve{{.*}}tensor<3x2x2xf32>
func.func @main(%arg0: tensor<3x2x2xf32>) -> tensor<3x2x2xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x2x2xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3x2x2xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, %c, sizes = [1, 2, 2] : (tensor<3x2x2xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x2x2xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x2x2xf32>) -> tensor<2x2xf32>
    %3 = stablehlo.cosine %2 : tensor<2x2xf32>
    %4 = "stablehlo.triangular_solve"(%3, %3) {left_side = true, lower = true, unit_diagonal = true, transpose_a = #stablehlo<transpose NO_TRANSPOSE>} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    %5 = stablehlo.reshape %4 : (tensor<2x2xf32>) -> tensor<1x2x2xf32>
    %6 = stablehlo.dynamic_update_slice %iterArg_2, %5, %iterArg, %c, %c : (tensor<3x2x2xf32>, tensor<1x2x2xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x2x2xf32>
    %7 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %7, %6 : tensor<i32>, tensor<3x2x2xf32>
  }
  return %0#1 : tensor<3x2x2xf32>
}

// -----

// Refused: an op without a rule
// RUN: loop_to_batch --force
// NEVER: batch_loop
// DECLINES: no batched form
// CHECK: stablehlo.while
// CHECK: stablehlo.batch_norm_inference{{.*}}tensor<1x2xf32>
func.func @main(%x: tensor<3x2xf32>, %s: tensor<2xf32>) -> tensor<3x2xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %three = stablehlo.constant dense<3> : tensor<i32>
  %0:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, tensor<3x2xf32>
  cond {
    %1 = stablehlo.compare LT, %i, %three, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %x, %i, %zero, sizes = [1, 2] : (tensor<3x2xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
    %2 = "stablehlo.batch_norm_inference"(%1, %s, %s, %s, %s) {epsilon = 1.0 : f32, feature_index = 1 : i64} : (tensor<1x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
    %3 = stablehlo.dynamic_update_slice %y, %2, %i, %zero : (tensor<3x2xf32>, tensor<1x2xf32>, tensor<i32>, tensor<i32>) -> tensor<3x2xf32>
    %4 = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %4, %3 : tensor<i32>, tensor<3x2xf32>
  }
  return %0#1 : tensor<3x2xf32>
}

// -----

// A loop that ends on a condition, with a mask
// RUN: loop_to_batch --force
// FIRES: batch_loop
// GONE: dynamic_update_slice
// CHECK-LABEL: @main
// CHECK: stablehlo.select
module {
  func.func @main(%arg0: tensor<2x3xi32>) -> (tensor<2x3xi32>) {
    %v1 = stablehlo.constant dense<0> : tensor<i32>
    %v21 = stablehlo.constant dense<0> : tensor<2x3xi32>
    %v23, %v30, %v3 = stablehlo.while(%v22 = %v21, %v29 = %arg0, %v2 = %v1) : tensor<2x3xi32>, tensor<2x3xi32>, tensor<i32>
    cond {
      %v27 = stablehlo.constant dense<2> : tensor<i32>
      %v28 = stablehlo.compare LT, %v2, %v27 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %v28 : tensor<i1>
    } do {
      %v4 = stablehlo.constant dense<1> : tensor<i32>
      %v5 = stablehlo.add %v2, %v4 : tensor<i32>
      %v6 = stablehlo.constant dense<0> : tensor<i32>
      %v7 = stablehlo.dynamic_slice %v29, %v2, %v6, sizes = [1, 3] : (tensor<2x3xi32>, tensor<i32>, tensor<i32>) -> tensor<1x3xi32>
      %v8 = stablehlo.reshape %v7 : (tensor<1x3xi32>) -> tensor<3xi32>
      %v9 = stablehlo.slice %v8 [0:1] : (tensor<3xi32>) -> tensor<1xi32>
      %v10 = stablehlo.reshape %v9 : (tensor<1xi32>) -> tensor<i32>
      %v12, %v16 = stablehlo.while(%v11 = %v10, %v15 = %v8) : tensor<i32>, tensor<3xi32>
      cond {
        %v19 = stablehlo.constant dense<0> : tensor<i32>
        %v20 = stablehlo.compare NE, %v11, %v19 : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %v20 : tensor<i1>
      } do {
        %v13 = stablehlo.constant dense<1> : tensor<i32>
        %v14 = stablehlo.shift_right_logical %v11, %v13 : tensor<i32>
        %v17 = stablehlo.broadcast_in_dim %v11, dims = [] : (tensor<i32>) -> tensor<3xi32>
        %v18 = stablehlo.add %v15, %v17 : tensor<3xi32>
        stablehlo.return %v14, %v18 : tensor<i32>, tensor<3xi32>
      }
      %v24 = stablehlo.constant dense<0> : tensor<i32>
      %v25 = stablehlo.reshape %v16 : (tensor<3xi32>) -> tensor<1x3xi32>
      %v26 = stablehlo.dynamic_update_slice %v22, %v25, %v2, %v24 : (tensor<2x3xi32>, tensor<1x3xi32>, tensor<i32>, tensor<i32>) -> tensor<2x3xi32>
      stablehlo.return %v26, %v29, %v5 : tensor<2x3xi32>, tensor<2x3xi32>, tensor<i32>
    }
    return %v23 : tensor<2x3xi32>
  }
}

// -----

// A LAPACK call
// RUN: loop_to_batch --force
// FIRES: batch_loop
// GONE: dynamic_update_slice
// CHECK-LABEL: @main
// CHECK: num_batch_dims = "1"
module {
  func.func @main(%arg0: tensor<2x3xf32>) -> (tensor<2x3xf32>) {
    %v1 = stablehlo.constant dense<0> : tensor<i32>
    %v14 = stablehlo.constant dense<0.000000e+00> : tensor<2x3xf32>
    %v3, %v16, %v23 = stablehlo.while(%v2 = %v1, %v15 = %v14, %v22 = %arg0) : tensor<i32>, tensor<2x3xf32>, tensor<2x3xf32>
    cond {
      %v20 = stablehlo.constant dense<2> : tensor<i32>
      %v21 = stablehlo.compare LT, %v2, %v20 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %v21 : tensor<i1>
    } do {
      %v4 = stablehlo.constant dense<1> : tensor<i32>
      %v5 = stablehlo.add %v2, %v4 : tensor<i32>
      %v6 = stablehlo.constant dense<0> : tensor<i32>
      %v7 = stablehlo.dynamic_slice %v22, %v2, %v6, sizes = [1, 3] : (tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<1x3xf32>
      %v8 = stablehlo.reshape %v7 : (tensor<1x3xf32>) -> tensor<3xf32>
      %v9 = stablehlo.tanh %v8 : tensor<3xf32>
      %v10 = stablehlo.reshape %v9 : (tensor<3xf32>) -> tensor<3x1xf32>
      %v11, %v12 = "stablehlo.custom_call"(%v10) {call_target_name = "lapack_sgeqrf_ffi", api_version = 1 : i32, backend_config = "", mhlo.backend_config = {}, operand_layouts = [dense<[0, 1]> : tensor<2xindex>], result_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<0> : tensor<1xindex>]} : (tensor<3x1xf32>) -> (tensor<3x1xf32>, tensor<1xf32>)
      %v13 = stablehlo.reshape %v11 : (tensor<3x1xf32>) -> tensor<3xf32>
      %v17 = stablehlo.constant dense<0> : tensor<i32>
      %v18 = stablehlo.reshape %v13 : (tensor<3xf32>) -> tensor<1x3xf32>
      %v19 = stablehlo.dynamic_update_slice %v15, %v18, %v2, %v17 : (tensor<2x3xf32>, tensor<1x3xf32>, tensor<i32>, tensor<i32>) -> tensor<2x3xf32>
      stablehlo.return %v5, %v19, %v22 : tensor<i32>, tensor<2x3xf32>, tensor<2x3xf32>
    }
    return %v16 : tensor<2x3xf32>
  }
}

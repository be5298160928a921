// A map, as JAX writes it
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.multiply{{.*}}tensor<8xf32>
func.func @main(%arg0: tensor<8xf32>) -> (tensor<8xf32>) {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<8xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<0> : tensor<i32>
  %1:4 = stablehlo.while(%iterArg = %arg0, %iterArg_1 = %c_0, %iterArg_2 = %c, %iterArg_3 = %0) : tensor<8xf32>, tensor<i32>, tensor<i32>, tensor<8xf32>
  cond {
    %c_4 = stablehlo.constant dense<8> : tensor<i32>
    %2 = stablehlo.compare LT, %iterArg_1, %c_4, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %2 : tensor<i1>
  } do {
    %2:2 = func.call @closed_call(%iterArg, %iterArg_2, %iterArg_3) : (tensor<8xf32>, tensor<i32>, tensor<8xf32>) -> (tensor<i32>, tensor<8xf32>)
    %c_4 = stablehlo.constant dense<1> : tensor<i32>
    %3 = stablehlo.add %iterArg_1, %c_4 : tensor<i32>
    stablehlo.return %iterArg, %3, %2#0, %2#1 : tensor<8xf32>, tensor<i32>, tensor<i32>, tensor<8xf32>
  }
  return %1#3 : tensor<8xf32>
}
func.func private @closed_call(%arg0: tensor<8xf32>, %arg1: tensor<i32>, %arg2: tensor<8xf32>) -> (tensor<i32>, tensor<8xf32>) {
  %c = stablehlo.constant dense<1> : tensor<i32>
  %0 = stablehlo.add %arg1, %c : tensor<i32>
  %c_0 = stablehlo.constant dense<0> : tensor<i32>
  %1 = stablehlo.compare LT, %arg1, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %2 = stablehlo.convert %arg1 : tensor<i32>
  %c_1 = stablehlo.constant dense<8> : tensor<i32>
  %3 = stablehlo.add %2, %c_1 : tensor<i32>
  %4 = stablehlo.select %1, %3, %arg1 : tensor<i1>, tensor<i32>
  %5 = stablehlo.dynamic_slice %arg0, %4, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
  %6 = stablehlo.reshape %5 : (tensor<1xf32>) -> tensor<f32>
  %cst = stablehlo.constant dense<2.000000e+00> : tensor<f32>
  %7 = stablehlo.multiply %cst, %6 : tensor<f32>
  %c_2 = stablehlo.constant dense<0> : tensor<i32>
  %8 = stablehlo.compare LT, %arg1, %c_2, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %c_3 = stablehlo.constant dense<8> : tensor<i32>
  %9 = stablehlo.add %arg1, %c_3 : tensor<i32>
  %10 = stablehlo.select %8, %9, %arg1 : tensor<i1>, tensor<i32>
  %11 = stablehlo.convert %10 : tensor<i32>
  %12 = stablehlo.broadcast_in_dim %11, dims = [] : (tensor<i32>) -> tensor<1xi32>
  %13 = "stablehlo.scatter"(%arg2, %12, %7) <{indices_are_sorted = true, scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>, unique_indices = true}> ({
  ^bb0(%arg3: tensor<f32>, %arg4: tensor<f32>):
    stablehlo.return %arg4 : tensor<f32>
  }) : (tensor<8xf32>, tensor<1xi32>, tensor<f32>) -> tensor<8xf32>
  return %0, %13 : tensor<i32>, tensor<8xf32>
}

// -----

// A sum of products
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.dot_general{{.*}}tensor<f32>
func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<8xf32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    %4 = stablehlo.dynamic_slice %arg1, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %5 = stablehlo.reshape %4 : (tensor<1xf32>) -> tensor<f32>
    %6 = stablehlo.multiply %3, %5 : tensor<f32>
    %7 = stablehlo.add %iterArg_2, %6 : tensor<f32>
    stablehlo.return %1, %7 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// A masked sum of rows
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<8x3xi1>
// CHECK: stablehlo.negate{{.*}}tensor<8x3xf32>
// CHECK: stablehlo.select{{.*}}tensor<8x3xf32>
// CHECK: stablehlo.reduce{{.*}}tensor<3xf32>
func.func @main(%arg0: tensor<8x3xf32>, %arg1: tensor<8xi1>) -> tensor<3xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<3xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg1, %iterArg, sizes = [1] : (tensor<8xi1>, tensor<i32>) -> tensor<1xi1>
    %3 = stablehlo.reshape %2 : (tensor<1xi1>) -> tensor<i1>
    %4 = stablehlo.dynamic_slice %arg0, %iterArg, %c, sizes = [1, 3] : (tensor<8x3xf32>, tensor<i32>, tensor<i32>) -> tensor<1x3xf32>
    %5 = stablehlo.reshape %4 : (tensor<1x3xf32>) -> tensor<3xf32>
    %6 = stablehlo.subtract %iterArg_2, %5 : tensor<3xf32>
    %7 = stablehlo.select %3, %6, %iterArg_2 : tensor<i1>, tensor<3xf32>
    stablehlo.return %1, %7 : tensor<i32>, tensor<3xf32>
  }
  return %0#1 : tensor<3xf32>
}

// -----

// Repeated division
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.divide{{.*}}tensor<4xf32>
// CHECK: stablehlo.reduce{{.*}}tensor<f32>
func.func @main(%arg0: tensor<4xf32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
  %c_0 = stablehlo.constant dense<4> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<4xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    %4 = stablehlo.divide %iterArg_2, %3 : tensor<f32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// A prefix sum
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.reduce_window
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<8xi32>) -> tensor<8xi32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<0> : tensor<8xi32>
  %c_1 = stablehlo.constant dense<8> : tensor<i32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %c, %iterArg_3 = %c, %iterArg_4 = %c_0) : tensor<i32>, tensor<i32>, tensor<8xi32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xi32>, tensor<i32>) -> tensor<1xi32>
    %2 = stablehlo.reshape %1 : (tensor<1xi32>) -> tensor<i32>
    %3 = stablehlo.add %iterArg_3, %2 : tensor<i32>
    %4 = stablehlo.reshape %3 : (tensor<i32>) -> tensor<1xi32>
    %5 = stablehlo.dynamic_update_slice %iterArg_4, %4, %iterArg : (tensor<8xi32>, tensor<1xi32>, tensor<i32>) -> tensor<8xi32>
    %6 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    stablehlo.return %6, %3, %5 : tensor<i32>, tensor<i32>, tensor<8xi32>
  }
  return %0#2 : tensor<8xi32>
}

// -----

// An argmax
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<8xi1>
// CHECK: stablehlo.select{{.*}}tensor<8xf32>
// CHECK: stablehlo.reduce{{.*}}tensor<f32>
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<8xf32>
// CHECK: stablehlo.compare{{.*}}tensor<8xi1>
// CHECK: stablehlo.and{{.*}}tensor<8xi1>
// CHECK: stablehlo.iota{{.*}}tensor<8xi32>
// CHECK: stablehlo.select{{.*}}tensor<8xi32>
// CHECK: stablehlo.reduce{{.*}}tensor<i32>
// CHECK: stablehlo.select{{.*}}tensor<i32>
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.dynamic_slice{{.*}}tensor<1xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<f32>
// CHECK: stablehlo.select{{.*}}tensor<f32>
// CHECK: stablehlo.select{{.*}}tensor<i32>
func.func @main(%arg0: tensor<8xf32>) -> (tensor<f32>, tensor<i32>) {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %c_0 = stablehlo.constant dense<-1> : tensor<i32>
  %c_1 = stablehlo.constant dense<8> : tensor<i32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst, %iterArg_4 = %c_0) : tensor<i32>, tensor<f32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    %4 = stablehlo.compare GT, %3, %iterArg_3, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %5 = stablehlo.select %4, %3, %iterArg_3 : tensor<i1>, tensor<f32>
    %6 = stablehlo.select %4, %iterArg, %iterArg_4 : tensor<i1>, tensor<i32>
    stablehlo.return %1, %5, %6 : tensor<i32>, tensor<f32>, tensor<i32>
  }
  return %0#1, %0#2 : tensor<f32>, tensor<i32>
}

// -----

// An argmin beside a minimum, which a NaN ends
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.reduce{{.*}}tensor<f32>
// CHECK: stablehlo.iota{{.*}}tensor<8xi32>
// CHECK: stablehlo.compare{{.*}}tensor<8xi1>
// CHECK: stablehlo.not{{.*}}tensor<8xi1>
// CHECK: stablehlo.select{{.*}}tensor<8xi32>
// CHECK: stablehlo.reduce{{.*}}tensor<i32>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<8xi32>
// CHECK: stablehlo.compare{{.*}}tensor<8xi1>
// CHECK: stablehlo.select{{.*}}tensor<8xf32>
// CHECK: stablehlo.reduce{{.*}}tensor<f32>
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<8xf32>
// CHECK: stablehlo.compare{{.*}}tensor<8xi1>
// CHECK: stablehlo.and{{.*}}tensor<8xi1>
// CHECK: stablehlo.select{{.*}}tensor<8xi32>
// CHECK: stablehlo.reduce{{.*}}tensor<i32>
// CHECK: stablehlo.select{{.*}}tensor<i32>
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.select{{.*}}tensor<i32>
func.func @main(%arg0: tensor<8xf32>) -> (tensor<f32>, tensor<i32>) {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<0x7F800000> : tensor<f32>
  %c_0 = stablehlo.constant dense<-1> : tensor<i32>
  %c_1 = stablehlo.constant dense<8> : tensor<i32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst, %iterArg_4 = %c_0) : tensor<i32>, tensor<f32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    %4 = stablehlo.minimum %iterArg_3, %3 : tensor<f32>
    %5 = stablehlo.compare LE, %3, %iterArg_3, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %6 = stablehlo.select %5, %iterArg, %iterArg_4 : tensor<i1>, tensor<i32>
    stablehlo.return %1, %4, %6 : tensor<i32>, tensor<f32>, tensor<i32>
  }
  return %0#1, %0#2 : tensor<f32>, tensor<i32>
}

// -----

// The last value under a guard
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<8xi1>
// CHECK: stablehlo.iota{{.*}}tensor<8xi32>
// CHECK: stablehlo.select{{.*}}tensor<8xi32>
// CHECK: stablehlo.reduce{{.*}}tensor<i32>
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.dynamic_slice{{.*}}tensor<1xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<f32>
// CHECK: stablehlo.select{{.*}}tensor<f32>
func.func @main(%arg0: tensor<8xf32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    %4 = stablehlo.compare GT, %3, %cst, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %5 = stablehlo.select %4, %3, %iterArg_2 : tensor<i1>, tensor<f32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// The previous trip's value
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.slice{{.*}}tensor<7xf32>
// CHECK: stablehlo.concatenate{{.*}}tensor<8xf32>
// CHECK: stablehlo.subtract{{.*}}tensor<8xf32>
func.func @main(%arg0: tensor<8xf32>) -> tensor<8xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<8xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_1 = stablehlo.constant dense<8> : tensor<i32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst, %iterArg_4 = %cst_0) : tensor<i32>, tensor<f32>, tensor<8xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %2 = stablehlo.reshape %1 : (tensor<1xf32>) -> tensor<f32>
    %3 = stablehlo.subtract %2, %iterArg_3 : tensor<f32>
    %4 = stablehlo.reshape %3 : (tensor<f32>) -> tensor<1xf32>
    %5 = stablehlo.dynamic_update_slice %iterArg_4, %4, %iterArg : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
    %6 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    stablehlo.return %6, %2, %5 : tensor<i32>, tensor<f32>, tensor<8xf32>
  }
  return %0#2 : tensor<8xf32>
}

// -----

// A branch
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<8xi1>
// CHECK: stablehlo.not{{.*}}tensor<8xi1>
// CHECK: stablehlo.cosine{{.*}}tensor<8xf32>
// CHECK: stablehlo.sine{{.*}}tensor<8xf32>
// CHECK: stablehlo.select{{.*}}tensor<8xf32>
func.func @main(%arg0: tensor<8xf32>) -> tensor<8xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<8xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst) : tensor<i32>, tensor<8xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %2 = stablehlo.reshape %1 : (tensor<1xf32>) -> tensor<f32>
    %3 = stablehlo.compare GT, %2, %cst_1, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %4 = stablehlo.convert %3 : (tensor<i1>) -> tensor<i32>
    %5 = "stablehlo.case"(%4) ({
      %9 = stablehlo.cosine %2 : tensor<f32>
      stablehlo.return %9 : tensor<f32>
    }, {
      %9 = stablehlo.sine %2 : tensor<f32>
      stablehlo.return %9 : tensor<f32>
    }) : (tensor<i32>) -> tensor<f32>
    %6 = stablehlo.reshape %5 : (tensor<f32>) -> tensor<1xf32>
    %7 = stablehlo.dynamic_update_slice %iterArg_3, %6, %iterArg : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
    %8 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    stablehlo.return %8, %7 : tensor<i32>, tensor<8xf32>
  }
  return %0#1 : tensor<8xf32>
}

// -----

// A matrix product
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.dot_general{{.*}}tensor<3x5xf32>
// CHECK: stablehlo.add{{.*}}tensor<3x5xf32>
func.func @main(%arg0: tensor<3x4xf32>, %arg1: tensor<4x5xf32>) -> tensor<3x5xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x5xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<5> : tensor<i32>
  %c_3 = stablehlo.constant dense<4> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_4 = %cst) : tensor<i32>, tensor<3x5xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.reshape %iterArg : (tensor<i32>) -> tensor<1xi32>
    %3:2 = stablehlo.while(%iterArg_5 = %c, %iterArg_6 = %iterArg_4) : tensor<i32>, tensor<3x5xf32>
    cond {
      %4 = stablehlo.compare LT, %iterArg_5, %c_2, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %4 : tensor<i1>
    } do {
      %4 = stablehlo.add %iterArg_5, %c_1 : tensor<i32>
      %5 = stablehlo.reshape %iterArg_5 : (tensor<i32>) -> tensor<1xi32>
      %6 = stablehlo.concatenate %2, %5, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
      %7:2 = stablehlo.while(%iterArg_7 = %c, %iterArg_8 = %iterArg_6) : tensor<i32>, tensor<3x5xf32>
      cond {
        %8 = stablehlo.compare LT, %iterArg_7, %c_3, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %8 : tensor<i1>
      } do {
        %8 = stablehlo.add %iterArg_7, %c_1 : tensor<i32>
        %9 = stablehlo.dynamic_slice %arg0, %iterArg, %iterArg_7, sizes = [1, 1] : (tensor<3x4xf32>, tensor<i32>, tensor<i32>) -> tensor<1x1xf32>
        %10 = stablehlo.reshape %9 : (tensor<1x1xf32>) -> tensor<f32>
        %11 = stablehlo.dynamic_slice %arg1, %iterArg_7, %iterArg_5, sizes = [1, 1] : (tensor<4x5xf32>, tensor<i32>, tensor<i32>) -> tensor<1x1xf32>
        %12 = stablehlo.reshape %11 : (tensor<1x1xf32>) -> tensor<f32>
        %13 = stablehlo.multiply %10, %12 : tensor<f32>
        %14 = "stablehlo.scatter"(%iterArg_8, %6, %13) <{indices_are_sorted = true, scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0, 1], scatter_dims_to_operand_dims = [0, 1]>, unique_indices = true}> ({
        ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
          %15 = stablehlo.add %arg2, %arg3 : tensor<f32>
          stablehlo.return %15 : tensor<f32>
        }) : (tensor<3x5xf32>, tensor<2xi32>, tensor<f32>) -> tensor<3x5xf32>
        stablehlo.return %8, %14 : tensor<i32>, tensor<3x5xf32>
      }
      stablehlo.return %4, %7#1 : tensor<i32>, tensor<3x5xf32>
    }
    stablehlo.return %1, %3#1 : tensor<i32>, tensor<3x5xf32>
  }
  return %0#1 : tensor<3x5xf32>
}

// -----

// A triangular nest
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.slice{{.*}}tensor<5xi32>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<6x5xi32>
// CHECK: stablehlo.select{{.*}}tensor<6x5xi32>
// CHECK: stablehlo.reduce{{.*}}tensor<6xi32>
func.func @main(%arg0: tensor<6xi32>) -> tensor<6xi32> {
  %c = stablehlo.constant dense<0> : tensor<6xi32>
  %c_0 = stablehlo.constant dense<0> : tensor<i32>
  %c_1 = stablehlo.constant dense<6> : tensor<i32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c_0, %iterArg_3 = %c) : tensor<i32>, tensor<6xi32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    %2:2 = stablehlo.while(%iterArg_4 = %c_0, %iterArg_5 = %c_0) : tensor<i32>, tensor<i32>
    cond {
      %5 = stablehlo.compare LT, %iterArg_4, %iterArg, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %5 : tensor<i1>
    } do {
      %5 = stablehlo.add %iterArg_4, %c_2 : tensor<i32>
      %6 = stablehlo.dynamic_slice %arg0, %iterArg_4, sizes = [1] : (tensor<6xi32>, tensor<i32>) -> tensor<1xi32>
      %7 = stablehlo.reshape %6 : (tensor<1xi32>) -> tensor<i32>
      %8 = stablehlo.add %iterArg_5, %7 : tensor<i32>
      stablehlo.return %5, %8 : tensor<i32>, tensor<i32>
    }
    %3 = stablehlo.reshape %2#1 : (tensor<i32>) -> tensor<1xi32>
    %4 = stablehlo.dynamic_update_slice %iterArg_3, %3, %iterArg : (tensor<6xi32>, tensor<1xi32>, tensor<i32>) -> tensor<6xi32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<6xi32>
  }
  return %0#1 : tensor<6xi32>
}

// -----

// An inner recurrence carries all lanes
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.sine{{.*}}tensor<8xf32>
func.func @main(%arg0: tensor<8xf32>) -> tensor<8xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<8xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<3> : tensor<i32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst) : tensor<i32>, tensor<8xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %2 = stablehlo.reshape %1 : (tensor<1xf32>) -> tensor<f32>
    %3:2 = stablehlo.while(%iterArg_4 = %c, %iterArg_5 = %2) : tensor<i32>, tensor<f32>
    cond {
      %7 = stablehlo.compare LT, %iterArg_4, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %7 : tensor<i1>
    } do {
      %7 = stablehlo.add %iterArg_4, %c_2 : tensor<i32>
      %8 = stablehlo.sine %iterArg_5 : tensor<f32>
      stablehlo.return %7, %8 : tensor<i32>, tensor<f32>
    }
    %4 = stablehlo.reshape %3#1 : (tensor<f32>) -> tensor<1xf32>
    %5 = stablehlo.dynamic_update_slice %iterArg_3, %4, %iterArg : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
    %6 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    stablehlo.return %6, %5 : tensor<i32>, tensor<8xf32>
  }
  return %0#1 : tensor<8xf32>
}

// -----

// The gradient of a map
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.dot_general{{.*}}tensor<5x2xf32>
// CHECK: stablehlo.cosine{{.*}}tensor<5x2xf32>
// CHECK: stablehlo.dot_general{{.*}}tensor<3x2xf32>
func.func @main(%arg0: tensor<3x2xf32>, %arg1: tensor<5x3xf32>) -> tensor<3x2xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<5x2xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<5> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst) : tensor<i32>, tensor<5x2xf32>
  cond {
    %2 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %2 : tensor<i1>
  } do {
    %2 = stablehlo.dynamic_slice %arg1, %iterArg, %c, sizes = [1, 3] : (tensor<5x3xf32>, tensor<i32>, tensor<i32>) -> tensor<1x3xf32>
    %3 = stablehlo.reshape %2 : (tensor<1x3xf32>) -> tensor<3xf32>
    %4 = stablehlo.dot_general %3, %arg0, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<3xf32>, tensor<3x2xf32>) -> tensor<2xf32>
    %5 = stablehlo.cosine %4 : tensor<2xf32>
    %6 = stablehlo.reshape %5 : (tensor<2xf32>) -> tensor<1x2xf32>
    %7 = stablehlo.dynamic_update_slice %iterArg_3, %6, %iterArg, %c : (tensor<5x2xf32>, tensor<1x2xf32>, tensor<i32>, tensor<i32>) -> tensor<5x2xf32>
    %8 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %8, %7 : tensor<i32>, tensor<5x2xf32>
  }
  %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<3x2xf32>
  %1:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst_2) : tensor<i32>, tensor<3x2xf32>
  cond {
    %2 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %2 : tensor<i1>
  } do {
    %2 = stablehlo.subtract %c_0, %iterArg : tensor<i32>
    %3 = stablehlo.subtract %2, %c_1 : tensor<i32>
    %4 = stablehlo.dynamic_slice %arg1, %3, %c, sizes = [1, 3] : (tensor<5x3xf32>, tensor<i32>, tensor<i32>) -> tensor<1x3xf32>
    %5 = stablehlo.reshape %4 : (tensor<1x3xf32>) -> tensor<3xf32>
    %6 = stablehlo.dynamic_slice %0#1, %3, %c, sizes = [1, 2] : (tensor<5x2xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
    %7 = stablehlo.reshape %6 : (tensor<1x2xf32>) -> tensor<2xf32>
    %8 = stablehlo.dot_general %5, %7, contracting_dims = [] x [], precision = [DEFAULT, DEFAULT] : (tensor<3xf32>, tensor<2xf32>) -> tensor<3x2xf32>
    %9 = stablehlo.add %iterArg_3, %8 : tensor<3x2xf32>
    %10 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    stablehlo.return %10, %9 : tensor<i32>, tensor<3x2xf32>
  }
  return %1#1 : tensor<3x2xf32>
}

// -----

// Tiles with a remainder keep within the budget
// RUN: loop_to_batch{memory_budget=5000} --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.dynamic_slice{{.*}}tensor<8xf32>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<8x37xf32>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<8x37xf32>
// CHECK: stablehlo.multiply{{.*}}tensor<8x37xf32>
// CHECK: stablehlo.sine{{.*}}tensor<8x37xf32>
// CHECK: stablehlo.reduce{{.*}}tensor<8xf32>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<37xf32>
// CHECK: stablehlo.slice{{.*}}tensor<5xf32>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<5x37xf32>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<5x37xf32>
// CHECK: stablehlo.multiply{{.*}}tensor<5x37xf32>
// CHECK: stablehlo.sine{{.*}}tensor<5x37xf32>
// CHECK: stablehlo.reduce{{.*}}tensor<5xf32>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<37xf32>
func.func @main(%arg0: tensor<37xf32>) -> tensor<37xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<37xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<37> : tensor<i32>
  %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst) : tensor<i32>, tensor<37xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<37xf32>, tensor<i32>) -> tensor<1xf32>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0] : (tensor<1xf32>) -> tensor<37xf32>
    %3 = stablehlo.multiply %2, %arg0 : tensor<37xf32>
    %4 = stablehlo.sine %3 : tensor<37xf32>
    %5 = stablehlo.reduce(%4 init: %cst_1) applies stablehlo.add across dimensions = [0] : (tensor<37xf32>, tensor<f32>) -> tensor<f32>
    %6 = stablehlo.reshape %5 : (tensor<f32>) -> tensor<1xf32>
    %7 = stablehlo.dynamic_update_slice %iterArg_3, %6, %iterArg : (tensor<37xf32>, tensor<1xf32>, tensor<i32>) -> tensor<37xf32>
    %8 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    stablehlo.return %8, %7 : tensor<i32>, tensor<37xf32>
  }
  return %0#1 : tensor<37xf32>
}

// -----

// Refused: over the budget
// RUN: loop_to_batch{memory_budget=100} --force
// NEVER: batch_loop
// DECLINES: memory_budget
func.func @main(%arg0: tensor<37xf32>) -> tensor<37xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<37xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<37> : tensor<i32>
  %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst) : tensor<i32>, tensor<37xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<37xf32>, tensor<i32>) -> tensor<1xf32>
    %2 = stablehlo.broadcast_in_dim %1, dims = [0] : (tensor<1xf32>) -> tensor<37xf32>
    %3 = stablehlo.multiply %2, %arg0 : tensor<37xf32>
    %4 = stablehlo.sine %3 : tensor<37xf32>
    %5 = stablehlo.reduce(%4 init: %cst_1) applies stablehlo.add across dimensions = [0] : (tensor<37xf32>, tensor<f32>) -> tensor<f32>
    %6 = stablehlo.reshape %5 : (tensor<f32>) -> tensor<1xf32>
    %7 = stablehlo.dynamic_update_slice %iterArg_3, %6, %iterArg : (tensor<37xf32>, tensor<1xf32>, tensor<i32>) -> tensor<37xf32>
    %8 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    stablehlo.return %8, %7 : tensor<i32>, tensor<37xf32>
  }
  return %0#1 : tensor<37xf32>
}

// -----

// Refused: a true recurrence
// RUN: loop_to_batch --force
// NEVER: batch_loop
// DECLINES: true recurrence
func.func @main(%arg0: tensor<8xf32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    %4 = stablehlo.subtract %3, %iterArg_2 : tensor<f32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// Refused: a float sum under --strict-fp
// RUN: loop_to_batch --force --strict-fp
// NEVER: batch_loop
// DECLINES: --strict-fp
func.func @main(%arg0: tensor<8xf32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    %4 = stablehlo.add %iterArg_2, %3 : tensor<f32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// Refused: an unbounded limit
// RUN: loop_to_batch --force
// NEVER: batch_loop
// DECLINES: only at run time
func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<i32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_0 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_1 = %cst) : tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %arg1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_0 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    %4 = stablehlo.add %iterArg_1, %3 : tensor<f32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// Refused: a sum that an elimination amplifies
// RUN: loop_to_batch --force
// NEVER: batch_loop
// DECLINES: amplify
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<8xf32>
// CHECK: stablehlo.multiply{{.*}}tensor<8xf32>
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.dynamic_slice{{.*}}tensor<1xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<f32>
// CHECK: stablehlo.add{{.*}}tensor<f32>
// CHECK: stablehlo.multiply{{.*}}tensor<f32>
// CHECK: stablehlo.subtract{{.*}}tensor<f32>
// CHECK: stablehlo.divide{{.*}}tensor<f32>
func.func @main(%arg0: tensor<8xf32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
  %c_0 = stablehlo.constant dense<4> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_3 = stablehlo.constant dense<8> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_4 = %cst) : tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2:2 = stablehlo.while(%iterArg_5 = %c, %iterArg_6 = %cst_2) : tensor<i32>, tensor<f32>
    cond {
      %6 = stablehlo.compare LT, %iterArg_5, %c_3, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %6 : tensor<i1>
    } do {
      %6 = stablehlo.add %iterArg_5, %c_1 : tensor<i32>
      %7 = stablehlo.dynamic_slice %arg0, %iterArg_5, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
      %8 = stablehlo.reshape %7 : (tensor<1xf32>) -> tensor<f32>
      %9 = stablehlo.multiply %iterArg_4, %8 : tensor<f32>
      %10 = stablehlo.add %iterArg_6, %9 : tensor<f32>
      stablehlo.return %6, %10 : tensor<i32>, tensor<f32>
    }
    %3 = stablehlo.multiply %2#1, %2#1 : tensor<f32>
    %4 = stablehlo.subtract %cst, %3 : tensor<f32>
    %5 = stablehlo.divide %2#1, %4 : tensor<f32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// Refused: the attribute hloeval.keep
// RUN: loop_to_batch --force
// NEVER: batch_loop
// DECLINES: kept
func.func @main(%arg0: tensor<8xf32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<f32> attributes {hloeval.keep}
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    %4 = stablehlo.add %iterArg_2, %3 : tensor<f32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// Refused: effects
// RUN: loop_to_batch --force
// NEVER: batch_loop
// DECLINES: effects
func.func @main(%arg0: tensor<8xf32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    %4 = stablehlo.optimization_barrier %3 : tensor<f32>
    %5 = stablehlo.add %iterArg_2, %4 : tensor<f32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// A sum of products under a mask that no trip changes is a dot
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.dot_general
// CHECK: stablehlo.select{{.*}}tensor<3xf32>
func.func @main(%a: tensor<8x3xf32>, %b: tensor<8xf32>, %mask: tensor<3xi1>) -> tensor<3xf32> {
  %zeros = stablehlo.constant dense<0.000000e+00> : tensor<3xf32>
  %c0 = stablehlo.constant dense<0> : tensor<i32>
  %c1 = stablehlo.constant dense<1> : tensor<i32>
  %c8 = stablehlo.constant dense<8> : tensor<i32>
  %0:2 = stablehlo.while(%i = %c0, %sum = %zeros) : tensor<i32>, tensor<3xf32>
  cond {
    %1 = stablehlo.compare LT, %i, %c8, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %next = stablehlo.add %i, %c1 : tensor<i32>
    %1 = stablehlo.dynamic_slice %a, %i, %c0, sizes = [1, 3] : (tensor<8x3xf32>, tensor<i32>, tensor<i32>) -> tensor<1x3xf32>
    %row = stablehlo.reshape %1 : (tensor<1x3xf32>) -> tensor<3xf32>
    %2 = stablehlo.dynamic_slice %b, %i, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %weight = stablehlo.broadcast_in_dim %2, dims = [0] : (tensor<1xf32>) -> tensor<3xf32>
    %product = stablehlo.multiply %row, %weight : tensor<3xf32>
    %term = stablehlo.select %mask, %product, %zeros : tensor<3xi1>, tensor<3xf32>
    %3 = stablehlo.add %sum, %term : tensor<3xf32>
    stablehlo.return %next, %3 : tensor<i32>, tensor<3xf32>
  }
  return %0#1 : tensor<3xf32>
}

// -----

// A mask that differs by trip stays on the products, since 0 * inf is not 0
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// GONE: stablehlo.dot_general
// CHECK: stablehlo.select{{.*}}tensor<8x3xf32>
// CHECK: stablehlo.reduce
func.func @main(%a: tensor<8x3xf32>, %b: tensor<8xf32>, %mask: tensor<8xi1>) -> tensor<3xf32> {
  %zeros = stablehlo.constant dense<0.000000e+00> : tensor<3xf32>
  %c0 = stablehlo.constant dense<0> : tensor<i32>
  %c1 = stablehlo.constant dense<1> : tensor<i32>
  %c8 = stablehlo.constant dense<8> : tensor<i32>
  %0:2 = stablehlo.while(%i = %c0, %sum = %zeros) : tensor<i32>, tensor<3xf32>
  cond {
    %1 = stablehlo.compare LT, %i, %c8, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %next = stablehlo.add %i, %c1 : tensor<i32>
    %1 = stablehlo.dynamic_slice %a, %i, %c0, sizes = [1, 3] : (tensor<8x3xf32>, tensor<i32>, tensor<i32>) -> tensor<1x3xf32>
    %row = stablehlo.reshape %1 : (tensor<1x3xf32>) -> tensor<3xf32>
    %2 = stablehlo.dynamic_slice %b, %i, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %weight = stablehlo.broadcast_in_dim %2, dims = [0] : (tensor<1xf32>) -> tensor<3xf32>
    %product = stablehlo.multiply %row, %weight : tensor<3xf32>
    %4 = stablehlo.dynamic_slice %mask, %i, sizes = [1] : (tensor<8xi1>, tensor<i32>) -> tensor<1xi1>
    %wanted = stablehlo.reshape %4 : (tensor<1xi1>) -> tensor<i1>
    %term = stablehlo.select %wanted, %product, %zeros : tensor<i1>, tensor<3xf32>
    %3 = stablehlo.add %sum, %term : tensor<3xf32>
    stablehlo.return %next, %3 : tensor<i32>, tensor<3xf32>
  }
  return %0#1 : tensor<3xf32>
}

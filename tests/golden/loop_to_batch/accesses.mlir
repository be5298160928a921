// Strided and reversed
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.slice{{.*}}tensor<4xf32>
// CHECK: stablehlo.reverse{{.*}}tensor<4xf32>
func.func @main(%arg0: tensor<8xf32>) -> tensor<4xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<4xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<4> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<2> : tensor<i32>
  %c_3 = stablehlo.constant dense<7> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_4 = %cst) : tensor<i32>, tensor<4xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg : tensor<i32>
    %3 = stablehlo.subtract %c_3, %2 : tensor<i32>
    %4 = stablehlo.dynamic_slice %arg0, %3, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %5 = stablehlo.dynamic_update_slice %iterArg_4, %4, %iterArg : (tensor<4xf32>, tensor<1xf32>, tensor<i32>) -> tensor<4xf32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<4xf32>
  }
  return %0#1 : tensor<4xf32>
}

// -----

// Blocks with gaps
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.reshape{{.*}}tensor<3x4xf32>
// CHECK: stablehlo.slice{{.*}}tensor<3x2xf32>
func.func @main(%arg0: tensor<12xf32>) -> tensor<3x2xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3x2xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<3> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<4> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst) : tensor<i32>, tensor<3x2xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg : tensor<i32>
    %3 = stablehlo.add %2, %c_1 : tensor<i32>
    %4 = stablehlo.dynamic_slice %arg0, %3, sizes = [2] : (tensor<12xf32>, tensor<i32>) -> tensor<2xf32>
    %5 = stablehlo.reshape %4 : (tensor<2xf32>) -> tensor<1x2xf32>
    %6 = stablehlo.dynamic_update_slice %iterArg_3, %5, %iterArg, %c : (tensor<3x2xf32>, tensor<1x2xf32>, tensor<i32>, tensor<i32>) -> tensor<3x2xf32>
    stablehlo.return %1, %6 : tensor<i32>, tensor<3x2xf32>
  }
  return %0#1 : tensor<3x2xf32>
}

// -----

// A diagonal
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.reshape{{.*}}tensor<16xf32>
// CHECK: stablehlo.slice{{.*}}tensor<4xf32>
func.func @main(%arg0: tensor<4x4xf32>) -> tensor<4xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<4xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<4> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<4xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, %iterArg, sizes = [1, 1] : (tensor<4x4xf32>, tensor<i32>, tensor<i32>) -> tensor<1x1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1x1xf32>) -> tensor<1xf32>
    %4 = stablehlo.dynamic_update_slice %iterArg_2, %3, %iterArg : (tensor<4xf32>, tensor<1xf32>, tensor<i32>) -> tensor<4xf32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<4xf32>
  }
  return %0#1 : tensor<4xf32>
}

// -----

// Wrapped around
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.slice{{.*}}tensor<11xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<11x1xf32>
// CHECK: stablehlo.slice{{.*}}tensor<5xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<5x1xf32>
// CHECK: stablehlo.concatenate{{.*}}tensor<16x1xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<16xf32>
func.func @main(%arg0: tensor<16xf32>) -> tensor<16xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<16xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<16> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<5> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst) : tensor<i32>, tensor<16xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    %3 = stablehlo.remainder %2, %c_0 : tensor<i32>
    %4 = stablehlo.dynamic_slice %arg0, %3, sizes = [1] : (tensor<16xf32>, tensor<i32>) -> tensor<1xf32>
    %5 = stablehlo.dynamic_update_slice %iterArg_3, %4, %iterArg : (tensor<16xf32>, tensor<1xf32>, tensor<i32>) -> tensor<16xf32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<16xf32>
  }
  return %0#1 : tensor<16xf32>
}

// -----

// Clamped
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.slice{{.*}}tensor<11xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<11x1xf32>
// CHECK: stablehlo.slice{{.*}}tensor<1xf32>
// CHECK: stablehlo.broadcast_in_dim{{.*}}tensor<5x1xf32>
// CHECK: stablehlo.concatenate{{.*}}tensor<16x1xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<16xf32>
func.func @main(%arg0: tensor<16xf32>) -> tensor<16xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<16xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<16> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<5> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst) : tensor<i32>, tensor<16xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    %3 = stablehlo.dynamic_slice %arg0, %2, sizes = [1] : (tensor<16xf32>, tensor<i32>) -> tensor<1xf32>
    %4 = stablehlo.dynamic_update_slice %iterArg_3, %3, %iterArg : (tensor<16xf32>, tensor<1xf32>, tensor<i32>) -> tensor<16xf32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<16xf32>
  }
  return %0#1 : tensor<16xf32>
}

// -----

// Sliding windows
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.slice{{.*}}tensor<6xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<6x1xf32>
// CHECK: stablehlo.slice{{.*}}tensor<6xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<6x1xf32>
// CHECK: stablehlo.concatenate{{.*}}tensor<6x2xf32>
func.func @main(%arg0: tensor<7xf32>) -> tensor<6x2xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<6x2xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<6> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<6x2xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [2] : (tensor<7xf32>, tensor<i32>) -> tensor<2xf32>
    %3 = stablehlo.reshape %2 : (tensor<2xf32>) -> tensor<1x2xf32>
    %4 = stablehlo.dynamic_update_slice %iterArg_2, %3, %iterArg, %c : (tensor<6x2xf32>, tensor<1x2xf32>, tensor<i32>, tensor<i32>) -> tensor<6x2xf32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<6x2xf32>
  }
  return %0#1 : tensor<6x2xf32>
}

// -----

// From a base known at run time
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.and{{.*}}tensor<i32>
// CHECK: stablehlo.dynamic_slice{{.*}}tensor<4xf32>
func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<i32>) -> tensor<4xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<4xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<4> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %0 = stablehlo.and %arg1, %c_2 : tensor<i32>
  %1:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst) : tensor<i32>, tensor<4xf32>
  cond {
    %2 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %2 : tensor<i1>
  } do {
    %2 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %3 = stablehlo.add %0, %iterArg : tensor<i32>
    %4 = stablehlo.dynamic_slice %arg0, %3, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %5 = stablehlo.dynamic_update_slice %iterArg_3, %4, %iterArg : (tensor<4xf32>, tensor<1xf32>, tensor<i32>) -> tensor<4xf32>
    stablehlo.return %2, %5 : tensor<i32>, tensor<4xf32>
  }
  return %1#1 : tensor<4xf32>
}

// -----

// Through an index array
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.gather{{.*}}tensor<4xf32>
func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<4xi32>) -> tensor<4xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<4xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<4> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<4xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg1, %iterArg, sizes = [1] : (tensor<4xi32>, tensor<i32>) -> tensor<1xi32>
    %3 = stablehlo.reshape %2 : (tensor<1xi32>) -> tensor<i32>
    %4 = stablehlo.dynamic_slice %arg0, %3, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %5 = stablehlo.dynamic_update_slice %iterArg_2, %4, %iterArg : (tensor<4xf32>, tensor<1xf32>, tensor<i32>) -> tensor<4xf32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<4xf32>
  }
  return %0#1 : tensor<4xf32>
}

// -----

// In place
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.slice{{.*}}tensor<7xf32>
// CHECK: stablehlo.slice{{.*}}tensor<7xf32>
// CHECK: stablehlo.multiply{{.*}}tensor<7xf32>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<8xf32>
func.func @main(%arg0: tensor<8xf32>) -> (tensor<8xf32>) {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_0 = %arg0) : tensor<i32>, tensor<8xf32>
  cond {
    %c_1 = stablehlo.constant dense<7> : tensor<i32>
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %c_1 = stablehlo.constant dense<1> : tensor<i32>
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = func.call @dynamic_index_in_dim(%iterArg_0, %iterArg) : (tensor<8xf32>, tensor<i32>) -> tensor<f32>
    %c_2 = stablehlo.constant dense<1> : tensor<i32>
    %3 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    %4 = func.call @dynamic_index_in_dim(%iterArg_0, %3) : (tensor<8xf32>, tensor<i32>) -> tensor<f32>
    %5 = stablehlo.multiply %2, %4 : tensor<f32>
    %6 = func.call @dynamic_update_index_in_dim(%iterArg_0, %5, %iterArg) : (tensor<8xf32>, tensor<f32>, tensor<i32>) -> tensor<8xf32>
    stablehlo.return %1, %6 : tensor<i32>, tensor<8xf32>
  }
  return %0#1 : tensor<8xf32>
}
func.func private @dynamic_index_in_dim(%arg0: tensor<8xf32>, %arg1: tensor<i32>) -> tensor<f32> {
  %0 = stablehlo.dynamic_slice %arg0, %arg1, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
  %1 = stablehlo.reshape %0 : (tensor<1xf32>) -> tensor<f32>
  return %1 : tensor<f32>
}
func.func private @dynamic_update_index_in_dim(%arg0: tensor<8xf32>, %arg1: tensor<f32>, %arg2: tensor<i32>) -> tensor<8xf32> {
  %0 = stablehlo.broadcast_in_dim %arg1, dims = [] : (tensor<f32>) -> tensor<1xf32>
  %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg2 : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

// A strided write
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.pad{{.*}}tensor<7xi1>
// CHECK: stablehlo.pad{{.*}}tensor<7xf32>
// CHECK: stablehlo.slice{{.*}}tensor<7xf32>
// CHECK: stablehlo.select{{.*}}tensor<7xf32>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<8xf32>
func.func @main(%arg0: tensor<4xf32>, %arg1: tensor<8xf32>) -> tensor<8xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<4> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<2> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg1) : tensor<i32>, tensor<8xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg : tensor<i32>
    %3 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<4xf32>, tensor<i32>) -> tensor<1xf32>
    %4 = stablehlo.dynamic_update_slice %iterArg_3, %3, %2 : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<8xf32>
  }
  return %0#1 : tensor<8xf32>
}

// -----

// A guarded write
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<4xi1>
// CHECK: stablehlo.reshape{{.*}}tensor<4x1xi1>
// CHECK: stablehlo.reshape{{.*}}tensor<4x1xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<4x1xf32>
// CHECK: stablehlo.select{{.*}}tensor<4x1xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<4xf32>
func.func @main(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> tensor<4xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<4> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %arg1) : tensor<i32>, tensor<4xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<4xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    %4 = stablehlo.compare GT, %3, %cst, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %5 = stablehlo.convert %4 : (tensor<i1>) -> tensor<i32>
    %6 = "stablehlo.case"(%5) ({
      stablehlo.return %iterArg_2 : tensor<4xf32>
    }, {
      %7 = stablehlo.dynamic_update_slice %iterArg_2, %2, %iterArg : (tensor<4xf32>, tensor<1xf32>, tensor<i32>) -> tensor<4xf32>
      stablehlo.return %7 : tensor<4xf32>
    }) : (tensor<i32>) -> tensor<4xf32>
    stablehlo.return %1, %6 : tensor<i32>, tensor<4xf32>
  }
  return %0#1 : tensor<4xf32>
}

// -----

// An update clamps, and the last trip wins
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.reshape{{.*}}tensor<6x1xf32>
// CHECK: stablehlo.gather{{.*}}tensor<4xf32>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<6xf32>
func.func @main(%arg0: tensor<6xf32>, %arg1: tensor<6xf32>) -> tensor<6xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<6> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<2> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg1) : tensor<i32>, tensor<6xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    %3 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<6xf32>, tensor<i32>) -> tensor<1xf32>
    %4 = stablehlo.dynamic_update_slice %iterArg_3, %3, %2 : (tensor<6xf32>, tensor<1xf32>, tensor<i32>) -> tensor<6xf32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<6xf32>
  }
  return %0#1 : tensor<6xf32>
}

// -----

// A scatter drops
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.slice{{.*}}tensor<4xf32>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<6xf32>
func.func @main(%arg0: tensor<6xf32>, %arg1: tensor<6xf32>) -> tensor<6xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<6> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<2> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg1) : tensor<i32>, tensor<6xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    %3 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<6xf32>, tensor<i32>) -> tensor<1xf32>
    %4 = stablehlo.reshape %3 : (tensor<1xf32>) -> tensor<f32>
    %5 = stablehlo.reshape %2 : (tensor<i32>) -> tensor<1xi32>
    %6 = "stablehlo.scatter"(%iterArg_3, %5, %4) <{indices_are_sorted = true, scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>, unique_indices = true}> ({
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
      stablehlo.return %arg3 : tensor<f32>
    }) : (tensor<6xf32>, tensor<1xi32>, tensor<f32>) -> tensor<6xf32>
    stablehlo.return %1, %6 : tensor<i32>, tensor<6xf32>
  }
  return %0#1 : tensor<6xf32>
}

// -----

// Overlapping windows
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.reshape{{.*}}tensor<8x1xf32>
// CHECK: stablehlo.gather{{.*}}tensor<5xf32>
func.func @main(%arg0: tensor<4x2xf32>, %arg1: tensor<5xf32>) -> tensor<5xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<4> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %arg1) : tensor<i32>, tensor<5xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, %c, sizes = [1, 2] : (tensor<4x2xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
    %3 = stablehlo.reshape %2 : (tensor<1x2xf32>) -> tensor<2xf32>
    %4 = stablehlo.dynamic_update_slice %iterArg_2, %3, %iterArg : (tensor<5xf32>, tensor<2xf32>, tensor<i32>) -> tensor<5xf32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<5xf32>
  }
  return %0#1 : tensor<5xf32>
}

// -----

// A histogram
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.clamp{{.*}}tensor<8xi32>
// CHECK: stablehlo.scatter
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<8xi32>) -> tensor<4xi32> {
  %c = stablehlo.constant dense<0> : tensor<4xi32>
  %c_0 = stablehlo.constant dense<0> : tensor<i32>
  %c_1 = stablehlo.constant dense<8> : tensor<i32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c_0, %iterArg_3 = %c) : tensor<i32>, tensor<4xi32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xi32>, tensor<i32>) -> tensor<1xi32>
    %3 = stablehlo.reshape %2 : (tensor<1xi32>) -> tensor<i32>
    %4 = stablehlo.dynamic_slice %iterArg_3, %3, sizes = [1] : (tensor<4xi32>, tensor<i32>) -> tensor<1xi32>
    %5 = stablehlo.reshape %4 : (tensor<1xi32>) -> tensor<i32>
    %6 = stablehlo.add %5, %c_2 : tensor<i32>
    %7 = stablehlo.reshape %6 : (tensor<i32>) -> tensor<1xi32>
    %8 = stablehlo.dynamic_update_slice %iterArg_3, %7, %3 : (tensor<4xi32>, tensor<1xi32>, tensor<i32>) -> tensor<4xi32>
    stablehlo.return %1, %8 : tensor<i32>, tensor<4xi32>
  }
  return %0#1 : tensor<4xi32>
}

// -----

// The last writer wins, at indices from data
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.clamp{{.*}}tensor<8xi32>
// CHECK: stablehlo.iota{{.*}}tensor<8xi32>
// CHECK: stablehlo.scatter
// CHECK: stablehlo.maximum{{.*}}tensor<i32>
// CHECK: stablehlo.gather{{.*}}tensor<8xi32>
// CHECK: stablehlo.compare{{.*}}tensor<8xi1>
// CHECK: stablehlo.select{{.*}}tensor<8xi32>
// CHECK: stablehlo.scatter
func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<8xi32>) -> tensor<4xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<4xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<4xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg1, %iterArg, sizes = [1] : (tensor<8xi32>, tensor<i32>) -> tensor<1xi32>
    %3 = stablehlo.reshape %2 : (tensor<1xi32>) -> tensor<i32>
    %4 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %5 = stablehlo.dynamic_update_slice %iterArg_2, %4, %3 : (tensor<4xf32>, tensor<1xf32>, tensor<i32>) -> tensor<4xf32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<4xf32>
  }
  return %0#1 : tensor<4xf32>
}

// -----

// The gradient of a read
// RUN: loop_to_batch --force
// FIRES: batch_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.add{{.*}}tensor<4xf32>
// CHECK: stablehlo.add{{.*}}tensor<4xf32>
func.func @main(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<4> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<4xf32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %arg0) : tensor<i32>, tensor<4xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<4xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.dynamic_update_slice %cst, %2, %iterArg : (tensor<4xf32>, tensor<1xf32>, tensor<i32>) -> tensor<4xf32>
    %4 = stablehlo.add %iterArg_2, %3 : tensor<4xf32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<4xf32>
  }
  return %0#1 : tensor<4xf32>
}

// -----

// Refused: a read of what the last trip wrote
// RUN: loop_to_batch --force
// NEVER: batch_loop
// DECLINES: previous trip
func.func @main(%arg0: tensor<8xf32>) -> (tensor<8xf32>) {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_0 = %arg0) : tensor<i32>, tensor<8xf32>
  cond {
    %c_1 = stablehlo.constant dense<7> : tensor<i32>
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %c_1 = stablehlo.constant dense<1> : tensor<i32>
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %c_2 = stablehlo.constant dense<1> : tensor<i32>
    %2 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    %3 = func.call @dynamic_index_in_dim(%iterArg_0, %iterArg) : (tensor<8xf32>, tensor<i32>) -> tensor<f32>
    %cst = stablehlo.constant dense<2.000000e+00> : tensor<f32>
    %4 = stablehlo.multiply %cst, %3 : tensor<f32>
    %5 = func.call @dynamic_update_index_in_dim(%iterArg_0, %4, %2) : (tensor<8xf32>, tensor<f32>, tensor<i32>) -> tensor<8xf32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<8xf32>
  }
  return %0#1 : tensor<8xf32>
}
func.func private @dynamic_index_in_dim(%arg0: tensor<8xf32>, %arg1: tensor<i32>) -> tensor<f32> {
  %0 = stablehlo.dynamic_slice %arg0, %arg1, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
  %1 = stablehlo.reshape %0 : (tensor<1xf32>) -> tensor<f32>
  return %1 : tensor<f32>
}
func.func private @dynamic_update_index_in_dim(%arg0: tensor<8xf32>, %arg1: tensor<f32>, %arg2: tensor<i32>) -> tensor<8xf32> {
  %0 = stablehlo.broadcast_in_dim %arg1, dims = [] : (tensor<f32>) -> tensor<1xf32>
  %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg2 : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

// Refused: two writes that overlap across trips
// RUN: loop_to_batch --force
// NEVER: batch_loop
// DECLINES: overlap
func.func @main(%arg0: tensor<8xf32>) -> tensor<8xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<7> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %cst = stablehlo.constant dense<1.000000e+00> : tensor<1xf32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %arg0) : tensor<i32>, tensor<8xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.dynamic_update_slice %iterArg_2, %2, %iterArg : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
    %4 = stablehlo.dynamic_update_slice %3, %cst, %1 : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<8xf32>
  }
  return %0#1 : tensor<8xf32>
}

// A write back
// RUN: while_noop
// FIRES: write_back
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK-NEXT: return %arg0 : tensor<8x2xf32>
func.func @main(%arg0: tensor<8x2xf32>) -> tensor<8x2xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %arg0) : tensor<i32>, tensor<8x2xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.compare LT, %iterArg, %c, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %3 = stablehlo.add %iterArg, %c_0 : tensor<i32>
    %4 = stablehlo.select %2, %3, %iterArg : tensor<i1>, tensor<i32>
    %5 = stablehlo.dynamic_slice %iterArg_2, %4, %c, sizes = [1, 2] : (tensor<8x2xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
    %6 = stablehlo.reshape %5 : (tensor<1x2xf32>) -> tensor<2xf32>
    %7 = stablehlo.reshape %4 : (tensor<i32>) -> tensor<1xi32>
    %8 = "stablehlo.scatter"(%iterArg_2, %7, %6) <{indices_are_sorted = true, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>, unique_indices = true}> ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      stablehlo.return %arg2 : tensor<f32>
    }) : (tensor<8x2xf32>, tensor<1xi32>, tensor<2xf32>) -> tensor<8x2xf32>
    stablehlo.return %1, %8 : tensor<i32>, tensor<8x2xf32>
  }
  return %0#1 : tensor<8x2xf32>
}

// -----

// Kept: a write one row on
// RUN: while_noop
// NEVER: write_back
func.func @main(%arg0: tensor<8xf32>) -> tensor<8xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<7> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %arg0) : tensor<i32>, tensor<8xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %iterArg_2, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.dynamic_update_slice %iterArg_2, %2, %1 : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
    stablehlo.return %1, %3 : tensor<i32>, tensor<8xf32>
  }
  return %0#1 : tensor<8xf32>
}

// -----

// A copy of what is there
// RUN: while_noop
// FIRES: unchanging_write
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK-NEXT: return %arg0 : tensor<8xf32>
func.func @main(%arg0: tensor<8xf32>) -> tensor<8xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %arg0, %iterArg_2 = %c, %iterArg_3 = %arg0) : tensor<8xf32>, tensor<i32>, tensor<8xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg_2, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg_2, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %iterArg, %iterArg_2, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.dynamic_update_slice %iterArg_3, %2, %iterArg_2 : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
    stablehlo.return %iterArg, %1, %3 : tensor<8xf32>, tensor<i32>, tensor<8xf32>
  }
  return %0#2 : tensor<8xf32>
}

// -----

// Kept: a copy from elsewhere
// RUN: while_noop
// NEVER: unchanging_write
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.dynamic_slice{{.*}}tensor<1xf32>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<8xf32>
func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<8xf32>) -> tensor<8xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %arg1, %iterArg_2 = %c, %iterArg_3 = %arg0) : tensor<8xf32>, tensor<i32>, tensor<8xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg_2, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg_2, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %iterArg, %iterArg_2, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.dynamic_update_slice %iterArg_3, %2, %iterArg_2 : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
    stablehlo.return %iterArg, %1, %3 : tensor<8xf32>, tensor<i32>, tensor<8xf32>
  }
  return %0#2 : tensor<8xf32>
}

// -----

// An overwritten write
// RUN: while_noop
// FIRES: overwritten_write
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<8xf32>
func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<2xf32>) -> tensor<8xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<7> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %cst = stablehlo.constant dense<1.000000e+00> : tensor<1xf32>
  %0:3 = stablehlo.while(%iterArg = %arg1, %iterArg_2 = %c, %iterArg_3 = %arg0) : tensor<2xf32>, tensor<i32>, tensor<8xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg_2, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg_2, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_update_slice %iterArg_3, %cst, %1 : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
    %3 = stablehlo.dynamic_update_slice %2, %iterArg, %iterArg_2 : (tensor<8xf32>, tensor<2xf32>, tensor<i32>) -> tensor<8xf32>
    stablehlo.return %iterArg, %1, %3 : tensor<2xf32>, tensor<i32>, tensor<8xf32>
  }
  return %0#2 : tensor<8xf32>
}

// -----

// Kept: overwritten in part
// RUN: while_noop
// NEVER: overwritten_write
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<8xf32>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<8xf32>
func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<2xf32>) -> tensor<8xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<7> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %cst = stablehlo.constant dense<1.000000e+00> : tensor<1xf32>
  %0:3 = stablehlo.while(%iterArg = %arg1, %iterArg_2 = %c, %iterArg_3 = %arg0) : tensor<2xf32>, tensor<i32>, tensor<8xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg_2, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg_2, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_update_slice %iterArg_3, %iterArg, %iterArg_2 : (tensor<8xf32>, tensor<2xf32>, tensor<i32>) -> tensor<8xf32>
    %3 = stablehlo.dynamic_update_slice %2, %cst, %iterArg_2 : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
    stablehlo.return %iterArg, %1, %3 : tensor<2xf32>, tensor<i32>, tensor<8xf32>
  }
  return %0#2 : tensor<8xf32>
}

// -----

// A read of what was just written
// RUN: while_noop
// FIRES: read_after_write
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.reshape{{.*}}tensor<1xf32>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<8xf32>
// CHECK: stablehlo.divide{{.*}}tensor<f32>
// CHECK: stablehlo.add{{.*}}tensor<f32>
func.func @main(%arg0: tensor<8xf32>) -> (tensor<8xf32>, tensor<f32>) {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %cst_2 = stablehlo.constant dense<2.000000e+00> : tensor<f32>
  %0:3 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg0, %iterArg_4 = %cst) : tensor<i32>, tensor<8xf32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.reshape %iterArg_4 : (tensor<f32>) -> tensor<1xf32>
    %3 = stablehlo.dynamic_update_slice %iterArg_3, %2, %iterArg : (tensor<8xf32>, tensor<1xf32>, tensor<i32>) -> tensor<8xf32>
    %4 = stablehlo.divide %iterArg_4, %cst_2 : tensor<f32>
    %5 = stablehlo.dynamic_slice %3, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %6 = stablehlo.reshape %5 : (tensor<1xf32>) -> tensor<f32>
    %7 = stablehlo.add %4, %6 : tensor<f32>
    stablehlo.return %1, %3, %7 : tensor<i32>, tensor<8xf32>, tensor<f32>
  }
  return %0#1, %0#2 : tensor<8xf32>, tensor<f32>
}

// -----

// Kept: the write may have been dropped
// RUN: while_noop
// NEVER: read_after_write
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.reshape{{.*}}tensor<1xi32>
// CHECK: stablehlo.scatter
// CHECK: stablehlo.divide{{.*}}tensor<f32>
// CHECK: stablehlo.dynamic_slice{{.*}}tensor<1xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<f32>
// CHECK: stablehlo.add{{.*}}tensor<f32>
func.func @main(%arg0: tensor<8xf32>) -> (tensor<8xf32>, tensor<f32>) {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
  %c_0 = stablehlo.constant dense<9> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<8> : tensor<i32>
  %cst_3 = stablehlo.constant dense<2.000000e+00> : tensor<f32>
  %0:3 = stablehlo.while(%iterArg = %c, %iterArg_4 = %arg0, %iterArg_5 = %cst) : tensor<i32>, tensor<8xf32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.compare LT, %iterArg, %c, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %3 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    %4 = stablehlo.select %2, %3, %iterArg : tensor<i1>, tensor<i32>
    %5 = stablehlo.reshape %4 : (tensor<i32>) -> tensor<1xi32>
    %6 = "stablehlo.scatter"(%iterArg_4, %5, %iterArg_5) <{indices_are_sorted = true, scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>, unique_indices = true}> ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      stablehlo.return %arg2 : tensor<f32>
    }) : (tensor<8xf32>, tensor<1xi32>, tensor<f32>) -> tensor<8xf32>
    %7 = stablehlo.divide %iterArg_5, %cst_3 : tensor<f32>
    %8 = stablehlo.dynamic_slice %6, %iterArg, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %9 = stablehlo.reshape %8 : (tensor<1xf32>) -> tensor<f32>
    %10 = stablehlo.add %7, %9 : tensor<f32>
    stablehlo.return %1, %6, %10 : tensor<i32>, tensor<8xf32>, tensor<f32>
  }
  return %0#1, %0#2 : tensor<8xf32>, tensor<f32>
}

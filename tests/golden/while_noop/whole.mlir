// No trips
// RUN: while_noop
// FIRES: short_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK-NEXT: return %arg0 : tensor<f32>
func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_1 = %arg0) : tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_0 : tensor<i32>
    %2 = stablehlo.sine %iterArg_1 : tensor<f32>
    stablehlo.return %1, %2 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// One trip
// RUN: while_noop
// FIRES: short_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.sine{{.*}}tensor<f32>
func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_1 = %arg0) : tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_0 : tensor<i32>
    %2 = stablehlo.sine %iterArg_1 : tensor<f32>
    stablehlo.return %1, %2 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// Kept: two trips
// RUN: while_noop
// NEVER: short_loop
func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<2> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %arg0) : tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.sine %iterArg_2 : tensor<f32>
    stablehlo.return %1, %2 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// Invariant work
// RUN: while_noop
// FIRES: hoist_invariant
// CHECK-LABEL: @main
// CHECK: stablehlo.exponential{{.*}}tensor<f32>
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<f32>
// CHECK: stablehlo.add{{.*}}tensor<f32>
func.func @main(%arg0: tensor<f32>, %arg1: tensor<f32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
  %0:3 = stablehlo.while(%iterArg = %arg1, %iterArg_2 = %c, %iterArg_3 = %arg0) : tensor<f32>, tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg_2, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg_2, %c_1 : tensor<i32>
    %2 = stablehlo.exponential %iterArg : tensor<f32>
    %3 = stablehlo.multiply %iterArg_3, %2 : tensor<f32>
    %4 = stablehlo.add %3, %cst : tensor<f32>
    stablehlo.return %iterArg, %1, %4 : tensor<f32>, tensor<i32>, tensor<f32>
  }
  return %0#2 : tensor<f32>
}

// -----

// Kept: unused, but not proved to end
// RUN: while_noop
// NEVER: unused_loop
// DECLINES: not proved to end
func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
  %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
  %cst_0 = stablehlo.constant dense<2.000000e+00> : tensor<f32>
  %0 = stablehlo.while(%iterArg = %arg0) : tensor<f32>
  cond {
    %1 = stablehlo.compare GT, %iterArg, %cst, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.divide %iterArg, %cst_0 : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }
  return %arg0 : tensor<f32>
}

// A captured value
// RUN: while_noop
// FIRES: unchanged_carry
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<f32>
// CHECK: stablehlo.sine{{.*}}tensor<f32>
func.func @main(%arg0: tensor<f32>, %arg1: tensor<f32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %arg1, %iterArg_2 = %c, %iterArg_3 = %arg0) : tensor<f32>, tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg_2, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg_2, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %iterArg_3, %iterArg : tensor<f32>
    %3 = stablehlo.sine %2 : tensor<f32>
    stablehlo.return %iterArg, %1, %3 : tensor<f32>, tensor<i32>, tensor<f32>
  }
  return %0#2 : tensor<f32>
}

// -----

// A dead cycle
// RUN: while_noop
// FIRES: dead_carry
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.sine{{.*}}tensor<f32>
func.func @main(%arg0: tensor<f32>, %arg1: tensor<f32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
  %cst_2 = stablehlo.constant dense<2.000000e+00> : tensor<f32>
  %0:4 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg0, %iterArg_4 = %arg1, %iterArg_5 = %arg1) : tensor<i32>, tensor<f32>, tensor<f32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.sine %iterArg_3 : tensor<f32>
    %3 = stablehlo.add %iterArg_5, %cst : tensor<f32>
    %4 = stablehlo.multiply %iterArg_4, %cst_2 : tensor<f32>
    stablehlo.return %1, %2, %3, %4 : tensor<i32>, tensor<f32>, tensor<f32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// Kept: an unused value feeds a used one
// RUN: while_noop
// NEVER: dead_carry
func.func @main(%arg0: tensor<f32>, %arg1: tensor<f32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %c, %iterArg_2 = %arg0, %iterArg_3 = %arg1) : tensor<i32>, tensor<f32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %iterArg_2, %iterArg_3 : tensor<f32>
    %3 = stablehlo.sine %iterArg_3 : tensor<f32>
    stablehlo.return %1, %2, %3 : tensor<i32>, tensor<f32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// Two equal values
// RUN: while_noop
// FIRES: duplicate_carry
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.sine{{.*}}tensor<f32>
func.func @main(%arg0: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %c, %iterArg_2 = %arg0, %iterArg_3 = %arg0) : tensor<i32>, tensor<f32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.sine %iterArg_2 : tensor<f32>
    %3 = stablehlo.sine %iterArg_3 : tensor<f32>
    stablehlo.return %1, %2, %3 : tensor<i32>, tensor<f32>, tensor<f32>
  }
  return %0#1, %0#2 : tensor<f32>, tensor<f32>
}

// -----

// Two equal values, each changed by several ops
// RUN: while_noop
// FIRES: duplicate_carry
// CHECK-LABEL: @main
// CHECK: stablehlo.sine
// CHECK-NOT: stablehlo.sine
func.func @main(%x: tensor<f32>, %y: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<8> : tensor<i32>
  %r:3 = stablehlo.while(%i = %zero, %a = %x, %b = %x) : tensor<i32>, tensor<f32>, tensor<f32>
  cond {
    %more = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %a1 = stablehlo.subtract %a, %y : tensor<f32>
    %b1 = stablehlo.subtract %b, %y : tensor<f32>
    %a2 = stablehlo.sine %a1 : tensor<f32>
    %b2 = stablehlo.sine %b1 : tensor<f32>
    stablehlo.return %next, %a2, %b2 : tensor<i32>, tensor<f32>, tensor<f32>
  }
  return %r#1, %r#2 : tensor<f32>, tensor<f32>
}

// -----

// Kept: the updates differ below their last op
// RUN: while_noop
// NEVER: duplicate_carry
func.func @main(%x: tensor<f32>, %y: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<8> : tensor<i32>
  %r:3 = stablehlo.while(%i = %zero, %a = %x, %b = %x) : tensor<i32>, tensor<f32>, tensor<f32>
  cond {
    %more = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %a1 = stablehlo.subtract %a, %y : tensor<f32>
    %b1 = stablehlo.subtract %y, %b : tensor<f32>
    %a2 = stablehlo.sine %a1 : tensor<f32>
    %b2 = stablehlo.sine %b1 : tensor<f32>
    stablehlo.return %next, %a2, %b2 : tensor<i32>, tensor<f32>, tensor<f32>
  }
  return %r#1, %r#2 : tensor<f32>, tensor<f32>
}

// -----

// Two counters, as JAX writes them
// RUN: while_noop
// FIRES: duplicate_carry
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<2> : tensor<i32>
  %c_0 = stablehlo.constant dense<0> : tensor<i32>
  %c_1 = stablehlo.constant dense<6> : tensor<i32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %c_3 = stablehlo.constant dense<3> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %c_0, %iterArg_4 = %c, %iterArg_5 = %arg0) : tensor<i32>, tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg_4, %c_2 : tensor<i32>
    %2 = stablehlo.multiply %c_3, %iterArg_5 : tensor<i32>
    %3 = stablehlo.add %2, %iterArg_4 : tensor<i32>
    %4 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    stablehlo.return %4, %1, %3 : tensor<i32>, tensor<i32>, tensor<i32>
  }
  return %0#2 : tensor<i32>
}

// -----

// Kept: different starts
// RUN: while_noop
// NEVER: duplicate_carry
func.func @main(%arg0: tensor<f32>, %arg1: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %c, %iterArg_2 = %arg0, %iterArg_3 = %arg1) : tensor<i32>, tensor<f32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.sine %iterArg_2 : tensor<f32>
    %3 = stablehlo.sine %iterArg_3 : tensor<f32>
    stablehlo.return %1, %2, %3 : tensor<i32>, tensor<f32>, tensor<f32>
  }
  return %0#1, %0#2 : tensor<f32>, tensor<f32>
}

// -----

// A sum of invariants, up to a limit that may be negative
// RUN: while_noop
// FIRES: closed_form
// FIRES: unused_loop
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.convert{{.*}}tensor<ui32>
// CHECK: stablehlo.select{{.*}}tensor<ui32>
// CHECK: stablehlo.convert{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.select{{.*}}tensor<i32>
func.func @main(%arg0: tensor<i32>, %arg1: tensor<i32>, %arg2: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<1> : tensor<i32>
  %0:4 = stablehlo.while(%iterArg = %arg2, %iterArg_1 = %arg1, %iterArg_2 = %c, %iterArg_3 = %arg0) : tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg_2, %iterArg, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg_2, %c_0 : tensor<i32>
    %2 = stablehlo.add %iterArg_3, %iterArg_1 : tensor<i32>
    stablehlo.return %iterArg, %iterArg_1, %1, %2 : tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>
  }
  return %0#3 : tensor<i32>
}

// -----

// The last value
// RUN: while_noop
// FIRES: closed_form
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.slice{{.*}}tensor<1xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<f32>
func.func @main(%arg0: tensor<8xf32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %arg0, %iterArg_2 = %c, %iterArg_3 = %cst) : tensor<8xf32>, tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg_2, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg_2, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %iterArg, %iterArg_2, sizes = [1] : (tensor<8xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    stablehlo.return %iterArg, %1, %3 : tensor<8xf32>, tensor<i32>, tensor<f32>
  }
  return %0#2 : tensor<f32>
}

// -----

// An idempotent write
// RUN: while_noop
// FIRES: closed_form
// CHECK-LABEL: @main
// GONE: stablehlo.while
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<4xf32>
func.func @main(%arg0: tensor<4xf32>, %arg1: tensor<2xf32>) -> tensor<4xf32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %arg1, %iterArg_2 = %c, %iterArg_3 = %arg0) : tensor<2xf32>, tensor<i32>, tensor<4xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg_2, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg_2, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_update_slice %iterArg_3, %iterArg, %c_1 : (tensor<4xf32>, tensor<2xf32>, tensor<i32>) -> tensor<4xf32>
    stablehlo.return %iterArg, %1, %2 : tensor<2xf32>, tensor<i32>, tensor<4xf32>
  }
  return %0#2 : tensor<4xf32>
}

// -----

// Kept: a float sum under --strict-fp
// RUN: while_noop --strict-fp
// NEVER: closed_form
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<f32>
func.func @main(%arg0: tensor<f32>, %arg1: tensor<f32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %arg1, %iterArg_2 = %c, %iterArg_3 = %arg0) : tensor<f32>, tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg_2, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg_2, %c_1 : tensor<i32>
    %2 = stablehlo.add %iterArg_3, %iterArg : tensor<f32>
    stablehlo.return %iterArg, %1, %2 : tensor<f32>, tensor<i32>, tensor<f32>
  }
  return %0#2 : tensor<f32>
}

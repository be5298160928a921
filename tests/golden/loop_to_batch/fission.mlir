// The input projection leaves a recurrence
// RUN: loop_to_batch --force
// FIRES: hoist_independent
// CHECK-LABEL: @main
// CHECK: stablehlo.dot_general{{.*}}tensor<5x2xf32>
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.dynamic_slice{{.*}}tensor<1x2xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<2xf32>
// CHECK: stablehlo.add{{.*}}tensor<2xf32>
// CHECK: stablehlo.tanh{{.*}}tensor<2xf32>
func.func @main(%arg0: tensor<5x3xf32>, %arg1: tensor<3x2xf32>) -> tensor<2xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<2xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<5> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<2xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, %c, sizes = [1, 3] : (tensor<5x3xf32>, tensor<i32>, tensor<i32>) -> tensor<1x3xf32>
    %3 = stablehlo.reshape %2 : (tensor<1x3xf32>) -> tensor<3xf32>
    %4 = stablehlo.dot_general %3, %arg1, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<3xf32>, tensor<3x2xf32>) -> tensor<2xf32>
    %5 = stablehlo.add %iterArg_2, %4 : tensor<2xf32>
    %6 = stablehlo.tanh %5 : tensor<2xf32>
    stablehlo.return %1, %6 : tensor<i32>, tensor<2xf32>
  }
  return %0#1 : tensor<2xf32>
}

// -----

// The readout follows a recurrence
// RUN: loop_to_batch --force
// FIRES: sink_dependent
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.dynamic_slice{{.*}}tensor<1x3xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<3xf32>
// CHECK: stablehlo.add{{.*}}tensor<3xf32>
// CHECK: stablehlo.tanh{{.*}}tensor<3xf32>
// CHECK: stablehlo.reshape{{.*}}tensor<1x3xf32>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<5x3xf32>
// CHECK: stablehlo.dot_general{{.*}}tensor<5x2xf32>
func.func @main(%arg0: tensor<5x3xf32>, %arg1: tensor<3x2xf32>) -> tensor<5x2xf32> {
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<3xf32>
  %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<5x2xf32>
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_1 = stablehlo.constant dense<5> : tensor<i32>
  %c_2 = stablehlo.constant dense<1> : tensor<i32>
  %0:3 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst, %iterArg_4 = %cst_0) : tensor<i32>, tensor<3xf32>, tensor<5x2xf32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.dynamic_slice %arg0, %iterArg, %c, sizes = [1, 3] : (tensor<5x3xf32>, tensor<i32>, tensor<i32>) -> tensor<1x3xf32>
    %2 = stablehlo.reshape %1 : (tensor<1x3xf32>) -> tensor<3xf32>
    %3 = stablehlo.add %iterArg_3, %2 : tensor<3xf32>
    %4 = stablehlo.tanh %3 : tensor<3xf32>
    %5 = stablehlo.dot_general %4, %arg1, contracting_dims = [0] x [0], precision = [DEFAULT, DEFAULT] : (tensor<3xf32>, tensor<3x2xf32>) -> tensor<2xf32>
    %6 = stablehlo.reshape %5 : (tensor<2xf32>) -> tensor<1x2xf32>
    %7 = stablehlo.dynamic_update_slice %iterArg_4, %6, %iterArg, %c : (tensor<5x2xf32>, tensor<1x2xf32>, tensor<i32>, tensor<i32>) -> tensor<5x2xf32>
    %8 = stablehlo.add %iterArg, %c_2 : tensor<i32>
    stablehlo.return %8, %4, %7 : tensor<i32>, tensor<3xf32>, tensor<5x2xf32>
  }
  return %0#2 : tensor<5x2xf32>
}

// -----

// Refused: all depends on the recurrence
// RUN: loop_to_batch --force
// NEVER: hoist_independent
// NEVER: sink_dependent
// DECLINES: depends on the recurrence
func.func @main(%arg0: tensor<5xf32>) -> tensor<f32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_0 = stablehlo.constant dense<5> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_2 = %cst) : tensor<i32>, tensor<f32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.dynamic_slice %arg0, %iterArg, sizes = [1] : (tensor<5xf32>, tensor<i32>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    %4 = stablehlo.add %iterArg_2, %3 : tensor<f32>
    %5 = stablehlo.tanh %4 : tensor<f32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// -----

// The loop records the state, and not its transpose as well
// RUN: loop_to_batch --force
// FIRES: sink_dependent
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK-NOT: tensor<5x3x2xf32>
// CHECK: stablehlo.dynamic_update_slice{{.*}}tensor<5x2x3xf32>
// CHECK-NOT: stablehlo.dynamic_update_slice
// CHECK: stablehlo.return
func.func @main(%start: tensor<2x3xf32>, %w: tensor<3x3xf32>) -> (tensor<2x3xf32>, tensor<3x2xf32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %five = stablehlo.constant dense<5> : tensor<i32>
  %empty = stablehlo.constant dense<0.0> : tensor<2x3xf32>
  %turned_empty = stablehlo.constant dense<0.0> : tensor<3x2xf32>
  %r:4 = stablehlo.while(%i = %zero, %h = %start, %a = %empty, %b = %turned_empty) : tensor<i32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<3x2xf32>
  cond {
    %goes = stablehlo.compare LT, %i, %five : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %goes : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %t = stablehlo.tanh %h : tensor<2x3xf32>
    %turned = stablehlo.transpose %t, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %new = stablehlo.dot_general %turned, %w, contracting_dims = [0] x [0] : (tensor<3x2xf32>, tensor<3x3xf32>) -> tensor<2x3xf32>
    %sine = stablehlo.sine %t : tensor<2x3xf32>
    %cosine = stablehlo.cosine %turned : tensor<3x2xf32>
    %a2 = stablehlo.add %a, %sine : tensor<2x3xf32>
    %b2 = stablehlo.add %b, %cosine : tensor<3x2xf32>
    stablehlo.return %next, %new, %a2, %b2 : tensor<i32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<3x2xf32>
  }
  return %r#2, %r#3 : tensor<2x3xf32>, tensor<3x2xf32>
}

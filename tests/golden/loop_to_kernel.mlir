// A recurrence
// RUN: loop_to_kernel --force
// FIRES: outline_loop
// CHECK-LABEL: @main
// CHECK: call @kernel{{.*}}xla_cpu_small_call
// CHECK: func.func private @kernel
// CHECK: stablehlo.while
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<20> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %h = %x) : tensor<i32>, tensor<4xf32>
  cond {
    %more = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %t = stablehlo.tanh %h : tensor<4xf32>
    stablehlo.return %next, %t : tensor<i32>, tensor<4xf32>
  }
  return %r#1 : tensor<4xf32>
}

// -----

// A loop that is to be kept
// RUN: loop_to_kernel --force
// NEVER: outline_loop
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<20> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %h = %x) : tensor<i32>, tensor<4xf32> attributes {hloeval.keep}
  cond {
    %more = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %t = stablehlo.tanh %h : tensor<4xf32>
    stablehlo.return %next, %t : tensor<i32>, tensor<4xf32>
  }
  return %r#1 : tensor<4xf32>
}

// -----

// A matrix product and a scatter, which a kernel holds only in other forms
// RUN: loop_to_kernel --force
// FIRES: outline_loop
// GONE: stablehlo.dot_general
// GONE: stablehlo.scatter
// CHECK-LABEL: @main
// CHECK: func.func private @kernel
// CHECK: stablehlo.reduce
// CHECK: stablehlo.dynamic_update_slice
func.func @main(%x: tensor<2x8xi32>, %w: tensor<8x8xi32>, %at: tensor<2x1xi32>) -> tensor<2x8xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<3> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %h = %x) : tensor<i32>, tensor<2x8xi32>
  cond {
    %more = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %p = stablehlo.dot_general %h, %w, contracting_dims = [1] x [0] : (tensor<2x8xi32>, tensor<8x8xi32>) -> tensor<2x8xi32>
    %s = "stablehlo.scatter"(%p, %at, %h) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%a: tensor<i32>, %b: tensor<i32>):
      %sum = stablehlo.add %a, %b : tensor<i32>
      stablehlo.return %sum : tensor<i32>
    }) : (tensor<2x8xi32>, tensor<2x1xi32>, tensor<2x8xi32>) -> tensor<2x8xi32>
    stablehlo.return %next, %s : tensor<i32>, tensor<2x8xi32>
  }
  return %r#1 : tensor<2x8xi32>
}

// A case, whose last branch also takes every index out of range
// RUN: if_to_select --force
// FIRES: flatten_branch
// GONE: stablehlo.case
// CHECK-LABEL: @main
// CHECK-COUNT-2: stablehlo.select
func.func @main(%k: tensor<i32>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %r = "stablehlo.case"(%k) ({
    stablehlo.return %x : tensor<4xf32>
  }, {
    %t = stablehlo.tanh %x : tensor<4xf32>
    stablehlo.return %t : tensor<4xf32>
  }, {
    %l = stablehlo.log %x : tensor<4xf32>
    stablehlo.return %l : tensor<4xf32>
  }) : (tensor<i32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// Work that the branch may be there to spare
// RUN: if_to_select
// DECLINES: no rewrite is expected to be faster
func.func @main(%p: tensor<i1>, %x: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %r = "stablehlo.if"(%p) ({
    %d = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>
    stablehlo.return %d : tensor<64x64xf32>
  }, {
    stablehlo.return %x : tensor<64x64xf32>
  }) : (tensor<i1>) -> tensor<64x64xf32>
  return %r : tensor<64x64xf32>
}

// -----

// A guard is all that makes this loop end
// RUN: if_to_select --force
// DECLINES: no small bound on its work
func.func @main(%n: tensor<i64>) -> tensor<i64> {
  %zero = stablehlo.constant dense<0> : tensor<i64>
  %two = stablehlo.constant dense<2> : tensor<i64>
  %p = stablehlo.compare EQ, %n, %two : (tensor<i64>, tensor<i64>) -> tensor<i1>
  %r = "stablehlo.if"(%p) ({
    %last = stablehlo.while(%i = %zero) : tensor<i64>
    cond {
      %more = stablehlo.compare NE, %i, %n : (tensor<i64>, tensor<i64>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %next = stablehlo.add %i, %two : tensor<i64>
      stablehlo.return %next : tensor<i64>
    }
    stablehlo.return %last : tensor<i64>
  }, {
    stablehlo.return %zero : tensor<i64>
  }) : (tensor<i1>) -> tensor<i64>
  return %r : tensor<i64>
}

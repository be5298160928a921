// A remainder
// RUN: while_noop
// FIRES: noop_remainder
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_3 : tensor<i32>
    %3 = stablehlo.remainder %iterArg, %c_0 : tensor<i32>
    %4 = stablehlo.add %2, %3 : tensor<i32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// Kept: the last trip wraps
// RUN: while_noop
// NEVER: noop_remainder
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %c_3 = stablehlo.constant dense<7> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_4 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_4 : tensor<i32>
    %3 = stablehlo.remainder %iterArg, %c_3 : tensor<i32>
    %4 = stablehlo.add %2, %3 : tensor<i32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// A remainder by the limit
// RUN: while_noop
// FIRES: noop_remainder
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<i32>, %arg1: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<1> : tensor<i32>
  %c_1 = stablehlo.constant dense<3> : tensor<i32>
  %0:4 = stablehlo.while(%iterArg = %arg1, %iterArg_2 = %arg1, %iterArg_3 = %c, %iterArg_4 = %arg0) : tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg_3, %iterArg, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg_3, %c_0 : tensor<i32>
    %2 = stablehlo.multiply %c_1, %iterArg_4 : tensor<i32>
    %3 = stablehlo.remainder %iterArg_3, %iterArg_2 : tensor<i32>
    %4 = stablehlo.add %2, %3 : tensor<i32>
    stablehlo.return %iterArg, %iterArg_2, %1, %4 : tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>
  }
  return %0#3 : tensor<i32>
}

// -----

// An abs
// RUN: while_noop
// FIRES: noop_abs
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_3 : tensor<i32>
    %3 = stablehlo.abs %iterArg : tensor<i32>
    %4 = stablehlo.add %2, %3 : tensor<i32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// Kept: the first trip is negative
// RUN: while_noop
// NEVER: noop_abs
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<-1> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_3 : tensor<i32>
    %3 = stablehlo.abs %iterArg : tensor<i32>
    %4 = stablehlo.add %2, %3 : tensor<i32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// A clamp
// RUN: while_noop
// FIRES: noop_clamp
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %c_3 = stablehlo.constant dense<7> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_4 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_4 : tensor<i32>
    %3 = stablehlo.clamp %c, %iterArg, %c_3 : tensor<i32>
    %4 = stablehlo.add %2, %3 : tensor<i32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// Kept: a tight clamp
// RUN: while_noop
// NEVER: noop_clamp
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %c_3 = stablehlo.constant dense<7> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_4 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_4 : tensor<i32>
    %3 = stablehlo.clamp %c_1, %iterArg, %c_3 : tensor<i32>
    %4 = stablehlo.add %2, %3 : tensor<i32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// A minimum and a maximum
// RUN: while_noop
// FIRES: noop_min_max
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %c_3 = stablehlo.constant dense<7> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_4 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_4 : tensor<i32>
    %3 = stablehlo.minimum %iterArg, %c_3 : tensor<i32>
    %4 = stablehlo.maximum %3, %c : tensor<i32>
    %5 = stablehlo.add %2, %4 : tensor<i32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// Kept: a square reaches 0 in the middle
// RUN: while_noop
// NEVER: noop_min_max
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<-5> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_3 : tensor<i32>
    %3 = stablehlo.multiply %iterArg, %iterArg : tensor<i32>
    %4 = stablehlo.maximum %3, %c_1 : tensor<i32>
    %5 = stablehlo.add %2, %4 : tensor<i32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// A mask
// RUN: while_noop
// FIRES: noop_mask
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %c_3 = stablehlo.constant dense<7> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_4 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_4 : tensor<i32>
    %3 = stablehlo.and %iterArg, %c_3 : tensor<i32>
    %4 = stablehlo.add %2, %3 : tensor<i32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// Kept: a narrow mask
// RUN: while_noop
// NEVER: noop_mask
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_3 : tensor<i32>
    %3 = stablehlo.and %iterArg, %c_2 : tensor<i32>
    %4 = stablehlo.add %2, %3 : tensor<i32>
    stablehlo.return %1, %4 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// A round trip through i8
// RUN: while_noop
// FIRES: noop_convert
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_3 : tensor<i32>
    %3 = stablehlo.convert %iterArg : (tensor<i32>) -> tensor<i8>
    %4 = stablehlo.convert %3 : (tensor<i8>) -> tensor<i32>
    %5 = stablehlo.add %2, %4 : tensor<i32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// Kept: 128 does not fit
// RUN: while_noop
// NEVER: noop_convert
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<129> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_3 : tensor<i32>
    %3 = stablehlo.convert %iterArg : (tensor<i32>) -> tensor<i8>
    %4 = stablehlo.convert %3 : (tensor<i8>) -> tensor<i32>
    %5 = stablehlo.add %2, %4 : tensor<i32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// Comparisons in all six directions
// RUN: while_noop
// FIRES: decided_value
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %c_3 = stablehlo.constant dense<7> : tensor<i32>
  %c_4 = stablehlo.constant dense<false> : tensor<i1>
  %c_5 = stablehlo.constant dense<-1> : tensor<i32>
  %c_6 = stablehlo.constant dense<9> : tensor<i32>
  %c_7 = stablehlo.constant dense<2> : tensor<i32>
  %c_8 = stablehlo.constant dense<5> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_9 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_9 : tensor<i32>
    %3 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %4 = stablehlo.compare LE, %iterArg, %c_3, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %5 = stablehlo.compare NE, %3, %c_4, UNSIGNED : (tensor<i1>, tensor<i1>) -> tensor<i1>
    %6 = stablehlo.compare NE, %4, %c_4, UNSIGNED : (tensor<i1>, tensor<i1>) -> tensor<i1>
    %7 = stablehlo.and %5, %6 : tensor<i1>
    %8 = stablehlo.compare GT, %iterArg, %c_5, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %9 = stablehlo.compare NE, %8, %c_4, UNSIGNED : (tensor<i1>, tensor<i1>) -> tensor<i1>
    %10 = stablehlo.and %7, %9 : tensor<i1>
    %11 = stablehlo.compare GE, %iterArg, %c, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %12 = stablehlo.compare NE, %11, %c_4, UNSIGNED : (tensor<i1>, tensor<i1>) -> tensor<i1>
    %13 = stablehlo.and %10, %12 : tensor<i1>
    %14 = stablehlo.compare NE, %iterArg, %c_6, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %15 = stablehlo.compare NE, %14, %c_4, UNSIGNED : (tensor<i1>, tensor<i1>) -> tensor<i1>
    %16 = stablehlo.and %13, %15 : tensor<i1>
    %17 = stablehlo.multiply %c_7, %iterArg : tensor<i32>
    %18 = stablehlo.compare EQ, %17, %c_8, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %19 = stablehlo.not %18 : tensor<i1>
    %20 = stablehlo.compare NE, %19, %c_4, UNSIGNED : (tensor<i1>, tensor<i1>) -> tensor<i1>
    %21 = stablehlo.and %16, %20 : tensor<i1>
    %22 = stablehlo.convert %21 : (tensor<i1>) -> tensor<i32>
    %23 = stablehlo.add %2, %22 : tensor<i32>
    stablehlo.return %1, %23 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// Kept: a product that overflows
// RUN: while_noop
// NEVER: decided_value
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<9> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %c_3 = stablehlo.constant dense<268435456> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_4 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_4 : tensor<i32>
    %3 = stablehlo.multiply %iterArg, %c_3 : tensor<i32>
    %4 = stablehlo.compare GE, %3, %c, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %5 = stablehlo.convert %4 : (tensor<i1>) -> tensor<i32>
    %6 = stablehlo.add %2, %5 : tensor<i32>
    stablehlo.return %1, %6 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// A select whose arms agree where it matters
// RUN: while_noop
// FIRES: noop_select
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_3 : tensor<i32>
    %3 = stablehlo.compare EQ, %iterArg, %c_2, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %4 = stablehlo.select %3, %c_2, %iterArg : tensor<i1>, tensor<i32>
    %5 = stablehlo.add %2, %4 : tensor<i32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// Kept: a select that matters
// RUN: while_noop
// NEVER: noop_select
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %c_3 = stablehlo.constant dense<4> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_4 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_4 : tensor<i32>
    %3 = stablehlo.compare EQ, %iterArg, %c_2, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %4 = stablehlo.select %3, %c_3, %iterArg : tensor<i1>, tensor<i32>
    %5 = stablehlo.add %2, %4 : tensor<i32>
    stablehlo.return %1, %5 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// A branch
// RUN: while_noop
// FIRES: decided_branch
// CHECK-LABEL: @main
// CHECK: stablehlo.while
// CHECK: stablehlo.compare{{.*}}tensor<i1>
// CHECK: stablehlo.add{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.multiply{{.*}}tensor<i32>
// CHECK: stablehlo.add{{.*}}tensor<i32>
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_3 : tensor<i32>
    %3 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %4 = stablehlo.convert %3 : (tensor<i1>) -> tensor<i32>
    %5 = "stablehlo.case"(%4) ({
      %7 = stablehlo.negate %iterArg : tensor<i32>
      stablehlo.return %7 : tensor<i32>
    }, {
      %7 = stablehlo.multiply %iterArg, %iterArg : tensor<i32>
      stablehlo.return %7 : tensor<i32>
    }) : (tensor<i32>) -> tensor<i32>
    %6 = stablehlo.add %2, %5 : tensor<i32>
    stablehlo.return %1, %6 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

// -----

// Kept: the last trip goes the other way
// RUN: while_noop
// NEVER: decided_branch
func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.constant dense<0> : tensor<i32>
  %c_0 = stablehlo.constant dense<8> : tensor<i32>
  %c_1 = stablehlo.constant dense<1> : tensor<i32>
  %c_2 = stablehlo.constant dense<3> : tensor<i32>
  %c_3 = stablehlo.constant dense<7> : tensor<i32>
  %0:2 = stablehlo.while(%iterArg = %c, %iterArg_4 = %arg0) : tensor<i32>, tensor<i32>
  cond {
    %1 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %1 = stablehlo.add %iterArg, %c_1 : tensor<i32>
    %2 = stablehlo.multiply %c_2, %iterArg_4 : tensor<i32>
    %3 = stablehlo.compare LT, %iterArg, %c_3, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %4 = stablehlo.convert %3 : (tensor<i1>) -> tensor<i32>
    %5 = "stablehlo.case"(%4) ({
      %7 = stablehlo.negate %iterArg : tensor<i32>
      stablehlo.return %7 : tensor<i32>
    }, {
      %7 = stablehlo.multiply %iterArg, %iterArg : tensor<i32>
      stablehlo.return %7 : tensor<i32>
    }) : (tensor<i32>) -> tensor<i32>
    %6 = stablehlo.add %2, %5 : tensor<i32>
    stablehlo.return %1, %6 : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}

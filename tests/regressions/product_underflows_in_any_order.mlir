// The checker blamed a regrouped product for an underflow, on inputs that the loop underflows on too.
// FIRES: batch_loop
module {
  func.func @main(%arg0: tensor<4x3x13x6xf32>, %arg1: tensor<7x2x3x2x2xf32>) -> tensor<7x6x2x3x2x2xf32> {
    %c = stablehlo.constant dense<0> : tensor<i64>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %c_0 = stablehlo.constant dense<12> : tensor<i64>
    %c_1 = stablehlo.constant dense<1> : tensor<i64>
    %c_2 = stablehlo.constant dense<0> : tensor<i32>
    %c_3 = stablehlo.constant dense<6> : tensor<i32>
    %c_4 = stablehlo.constant dense<1> : tensor<i32>
    %c_5 = stablehlo.constant dense<0> : tensor<ui16>
    %cst_6 = stablehlo.constant dense<4.000000e+00> : tensor<2x3x2x2xf32>
    %c_7 = stablehlo.constant dense<2> : tensor<i64>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<7x6x2x3x2x2xf32>
    %1:2 = stablehlo.while(%iterArg = %c, %iterArg_8 = %0) : tensor<i64>, tensor<7x6x2x3x2x2xf32>
    cond {
      %2 = stablehlo.compare LT, %iterArg, %c_0, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
      stablehlo.return %2 : tensor<i1>
    } do {
      %2 = stablehlo.add %iterArg, %c_1 : tensor<i64>
      %3:2 = stablehlo.while(%iterArg_9 = %arg1, %iterArg_10 = %c_2) : tensor<7x2x3x2x2xf32>, tensor<i32>
      cond {
        %7 = stablehlo.compare LT, %iterArg_10, %c_3 : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %7 : tensor<i1>
      } do {
        %7 = stablehlo.add %iterArg_10, %c_4 : tensor<i32>
        %8 = stablehlo.convert %iterArg_10 : (tensor<i32>) -> tensor<i64>
        %9 = stablehlo.dynamic_slice %arg0, %c, %c, %iterArg, %8, sizes = [4, 3, 2, 1] : (tensor<4x3x13x6xf32>, tensor<i64>, tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<4x3x2x1xf32>
        %10 = stablehlo.reshape %9 : (tensor<4x3x2x1xf32>) -> tensor<4x3x2xf32>
        %11 = stablehlo.dynamic_slice %10, %c_5, %c_5, %c_5, sizes = [2, 3, 2] : (tensor<4x3x2xf32>, tensor<ui16>, tensor<ui16>, tensor<ui16>) -> tensor<2x3x2xf32>
        %12 = stablehlo.tanh %11 : tensor<2x3x2xf32>
        %13 = stablehlo.broadcast_in_dim %12, dims = [0, 1, 2] : (tensor<2x3x2xf32>) -> tensor<2x3x2x2xf32>
        %14 = stablehlo.iota dim = 2 : tensor<2x3x2x2xi32>
        %15 = stablehlo.iota dim = 3 : tensor<2x3x2x2xi32>
        %16 = stablehlo.compare EQ, %14, %15 : (tensor<2x3x2x2xi32>, tensor<2x3x2x2xi32>) -> tensor<2x3x2x2xi1>
        %17 = stablehlo.add %13, %cst_6 : tensor<2x3x2x2xf32>
        %18 = stablehlo.select %16, %17, %13 : tensor<2x3x2x2xi1>, tensor<2x3x2x2xf32>
        %19 = stablehlo.cholesky %18 : tensor<2x3x2x2xf32>
        %20 = stablehlo.broadcast_in_dim %c_3, dims = [] : (tensor<i32>) -> tensor<1xi32>
        %21 = "stablehlo.scatter"(%iterArg_9, %20, %19) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0, 1, 2, 3], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>}> ({
        ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
          %22 = stablehlo.multiply %arg2, %arg3 : tensor<f32>
          stablehlo.return %22 : tensor<f32>
        }) : (tensor<7x2x3x2x2xf32>, tensor<1xi32>, tensor<2x3x2x2xf32>) -> tensor<7x2x3x2x2xf32>
        stablehlo.return %21, %7 : tensor<7x2x3x2x2xf32>, tensor<i32>
      }
      %4 = stablehlo.divide %iterArg, %c_7 : tensor<i64>
      %5 = stablehlo.reshape %3#0 : (tensor<7x2x3x2x2xf32>) -> tensor<7x1x2x3x2x2xf32>
      %6 = stablehlo.dynamic_update_slice %iterArg_8, %5, %c, %4, %c, %c, %c, %c : (tensor<7x6x2x3x2x2xf32>, tensor<7x1x2x3x2x2xf32>, tensor<i64>, tensor<i64>, tensor<i64>, tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<7x6x2x3x2x2xf32>
      stablehlo.return %2, %6 : tensor<i64>, tensor<7x6x2x3x2x2xf32>
    }
    return %1#1 : tensor<7x6x2x3x2x2xf32>
  }
}

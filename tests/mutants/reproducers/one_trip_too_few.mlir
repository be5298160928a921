module {
  func.func @main(%arg0: tensor<3x9x2xbf16>, %arg1: tensor<9x3xbf16>, %arg2: tensor<7x7xbf16>) -> tensor<7x7xbf16> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<3> : tensor<i32>
    %c_1 = stablehlo.constant dense<1> : tensor<i32>
    %c_2 = stablehlo.constant dense<2> : tensor<i32>
    %c_3 = stablehlo.constant dense<13> : tensor<i32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<bf16>
    %0 = stablehlo.add %c, %c_1 : tensor<i32>
    %1 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<bf16>) -> tensor<4x5xbf16>
    %2:2 = stablehlo.while(%iterArg = %c_1, %iterArg_4 = %1) : tensor<i32>, tensor<4x5xbf16>
    cond {
      %4 = stablehlo.add %iterArg, %c_2 : tensor<i32>
      %5 = stablehlo.compare NE, %4, %c_3 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %5 : tensor<i1>
    } do {
      %4 = stablehlo.add %iterArg, %c_2 : tensor<i32>
      %5 = stablehlo.dynamic_slice %arg0, %c, %iterArg, %c, sizes = [1, 1, 2] : (tensor<3x9x2xbf16>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x1x2xbf16>
      %6 = stablehlo.reshape %5 : (tensor<1x1x2xbf16>) -> tensor<2xbf16>
      %7 = stablehlo.remainder %iterArg, %c_0 : tensor<i32>
      %8 = stablehlo.multiply %7, %c_0 : tensor<i32>
      %9 = stablehlo.dynamic_slice %arg1, %8, %c, sizes = [2, 3] : (tensor<9x3xbf16>, tensor<i32>, tensor<i32>) -> tensor<2x3xbf16>
      %10 = stablehlo.dot %6, %9 : (tensor<2xbf16>, tensor<2x3xbf16>) -> tensor<3xbf16>
      %11 = stablehlo.dynamic_slice %iterArg_4, %0, %c_1, sizes = [1, 3] : (tensor<4x5xbf16>, tensor<i32>, tensor<i32>) -> tensor<1x3xbf16>
      %12 = stablehlo.reshape %11 : (tensor<1x3xbf16>) -> tensor<3xbf16>
      %13 = stablehlo.add %10, %12 : tensor<3xbf16>
      %14 = stablehlo.reshape %13 : (tensor<3xbf16>) -> tensor<1x3xbf16>
      %15 = stablehlo.dynamic_update_slice %iterArg_4, %14, %c, %c_1 : (tensor<4x5xbf16>, tensor<1x3xbf16>, tensor<i32>, tensor<i32>) -> tensor<4x5xbf16>
      stablehlo.return %4, %15 : tensor<i32>, tensor<4x5xbf16>
    }
    %3 = stablehlo.dynamic_update_slice %arg2, %2#1, %c, %c_1 : (tensor<7x7xbf16>, tensor<4x5xbf16>, tensor<i32>, tensor<i32>) -> tensor<7x7xbf16>
    return %3 : tensor<7x7xbf16>
  }
}

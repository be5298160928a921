// What stays in the loop reads a running maximum that fission moved out.
// DECLINES: it depends on the previous trip
module {
  func.func @main(%arg0: tensor<1x1xf32>, %arg1: tensor<ui32>, %arg2: tensor<1xf32>, %arg3: tensor<1x1x1xi32>, %arg4: tensor<i32>, %arg5: tensor<1x1xf32>, %arg6: tensor<i32>) -> tensor<1x1x1xi32> {
    %c = stablehlo.constant dense<8> : tensor<i64>
    %c_0 = stablehlo.constant dense<1> : tensor<i32>
    %c_1 = stablehlo.constant dense<[5, 7, 10, 11, 3, 6, 2, 1, 0, 9, 4, 8]> : tensor<12xi32>
    %c_2 = stablehlo.constant dense<-2> : tensor<i32>
    %c_3 = stablehlo.constant dense<1> : tensor<i64>
    %cst = stablehlo.constant dense<2.000000e+00> : tensor<f32>
    %c_4 = stablehlo.constant dense<1> : tensor<ui32>
    %0:5 = stablehlo.while(%iterArg = %arg2, %iterArg_5 = %arg3, %iterArg_6 = %cst, %iterArg_7 = %c_3, %iterArg_8 = %arg4) : tensor<1xf32>, tensor<1x1x1xi32>, tensor<f32>, tensor<i64>, tensor<i32>
    cond {
      %1 = stablehlo.compare LT, %iterArg_7, %c, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.add %c_3, %iterArg_7 : tensor<i64>
      %2 = stablehlo.add %iterArg_8, %c_0 : tensor<i32>
      %3 = stablehlo.subtract %iterArg_8, %c_0 : tensor<i32>
      %4 = stablehlo.abs %3 : tensor<i32>
      %5 = stablehlo.divide %arg1, %c_4 : tensor<ui32>
      %6 = stablehlo.convert %4 : (tensor<i32>) -> tensor<ui32>
      %7 = stablehlo.dynamic_slice %arg5, %5, %6, sizes = [1, 1] : (tensor<1x1xf32>, tensor<ui32>, tensor<ui32>) -> tensor<1x1xf32>
      %8 = stablehlo.reshape %7 : (tensor<1x1xf32>) -> tensor<f32>
      %9 = stablehlo.dynamic_slice %c_1, %3, sizes = [1] : (tensor<12xi32>, tensor<i32>) -> tensor<1xi32>
      %10 = stablehlo.reshape %9 : (tensor<1xi32>) -> tensor<i32>
      %11 = stablehlo.add %10, %arg6 : tensor<i32>
      %12 = stablehlo.abs %11 : tensor<i32>
      %13 = stablehlo.multiply %c_2, %3 : tensor<i32>
      %14 = stablehlo.dynamic_slice %arg5, %12, %13, sizes = [1, 1] : (tensor<1x1xf32>, tensor<i32>, tensor<i32>) -> tensor<1x1xf32>
      %15 = stablehlo.reshape %14 : (tensor<1x1xf32>) -> tensor<f32>
      %16 = stablehlo.convert %iterArg_7 : tensor<i64>
      %17 = stablehlo.add %arg1, %arg1 : tensor<ui32>
      %18 = stablehlo.convert %16 : (tensor<i64>) -> tensor<ui32>
      %19 = stablehlo.dynamic_slice %arg0, %17, %18, sizes = [1, 1] : (tensor<1x1xf32>, tensor<ui32>, tensor<ui32>) -> tensor<1x1xf32>
      %20 = stablehlo.reshape %19 : (tensor<1x1xf32>) -> tensor<f32>
      %21 = stablehlo.clamp %15, %8, %20 : tensor<f32>
      %22 = stablehlo.compare GT, %21, %iterArg_6 : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %23 = stablehlo.select %22, %21, %iterArg_6 : tensor<i1>, tensor<f32>
      %24 = stablehlo.select %22, %iterArg_8, %c_0 : tensor<i1>, tensor<i32>
      %25 = stablehlo.reshape %24 : (tensor<i32>) -> tensor<1x1x1xi32>
      %26 = stablehlo.convert %iterArg_7 : (tensor<i64>) -> tensor<ui32>
      %27 = stablehlo.dynamic_update_slice %iterArg_5, %25, %arg1, %26, %26 : (tensor<1x1x1xi32>, tensor<1x1x1xi32>, tensor<ui32>, tensor<ui32>, tensor<ui32>) -> tensor<1x1x1xi32>
      stablehlo.return %iterArg, %27, %23, %1, %2 : tensor<1xf32>, tensor<1x1x1xi32>, tensor<f32>, tensor<i64>, tensor<i32>
    }
    return %0#1 : tensor<1x1x1xi32>
  }
}

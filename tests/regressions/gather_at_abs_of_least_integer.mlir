// XLA crashes on a gather at abs(-2^31), though not on this loop.
// FIRES: batch_loop
func.func @main(%arg0: tensor<i32>, %arg1: tensor<2x2xf32>) -> tensor<2x4xf32> {
  %c = stablehlo.constant dense<126> : tensor<i32>
  %c_0 = stablehlo.constant dense<125> : tensor<i32>
  %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
  %c_1 = stablehlo.constant dense<-1> : tensor<i32>
  %c_2 = stablehlo.constant dense<0> : tensor<i32>
  %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<2x4xf32>
  %1:2 = stablehlo.while(%iterArg = %0, %iterArg_3 = %c) : tensor<2x4xf32>, tensor<i32>
  cond {
    %2 = stablehlo.compare LE, %c_0, %iterArg_3 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %2 : tensor<i1>
  } do {
    %2 = stablehlo.add %iterArg_3, %c_1 : tensor<i32>
    %3 = stablehlo.subtract %iterArg_3, %c_0 : tensor<i32>
    %4 = stablehlo.add %3, %arg0 : tensor<i32>
    %5 = stablehlo.abs %4 : tensor<i32>
    %6 = stablehlo.dynamic_slice %arg1, %5, %c_2, sizes = [1, 2] : (tensor<2x2xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
    %7 = stablehlo.reshape %6 : (tensor<1x2xf32>) -> tensor<2xf32>
    %8 = stablehlo.concatenate %7, %7, dim = 0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
    %9 = stablehlo.convert %3 : (tensor<i32>) -> tensor<ui8>
    %10 = stablehlo.convert %9 : (tensor<ui8>) -> tensor<i32>
    %11 = stablehlo.reshape %8 : (tensor<4xf32>) -> tensor<1x4xf32>
    %12 = stablehlo.dynamic_update_slice %iterArg, %11, %10, %c_2 : (tensor<2x4xf32>, tensor<1x4xf32>, tensor<i32>, tensor<i32>) -> tensor<2x4xf32>
    stablehlo.return %12, %2 : tensor<2x4xf32>, tensor<i32>
  }
  return %1#0 : tensor<2x4xf32>
}

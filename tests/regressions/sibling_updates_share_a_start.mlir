// Only the first sibling has one value for both of its starts.
// FIRES: batch_concatenate
func.func @main(%arg0: tensor<1x1xui64>, %arg1: tensor<i32>, %arg2: tensor<4xui64>, %arg3: tensor<1x1xui64>, %arg4: tensor<i32>, %arg5: tensor<i32>, %arg6: tensor<4x1xui64>, %arg7: tensor<4x1xui64>, %arg8: tensor<4xui64>) -> tensor<12xui64> {
  %c = stablehlo.constant dense<1> : tensor<ui64>
  %c_0 = stablehlo.constant dense<1> : tensor<4x1xui64>
  %0 = stablehlo.dynamic_update_slice %arg7, %arg0, %arg1, %arg1 : (tensor<4x1xui64>, tensor<1x1xui64>, tensor<i32>, tensor<i32>) -> tensor<4x1xui64>
  %1 = stablehlo.reduce(%0 init: %c) applies stablehlo.minimum across dimensions = [1] : (tensor<4x1xui64>, tensor<ui64>) -> tensor<4xui64>
  %2 = stablehlo.multiply %arg2, %1 : tensor<4xui64>
  %3 = stablehlo.dynamic_update_slice %c_0, %arg3, %arg1, %arg4 : (tensor<4x1xui64>, tensor<1x1xui64>, tensor<i32>, tensor<i32>) -> tensor<4x1xui64>
  %4 = stablehlo.reduce(%3 init: %c) applies stablehlo.minimum across dimensions = [1] : (tensor<4x1xui64>, tensor<ui64>) -> tensor<4xui64>
  %5 = stablehlo.multiply %arg8, %4 : tensor<4xui64>
  %6 = stablehlo.dynamic_update_slice %arg6, %arg0, %arg1, %arg5 : (tensor<4x1xui64>, tensor<1x1xui64>, tensor<i32>, tensor<i32>) -> tensor<4x1xui64>
  %7 = stablehlo.reduce(%6 init: %c) applies stablehlo.minimum across dimensions = [1] : (tensor<4x1xui64>, tensor<ui64>) -> tensor<4xui64>
  %8 = stablehlo.multiply %arg2, %7 : tensor<4xui64>
  %9 = stablehlo.concatenate %2, %5, %8, dim = 0 : (tensor<4xui64>, tensor<4xui64>, tensor<4xui64>) -> tensor<12xui64>
  return %9 : tensor<12xui64>
}

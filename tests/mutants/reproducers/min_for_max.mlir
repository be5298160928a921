module {
  func.func @main(%arg0: tensor<i32>, %arg1: tensor<1x1x1x2xf32>, %arg2: tensor<1x1x1xf32>, %arg3: tensor<1x2x1xf32>) -> tensor<1x2x1xf32> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<1> : tensor<i32>
    %0 = stablehlo.and %arg0, %c_0 : tensor<i32>
    %1:2 = stablehlo.while(%iterArg = %arg3, %iterArg_1 = %c) : tensor<1x2x1xf32>, tensor<i32>
    cond {
      %2 = stablehlo.compare LT, %iterArg_1, %0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %2 : tensor<i1>
    } do {
      %2 = stablehlo.add %iterArg_1, %c_0 : tensor<i32>
      %3 = stablehlo.maximum %c_0, %iterArg_1 : tensor<i32>
      %4 = stablehlo.broadcast_in_dim %3, dims = [] : (tensor<i32>) -> tensor<1xi32>
      %5 = "stablehlo.gather"(%arg1, %4) <{dimension_numbers = #stablehlo.gather<offset_dims = [0, 1, 2], collapsed_slice_dims = [3], start_index_map = [3]>, slice_sizes = array<i64: 1, 1, 1, 1>}> : (tensor<1x1x1x2xf32>, tensor<1xi32>) -> tensor<1x1x1xf32>
      %6 = stablehlo.convolution(%arg2, %5) dim_numbers = [0, f, b]x[0, o, i]->[f, 0, b], window = {stride = [1], pad = [[1, 0]], rhs_dilate = [1]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x1x1xf32>, tensor<1x1x1xf32>) -> tensor<1x2x1xf32>
      %7 = stablehlo.maximum %iterArg, %6 : tensor<1x2x1xf32>
      stablehlo.return %7, %2 : tensor<1x2x1xf32>, tensor<i32>
    }
    return %1#0 : tensor<1x2x1xf32>
  }
}

module {
  func.func @main(%arg0: tensor<2xi32>, %arg1: tensor<2x2xi32>, %arg2: tensor<2xi32>, %arg3: tensor<i1>) -> tensor<2xi32> {
    %c = stablehlo.constant dense<-1> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %0:2 = stablehlo.while(%iterArg = %arg0, %iterArg_1 = %c_0) : tensor<2xi32>, tensor<i32>
    cond {
      %1 = stablehlo.compare GE, %iterArg_1, %c, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.add %iterArg_1, %c : tensor<i32>
      %2 = stablehlo.dynamic_slice %arg2, %iterArg_1, sizes = [1] : (tensor<2xi32>, tensor<i32>) -> tensor<1xi32>
      %3 = stablehlo.reshape %2 : (tensor<1xi32>) -> tensor<i32>
      %4 = stablehlo.broadcast_in_dim %3, dims = [] : (tensor<i32>) -> tensor<1xi32>
      %5 = "stablehlo.gather"(%arg1, %4) <{dimension_numbers = #stablehlo.gather<offset_dims = [0], collapsed_slice_dims = [0], start_index_map = [0]>, slice_sizes = array<i64: 1, 2>}> : (tensor<2x2xi32>, tensor<1xi32>) -> tensor<2xi32>
      %6 = stablehlo.abs %5 : tensor<2xi32>
      %7 = stablehlo.select %arg3, %iterArg, %6 : tensor<i1>, tensor<2xi32>
      stablehlo.return %7, %1 : tensor<2xi32>, tensor<i32>
    }
    return %0#0 : tensor<2xi32>
  }
}

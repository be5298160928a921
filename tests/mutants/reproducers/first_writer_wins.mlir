module {
  func.func @main(%arg0: tensor<14x1xui32>) -> tensor<14x1xui32> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<25> : tensor<ui32>
    %c_1 = stablehlo.constant dense<2> : tensor<ui32>
    %c_2 = stablehlo.constant dense<1> : tensor<ui32>
    %c_3 = stablehlo.constant dense<[3, 11, 3, 6, 2, 6, 7, -1, -1, 4, 2, 10]> : tensor<12xi32>
    %0 = stablehlo.iota dim = 0 : tensor<12xi32>
    %1:2 = stablehlo.while(%iterArg = %c_0, %iterArg_4 = %arg0) : tensor<ui32>, tensor<14x1xui32>
    cond {
      %2 = stablehlo.compare GT, %iterArg, %c_2, UNSIGNED : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
      stablehlo.return %2 : tensor<i1>
    } do {
      %2 = stablehlo.subtract %iterArg, %c_1 : tensor<ui32>
      %3 = stablehlo.dynamic_slice %c_3, %iterArg, sizes = [1] : (tensor<12xi32>, tensor<ui32>) -> tensor<1xi32>
      %4 = stablehlo.reshape %3 : (tensor<1xi32>) -> tensor<i32>
      %5 = stablehlo.dynamic_slice %0, %iterArg, sizes = [1] : (tensor<12xi32>, tensor<ui32>) -> tensor<1xi32>
      %6 = stablehlo.reshape %5 : (tensor<1xi32>) -> tensor<i32>
      %7 = stablehlo.dynamic_slice %iterArg_4, %6, %c, sizes = [1, 1] : (tensor<14x1xui32>, tensor<i32>, tensor<i32>) -> tensor<1x1xui32>
      %8 = stablehlo.reshape %7 : (tensor<1x1xui32>) -> tensor<1xui32>
      %9 = stablehlo.reshape %8 : (tensor<1xui32>) -> tensor<1x1xui32>
      %10 = stablehlo.dynamic_update_slice %iterArg_4, %9, %4, %c : (tensor<14x1xui32>, tensor<1x1xui32>, tensor<i32>, tensor<i32>) -> tensor<14x1xui32>
      stablehlo.return %2, %10 : tensor<ui32>, tensor<14x1xui32>
    }
    return %1#1 : tensor<14x1xui32>
  }
}

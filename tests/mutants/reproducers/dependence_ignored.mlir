module {
  func.func @main(%arg0: tensor<2xi8>, %arg1: tensor<i32>, %arg2: tensor<1xi8>, %arg3: tensor<1xi8>) -> tensor<1xi8> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<2> : tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<i8>
    %c_2 = stablehlo.constant dense<1> : tensor<i32>
    %0:3 = stablehlo.while(%iterArg = %c, %iterArg_3 = %arg0, %iterArg_4 = %arg3) : tensor<i32>, tensor<2xi8>, tensor<1xi8>
    cond {
      %1 = stablehlo.compare LT, %iterArg, %c_0 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.add %iterArg, %c_2 : tensor<i32>
      %2 = "stablehlo.scatter"(%iterArg_3, %arg2, %c_1) <{indices_are_sorted = true, scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>, unique_indices = true}> ({
      ^bb0(%arg4: tensor<i8>, %arg5: tensor<i8>):
        stablehlo.return %arg5 : tensor<i8>
      }) : (tensor<2xi8>, tensor<1xi8>, tensor<i8>) -> tensor<2xi8>
      %3 = stablehlo.dynamic_slice %iterArg_3, %arg1, sizes = [1] : (tensor<2xi8>, tensor<i32>) -> tensor<1xi8>
      %4 = stablehlo.reshape %3 : (tensor<1xi8>) -> tensor<i8>
      %5 = stablehlo.reshape %4 : (tensor<i8>) -> tensor<1xi8>
      stablehlo.return %1, %2, %5 : tensor<i32>, tensor<2xi8>, tensor<1xi8>
    }
    return %0#2 : tensor<1xi8>
  }
}

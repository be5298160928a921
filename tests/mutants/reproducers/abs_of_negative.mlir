module {
  func.func @main(%arg0: tensor<2x2xi32>, %arg1: tensor<2xi32>, %arg2: tensor<i32>, %arg3: tensor<i32>, %arg4: tensor<i64>, %arg5: tensor<i64>, %arg6: tensor<i32>, %arg7: tensor<i64>) -> tensor<2xi32> {
    %c = stablehlo.constant dense<1> : tensor<i64>
    %c_0 = stablehlo.constant dense<0> : tensor<i64>
    %c_1 = stablehlo.constant dense<0> : tensor<ui8>
    %0:2 = stablehlo.while(%iterArg = %arg1, %iterArg_2 = %c_0) : tensor<2xi32>, tensor<i64>
    cond {
      %1 = stablehlo.compare GT, %c, %iterArg_2 : (tensor<i64>, tensor<i64>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1:2 = stablehlo.while(%iterArg_3 = %arg6, %iterArg_4 = %c_0) : tensor<i32>, tensor<i64>
      cond {
        %4 = stablehlo.compare LT, %iterArg_4, %arg5, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
        stablehlo.return %4 : tensor<i1>
      } do {
        %4 = stablehlo.abs %arg2 : tensor<i32>
        %5 = stablehlo.dynamic_slice %arg0, %4, %arg3, sizes = [1, 1] : (tensor<2x2xi32>, tensor<i32>, tensor<i32>) -> tensor<1x1xi32>
        %6 = stablehlo.reshape %5 : (tensor<1x1xi32>) -> tensor<i32>
        stablehlo.return %6, %arg4 : tensor<i32>, tensor<i64>
      }
      %2 = stablehlo.reshape %c_1 : (tensor<ui8>) -> tensor<1xui8>
      %3 = "stablehlo.scatter"(%iterArg, %2, %1#0) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>}> ({
      ^bb0(%arg8: tensor<i32>, %arg9: tensor<i32>):
        stablehlo.return %arg9 : tensor<i32>
      }) : (tensor<2xi32>, tensor<1xui8>, tensor<i32>) -> tensor<2xi32>
      stablehlo.return %3, %arg7 : tensor<2xi32>, tensor<i64>
    }
    return %0#0 : tensor<2xi32>
  }
}

module {
  func.func @main(%arg0: tensor<270x1x1x4x3xi32>, %arg1: tensor<3x4x1xf32>, %arg2: tensor<3x29x2x1xf32>, %arg3: tensor<6x3x29x2x3xf32>, %arg4: tensor<2xi32>, %arg5: tensor<1xi32>) -> tensor<6x3x29x2x3xf32> {
    %c = stablehlo.constant dense<2> : tensor<i32>
    %c_0 = stablehlo.constant dense<1> : tensor<i32>
    %c_1 = stablehlo.constant dense<4> : tensor<i32>
    %c_2 = stablehlo.constant dense<0> : tensor<i32>
    %0:2 = stablehlo.while(%iterArg = %arg3, %iterArg_3 = %c) : tensor<6x3x29x2x3xf32>, tensor<i32>
    cond {
      %1 = stablehlo.compare LT, %iterArg_3, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.add %iterArg_3, %c_0 : tensor<i32>
      %2:3 = stablehlo.while(%iterArg_4 = %c_2, %iterArg_5 = %arg2, %iterArg_6 = %arg1) : tensor<i32>, tensor<3x29x2x1xf32>, tensor<3x4x1xf32>
      cond {
        %5 = stablehlo.compare LT, %iterArg_4, %c : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %5 : tensor<i1>
      } do {
        %5 = stablehlo.add %iterArg_4, %c_0 : tensor<i32>
        %6 = stablehlo.reshape %iterArg_3 : (tensor<i32>) -> tensor<1xi32>
        %7 = stablehlo.concatenate %6, %arg5, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
        %8 = "stablehlo.gather"(%arg0, %7) <{dimension_numbers = #stablehlo.gather<offset_dims = [0, 1, 2], collapsed_slice_dims = [0, 1], start_index_map = [0, 1]>, slice_sizes = array<i64: 1, 1, 1, 4, 3>}> : (tensor<270x1x1x4x3xi32>, tensor<2xi32>) -> tensor<1x4x3xi32>
        %9 = stablehlo.reshape %8 : (tensor<1x4x3xi32>) -> tensor<3x4x1xi32>
        %10 = stablehlo.convert %9 : (tensor<3x4x1xi32>) -> tensor<3x4x1xf32>
        %11 = stablehlo.multiply %iterArg_6, %10 : tensor<3x4x1xf32>
        %12 = "stablehlo.scatter"(%iterArg_5, %arg4, %11) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0, 1, 2], inserted_window_dims = [2], scatter_dims_to_operand_dims = [1, 2]>}> ({
        ^bb0(%arg6: tensor<f32>, %arg7: tensor<f32>):
          stablehlo.return %arg7 : tensor<f32>
        }) : (tensor<3x29x2x1xf32>, tensor<2xi32>, tensor<3x4x1xf32>) -> tensor<3x29x2x1xf32>
        stablehlo.return %5, %12, %11 : tensor<i32>, tensor<3x29x2x1xf32>, tensor<3x4x1xf32>
      }
      %3 = stablehlo.reshape %2#1 : (tensor<3x29x2x1xf32>) -> tensor<1x3x29x2x1xf32>
      %4 = stablehlo.dynamic_update_slice %iterArg, %3, %iterArg_3, %c_2, %c_2, %c_2, %c_2 : (tensor<6x3x29x2x3xf32>, tensor<1x3x29x2x1xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<6x3x29x2x3xf32>
      stablehlo.return %4, %1 : tensor<6x3x29x2x3xf32>, tensor<i32>
    }
    return %0#0 : tensor<6x3x29x2x3xf32>
  }
}

module {
  func.func @main(%arg0: tensor<2x2xcomplex<f32>>, %arg1: tensor<i8>, %arg2: tensor<1x2x2xcomplex<f32>>, %arg3: tensor<2x2x2xcomplex<f32>>, %arg4: tensor<1xi8>) -> tensor<2x2x2xcomplex<f32>> {
    %c = stablehlo.constant dense<-1> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<i8>
    %0:2 = stablehlo.while(%iterArg = %arg3, %iterArg_2 = %c) : tensor<2x2x2xcomplex<f32>>, tensor<i32>
    cond {
      %1 = stablehlo.compare LT, %iterArg_2, %c_0 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = "stablehlo.scatter"(%iterArg, %arg4, %arg0) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0, 1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>}> ({
      ^bb0(%arg5: tensor<complex<f32>>, %arg6: tensor<complex<f32>>):
        stablehlo.return %arg6 : tensor<complex<f32>>
      }) : (tensor<2x2x2xcomplex<f32>>, tensor<1xi8>, tensor<2x2xcomplex<f32>>) -> tensor<2x2x2xcomplex<f32>>
      %2 = stablehlo.dynamic_update_slice %1, %arg2, %arg1, %c_1, %c_1 : (tensor<2x2x2xcomplex<f32>>, tensor<1x2x2xcomplex<f32>>, tensor<i8>, tensor<i8>, tensor<i8>) -> tensor<2x2x2xcomplex<f32>>
      stablehlo.return %2, %c_0 : tensor<2x2x2xcomplex<f32>>, tensor<i32>
    }
    return %0#0 : tensor<2x2x2xcomplex<f32>>
  }
}

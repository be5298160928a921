module {
  func.func @main(%arg0: tensor<3x3xui8>, %arg1: tensor<3x3xui8>) -> tensor<3x3xui8> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<2> : tensor<i32>
    %c_1 = stablehlo.constant dense<-2> : tensor<i32>
    %0:2 = stablehlo.while(%iterArg = %c_0, %iterArg_2 = %arg0) : tensor<i32>, tensor<3x3xui8>
    cond {
      %1 = stablehlo.compare NE, %iterArg, %c_1, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.subtract %iterArg, %c_0 : tensor<i32>
      %2 = stablehlo.dynamic_slice %arg1, %iterArg, %c, sizes = [1, 3] : (tensor<3x3xui8>, tensor<i32>, tensor<i32>) -> tensor<1x3xui8>
      %3 = stablehlo.reshape %2 : (tensor<1x3xui8>) -> tensor<3xui8>
      %4 = stablehlo.compare LT, %c, %iterArg : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %5 = stablehlo.broadcast_in_dim %3, dims = [1] : (tensor<3xui8>) -> tensor<1x3xui8>
      %6 = stablehlo.dynamic_update_slice %iterArg_2, %5, %c, %c : (tensor<3x3xui8>, tensor<1x3xui8>, tensor<i32>, tensor<i32>) -> tensor<3x3xui8>
      %7 = stablehlo.select %4, %6, %iterArg_2 : tensor<i1>, tensor<3x3xui8>
      stablehlo.return %1, %7 : tensor<i32>, tensor<3x3xui8>
    }
    return %0#1 : tensor<3x3xui8>
  }
}

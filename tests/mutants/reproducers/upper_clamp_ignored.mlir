module {
  func.func @main(%arg0: tensor<2xui8>, %arg1: tensor<2x2xui8>, %arg2: tensor<2x2xui8>, %arg3: tensor<i32>, %arg4: tensor<i1>) -> tensor<2x2xui8> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<1> : tensor<i32>
    %c_1 = stablehlo.constant dense<0> : tensor<ui8>
    %c_2 = stablehlo.constant dense<-1> : tensor<i32>
    %0:2 = stablehlo.while(%iterArg = %c_0, %iterArg_3 = %arg2) : tensor<i32>, tensor<2x2xui8>
    cond {
      %1 = stablehlo.compare NE, %iterArg, %c_2, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.subtract %iterArg, %c_0 : tensor<i32>
      %2 = stablehlo.dynamic_slice %arg1, %iterArg, %c, sizes = [1, 2] : (tensor<2x2xui8>, tensor<i32>, tensor<i32>) -> tensor<1x2xui8>
      %3 = stablehlo.reshape %2 : (tensor<1x2xui8>) -> tensor<2xui8>
      %4 = stablehlo.clamp %c_1, %3, %arg0 : (tensor<ui8>, tensor<2xui8>, tensor<2xui8>) -> tensor<2xui8>
      %5 = stablehlo.broadcast_in_dim %4, dims = [1] : (tensor<2xui8>) -> tensor<1x2xui8>
      %6 = stablehlo.dynamic_update_slice %iterArg_3, %5, %arg3, %c : (tensor<2x2xui8>, tensor<1x2xui8>, tensor<i32>, tensor<i32>) -> tensor<2x2xui8>
      %7 = stablehlo.select %arg4, %6, %iterArg_3 : tensor<i1>, tensor<2x2xui8>
      stablehlo.return %1, %7 : tensor<i32>, tensor<2x2xui8>
    }
    return %0#1 : tensor<2x2xui8>
  }
}

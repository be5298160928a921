module {
  func.func @main(%arg0: tensor<2x2xi8>, %arg1: tensor<i32>, %arg2: tensor<i8>, %arg3: tensor<1x1xi8>) -> tensor<2x2xi8> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<2> : tensor<i32>
    %c_1 = stablehlo.constant dense<1> : tensor<i32>
    %0:2 = stablehlo.while(%iterArg = %arg0, %iterArg_2 = %c) : tensor<2x2xi8>, tensor<i32>
    cond {
      %1 = stablehlo.compare LT, %iterArg_2, %c_0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.add %iterArg_2, %c_1 : tensor<i32>
      %2 = stablehlo.add %iterArg_2, %arg1 : tensor<i32>
      %3 = stablehlo.convert %2 : (tensor<i32>) -> tensor<i8>
      %4 = stablehlo.dynamic_update_slice %iterArg, %arg3, %arg2, %3 : (tensor<2x2xi8>, tensor<1x1xi8>, tensor<i8>, tensor<i8>) -> tensor<2x2xi8>
      stablehlo.return %4, %1 : tensor<2x2xi8>, tensor<i32>
    }
    return %0#0 : tensor<2x2xi8>
  }
}

module {
  func.func @main(%arg0: tensor<i32>, %arg1: tensor<i8>, %arg2: tensor<f32>, %arg3: tensor<i32>) -> tensor<i32> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i8>
    %c_1 = stablehlo.constant dense<1> : tensor<i8>
    %0:4 = stablehlo.while(%iterArg = %cst, %iterArg_2 = %c, %iterArg_3 = %c_0, %iterArg_4 = %arg0) : tensor<f32>, tensor<i32>, tensor<i8>, tensor<i32>
    cond {
      %1 = stablehlo.compare LT, %iterArg_3, %arg1 : (tensor<i8>, tensor<i8>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.add %iterArg_3, %c_1 : tensor<i8>
      %2 = stablehlo.compare GT, %arg2, %iterArg : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %3 = stablehlo.select %2, %arg2, %iterArg : tensor<i1>, tensor<f32>
      %4 = stablehlo.select %2, %iterArg_2, %iterArg_4 : tensor<i1>, tensor<i32>
      stablehlo.return %3, %arg3, %1, %4 : tensor<f32>, tensor<i32>, tensor<i8>, tensor<i32>
    }
    return %0#3 : tensor<i32>
  }
}

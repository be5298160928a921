module {
  func.func @main(%arg0: tensor<3x3xf32>, %arg1: tensor<3x3xf32>, %arg2: tensor<3x3xf32>, %arg3: tensor<3x3xf32>) -> tensor<3x12xf32> {
    %cst = stablehlo.constant dense<2.000000e+00> : tensor<3x3xf32>
    %0 = chlo.polygamma %cst, %arg2 : tensor<3x3xf32>, tensor<3x3xf32> -> tensor<3x3xf32>
    %1 = chlo.polygamma %cst, %arg3 : tensor<3x3xf32>, tensor<3x3xf32> -> tensor<3x3xf32>
    %2 = stablehlo.concatenate %arg0, %arg1, %0, %1, dim = 1 : (tensor<3x3xf32>, tensor<3x3xf32>, tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x12xf32>
    return %2 : tensor<3x12xf32>
  }
}

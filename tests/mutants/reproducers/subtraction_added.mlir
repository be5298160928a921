module {
  func.func @main(%arg0: tensor<1x1xi64>, %arg1: tensor<1xi64>) -> tensor<1x1xi64> {
    %c = stablehlo.constant dense<0> : tensor<i64>
    %c_0 = stablehlo.constant dense<2> : tensor<i64>
    %c_1 = stablehlo.constant dense<1> : tensor<i64>
    %0:2 = stablehlo.while(%iterArg = %arg0, %iterArg_2 = %c) : tensor<1x1xi64>, tensor<i64>
    cond {
      %1 = stablehlo.compare LT, %iterArg_2, %c_0, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.add %iterArg_2, %c_1 : tensor<i64>
      %2 = stablehlo.reshape %iterArg : (tensor<1x1xi64>) -> tensor<1xi64>
      %3 = stablehlo.subtract %2, %arg1 : tensor<1xi64>
      %4 = stablehlo.broadcast_in_dim %3, dims = [1] : (tensor<1xi64>) -> tensor<1x1xi64>
      stablehlo.return %4, %1 : tensor<1x1xi64>, tensor<i64>
    }
    return %0#0 : tensor<1x1xi64>
  }
}

// A dead carried value took the sum's rounding error, and the checker called the sum deliberate.
// FIRES: closed_form
module {
  func.func @main(%arg0: tensor<f64>) -> tensor<f64> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %cst = stablehlo.constant dense<0x4340000000000000> : tensor<f64>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f64>
    %c_1 = stablehlo.constant dense<48> : tensor<i32>
    %c_2 = stablehlo.constant dense<1> : tensor<i32>
    %0:3 = stablehlo.while(%iterArg = %c, %iterArg_3 = %cst, %iterArg_4 = %cst_0) : tensor<i32>, tensor<f64>, tensor<f64>
    cond {
      %1 = stablehlo.compare LT, %iterArg, %c_1 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.add %iterArg, %c_2 : tensor<i32>
      %2 = stablehlo.add %iterArg_3, %arg0 : tensor<f64>
      %3 = stablehlo.subtract %2, %iterArg_3 : tensor<f64>
      stablehlo.return %1, %2, %3 : tensor<i32>, tensor<f64>, tensor<f64>
    }
    return %0#1 : tensor<f64>
  }
}

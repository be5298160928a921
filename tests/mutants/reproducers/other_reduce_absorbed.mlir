module {
  func.func @main(%arg0: tensor<1x8xcomplex<f64>>) -> tensor<1xcomplex<f64>> {
    %cst = stablehlo.constant dense<(0.000000e+00,0.000000e+00)> : tensor<complex<f64>>
    %cst_0 = stablehlo.constant dense<(1.000000e+00,0.000000e+00)> : tensor<complex<f64>>
    %0 = stablehlo.slice %arg0 [0:1, 4:7] : (tensor<1x8xcomplex<f64>>) -> tensor<1x3xcomplex<f64>>
    %1 = stablehlo.reduce(%0 init: %cst) applies stablehlo.add across dimensions = [1] : (tensor<1x3xcomplex<f64>>, tensor<complex<f64>>) -> tensor<1xcomplex<f64>>
    %2 = stablehlo.slice %arg0 [0:1, 6:8] : (tensor<1x8xcomplex<f64>>) -> tensor<1x2xcomplex<f64>>
    %3 = stablehlo.reduce(%2 init: %cst_0) across dimensions = [1] : (tensor<1x2xcomplex<f64>>, tensor<complex<f64>>) -> tensor<1xcomplex<f64>>
     reducer(%arg1: tensor<complex<f64>>, %arg2: tensor<complex<f64>>)  {
      %5 = stablehlo.multiply %arg2, %arg1 : tensor<complex<f64>>
      stablehlo.return %5 : tensor<complex<f64>>
    }
    %4 = stablehlo.add %1, %3 : tensor<1xcomplex<f64>>
    return %4 : tensor<1xcomplex<f64>>
  }
}

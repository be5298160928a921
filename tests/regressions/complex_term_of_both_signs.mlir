// r - (a - a) must not become (r - a) + a, which XLA folds to r.
// DECLINES: both added and subtracted
func.func @main(%arg0: tensor<2xcomplex<f64>>, %arg1: tensor<complex<f64>>, %arg2: tensor<complex<f64>>) -> tensor<complex<f64>> {
  %c = stablehlo.constant dense<1> : tensor<i32>
  %c_0 = stablehlo.constant dense<0> : tensor<i32>
  %0 = stablehlo.dynamic_slice %arg0, %c, sizes = [1] : (tensor<2xcomplex<f64>>, tensor<i32>) -> tensor<1xcomplex<f64>>
  %1 = stablehlo.reshape %0 : (tensor<1xcomplex<f64>>) -> tensor<complex<f64>>
  %2 = stablehlo.dynamic_slice %arg0, %c_0, sizes = [1] : (tensor<2xcomplex<f64>>, tensor<i32>) -> tensor<1xcomplex<f64>>
  %3 = stablehlo.reshape %2 : (tensor<1xcomplex<f64>>) -> tensor<complex<f64>>
  %4 = stablehlo.subtract %arg2, %1 : tensor<complex<f64>>
  %5 = stablehlo.subtract %arg1, %arg1 : tensor<complex<f64>>
  %6 = stablehlo.subtract %4, %3 : tensor<complex<f64>>
  %7 = stablehlo.subtract %6, %5 : tensor<complex<f64>>
  return %7 : tensor<complex<f64>>
}

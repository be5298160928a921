module {
  func.func @main(%arg0: tensor<3xcomplex<f32>>) -> tensor<complex<f32>> {
    %cst = stablehlo.constant dense<(3.000000e+00,0.000000e+00)> : tensor<complex<f32>>
    %0 = stablehlo.slice %arg0 [0:1] : (tensor<3xcomplex<f32>>) -> tensor<1xcomplex<f32>>
    %1 = stablehlo.reshape %0 : (tensor<1xcomplex<f32>>) -> tensor<complex<f32>>
    %2 = stablehlo.multiply %1, %cst : tensor<complex<f32>>
    %3 = stablehlo.slice %arg0 [2:3] : (tensor<3xcomplex<f32>>) -> tensor<1xcomplex<f32>>
    %4 = stablehlo.reshape %3 : (tensor<1xcomplex<f32>>) -> tensor<complex<f32>>
    %5 = stablehlo.multiply %4, %cst : tensor<complex<f32>>
    %6 = stablehlo.subtract %2, %5 : tensor<complex<f32>>
    return %6 : tensor<complex<f32>>
  }
}

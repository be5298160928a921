func.func @main(%x: tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>> {
  %r = stablehlo.sine %x : tensor<4xcomplex<f32>>
  return %r : tensor<4xcomplex<f32>>
}

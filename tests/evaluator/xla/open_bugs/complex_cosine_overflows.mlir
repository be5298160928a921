func.func @main(%x: tensor<256xcomplex<f32>>) -> tensor<256xcomplex<f32>> {
  %r = stablehlo.cosine %x : tensor<256xcomplex<f32>>
  return %r : tensor<256xcomplex<f32>>
}

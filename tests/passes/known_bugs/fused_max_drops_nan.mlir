func.func @main(%x: tensor<64x64xf32>) -> tensor<64xf32> {
  %zeros = stablehlo.constant dense<0.0> : tensor<64x64xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %m = stablehlo.maximum %x, %zeros : tensor<64x64xf32>
  %r = stablehlo.reduce(%m init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<64x64xf32>, tensor<f32>) -> tensor<64xf32>
  return %r : tensor<64xf32>
}

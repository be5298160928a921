func.func @main(%x: tensor<128x64xf32>) -> tensor<64xf32> {
  %init = stablehlo.constant dense<-0.0> : tensor<f32>
  %r = stablehlo.reduce(%x init: %init) applies stablehlo.add across dimensions = [0] : (tensor<128x64xf32>, tensor<f32>) -> tensor<64xf32>
  return %r : tensor<64xf32>
}

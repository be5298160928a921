func.func @main(%m: tensor<3x3xf32>, %x: tensor<40000x3xf32>) -> tensor<40000xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %d = stablehlo.dot_general %m, %x, contracting_dims = [1] x [1] : (tensor<3x3xf32>, tensor<40000x3xf32>) -> tensor<3x40000xf32>
  %s = stablehlo.multiply %d, %d : tensor<3x40000xf32>
  %r = stablehlo.reduce(%s init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<3x40000xf32>, tensor<f32>) -> tensor<40000xf32>
  return %r : tensor<40000xf32>
}

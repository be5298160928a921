func.func @main(%x: tensor<4xf32>) -> tensor<2xf32> {
  %i = stablehlo.constant dense<200> : tensor<ui8>
  %r = stablehlo.dynamic_slice %x, %i, sizes = [2] : (tensor<4xf32>, tensor<ui8>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %magic = stablehlo.constant dense<12582912.0> : tensor<4xf32>
  %s = stablehlo.add %x, %magic : tensor<4xf32>
  %r = stablehlo.subtract %s, %magic : tensor<4xf32>
  return %r : tensor<4xf32>
}

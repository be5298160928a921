func.func @main(%x: tensor<4xui32>) -> tensor<4xui32> {
  %r = stablehlo.power %x, %x : tensor<4xui32>
  return %r : tensor<4xui32>
}

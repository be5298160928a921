func.func @main(%x: tensor<300xf32>, %i: tensor<i8>) -> tensor<300xf32> {
  %one = stablehlo.constant dense<1.0> : tensor<1xf32>
  %r = stablehlo.dynamic_update_slice %x, %one, %i : (tensor<300xf32>, tensor<1xf32>, tensor<i8>) -> tensor<300xf32>
  return %r : tensor<300xf32>
}

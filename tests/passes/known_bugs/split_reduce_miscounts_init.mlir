func.func @main(%a: tensor<1x8xi32>, %b: tensor<1x8xi32>) -> tensor<8xi32> {
  %init = stablehlo.constant dense<5> : tensor<i32>
  %x = stablehlo.concatenate %a, %b, dim = 0 : (tensor<1x8xi32>, tensor<1x8xi32>) -> tensor<2x8xi32>
  %r = stablehlo.reduce(%x init: %init) applies stablehlo.maximum across dimensions = [0] : (tensor<2x8xi32>, tensor<i32>) -> tensor<8xi32>
  return %r : tensor<8xi32>
}

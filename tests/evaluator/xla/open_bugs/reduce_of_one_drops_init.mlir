func.func @main(%x: tensor<1xi32>, %init: tensor<i32>) -> tensor<i32> {
  %r = stablehlo.reduce(%x init: %init) applies stablehlo.maximum across dimensions = [0] : (tensor<1xi32>, tensor<i32>) -> tensor<i32>
  return %r : tensor<i32>
}

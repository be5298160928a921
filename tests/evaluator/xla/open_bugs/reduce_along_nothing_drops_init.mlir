func.func @main(%x: tensor<i32>, %init: tensor<i32>) -> tensor<i32> {
  %r = stablehlo.reduce(%x init: %init) applies stablehlo.maximum across dimensions = [] : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %r : tensor<i32>
}

func.func @main(%x: tensor<7x6xf32>, %i: tensor<i32>) -> tensor<1x6xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %abs = stablehlo.abs %i : tensor<i32>
  %r = stablehlo.dynamic_slice %x, %abs, %zero, sizes = [1, 6] : (tensor<7x6xf32>, tensor<i32>, tensor<i32>) -> tensor<1x6xf32>
  return %r : tensor<1x6xf32>
}

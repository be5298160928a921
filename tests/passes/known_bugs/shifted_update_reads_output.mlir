func.func @main(%x: tensor<6x5xi32>) -> tensor<1x6x5xi32> {
  %three = stablehlo.constant dense<3> : tensor<6x5xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %t = stablehlo.multiply %x, %three : tensor<6x5xi32>
  %head = stablehlo.slice %t [0:5, 0:5] : (tensor<6x5xi32>) -> tensor<5x5xi32>
  %u = stablehlo.dynamic_update_slice %t, %head, %one, %zero : (tensor<6x5xi32>, tensor<5x5xi32>, tensor<i32>, tensor<i32>) -> tensor<6x5xi32>
  %r = stablehlo.reshape %u : (tensor<6x5xi32>) -> tensor<1x6x5xi32>
  return %r : tensor<1x6x5xi32>
}

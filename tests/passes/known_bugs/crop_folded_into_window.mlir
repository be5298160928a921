func.func @main(%x: tensor<1x7xi32>) -> tensor<1x5xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %c = stablehlo.pad %x, %zero, low = [0, -2], high = [0, 0], interior = [1, 0] : (tensor<1x7xi32>, tensor<i32>) -> tensor<1x5xi32>
  %r = "stablehlo.reduce_window"(%c, %zero) <{padding = dense<[[0, 0], [2, 0]]> : tensor<2x2xi64>, window_dimensions = array<i64: 1, 3>}> ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %s = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %s : tensor<i32>
  }) : (tensor<1x5xi32>, tensor<i32>) -> tensor<1x5xi32>
  return %r : tensor<1x5xi32>
}

// The constant carries a layout attribute, and its values are 1, 2, 3 and 4.
// FIRES: batch_loop
func.func @main(%x: tensor<4xbf16>) -> tensor<4xbf16> {
  %c = stablehlo.constant {result_layout = dense<0> : tensor<1xindex>} dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xbf16>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %s = %x) : tensor<i32>, tensor<4xbf16>
  cond {
    %p = stablehlo.compare LT, %i, %two, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %p : tensor<i1>
  } do {
    %j = stablehlo.add %i, %one : tensor<i32>
    %t = stablehlo.multiply %s, %c : tensor<4xbf16>
    stablehlo.return %j, %t : tensor<i32>, tensor<4xbf16>
  }
  return %r#1 : tensor<4xbf16>
}

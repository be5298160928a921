// The two constants differ in sign, so the first quotient is -inf and the second +inf.
// FIRES: short_loop
func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<i32>) {
  %p = "chlo.constant_like"(%x) {value = 0.0 : f32} : (tensor<4xf32>) -> tensor<4xf32>
  %m = "chlo.constant_like"(%x) {value = -0.0 : f32} : (tensor<4xf32>) -> tensor<4xf32>
  %a = stablehlo.divide %x, %p : tensor<4xf32>
  %b = stablehlo.divide %x, %m : tensor<4xf32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %n = stablehlo.while(%i = %zero) : tensor<i32> cond {
    %c = stablehlo.compare LT, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  } do {
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j : tensor<i32>
  }
  return %a, %b, %n : tensor<4xf32>, tensor<4xf32>, tensor<i32>
}

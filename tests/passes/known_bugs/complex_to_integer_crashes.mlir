func.func @main() -> tensor<i32> {
  %z = stablehlo.constant dense<(2.5, 1.0)> : tensor<complex<f32>>
  %r = stablehlo.convert %z : (tensor<complex<f32>>) -> tensor<i32>
  return %r : tensor<i32>
}

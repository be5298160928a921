func.func @main() -> tensor<i1> {
  %negative = stablehlo.constant dense<-0.0> : tensor<f32>
  %positive = stablehlo.constant dense<0.0> : tensor<f32>
  %r = stablehlo.compare LT, %negative, %positive, TOTALORDER : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %r : tensor<i1>
}

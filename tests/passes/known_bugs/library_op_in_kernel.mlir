func.func @main(%x: tensor<4096xf32>, %y: tensor<4096xf32>) -> tensor<f32> {
  %r = call @kernel(%x, %y) {mhlo.frontend_attributes = {inlineable = "false", xla_cpu_small_call = "true"}} : (tensor<4096xf32>, tensor<4096xf32>) -> tensor<f32>
  return %r : tensor<f32>
}
func.func private @kernel(%x: tensor<4096xf32>, %y: tensor<4096xf32>) -> tensor<f32> {
  %r = stablehlo.dot_general %x, %y, contracting_dims = [0] x [0] : (tensor<4096xf32>, tensor<4096xf32>) -> tensor<f32>
  return %r : tensor<f32>
}

// The hints of a scalar op must not go to its batched form, whose rank differs.
// FIRES: batch_siblings
func.func @main(%x: tensor<2x3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %0 = stablehlo.slice %x [0:1, 0:3] : (tensor<2x3xf32>) -> tensor<1x3xf32>
  %1 = stablehlo.slice %x [1:2, 0:3] : (tensor<2x3xf32>) -> tensor<1x3xf32>
  %2 = stablehlo.reshape %0 : (tensor<1x3xf32>) -> tensor<3xf32>
  %3 = stablehlo.reshape %1 : (tensor<1x3xf32>) -> tensor<3xf32>
  %4 = stablehlo.sine %2 {xla_shape = "f32[3]{0}"} : tensor<3xf32>
  %5 = stablehlo.sine %3 {xla_shape = "f32[3]{0}"} : tensor<3xf32>
  return %4, %5 : tensor<3xf32>, tensor<3xf32>
}

// The two f16 sines are subnormal, and their product vanishes unless the infinity comes first.
// FIRES: fuse_mapped_slices
func.func @main(%arg0: tensor<2xf16>, %arg1: tensor<f16>) -> tensor<f16> {
  %small = stablehlo.constant dense<1.0e-05> : tensor<f16>
  %0 = stablehlo.slice %arg0 [0:1] : (tensor<2xf16>) -> tensor<1xf16>
  %1 = stablehlo.reshape %0 : (tensor<1xf16>) -> tensor<f16>
  %2 = stablehlo.multiply %1, %small : tensor<f16>
  %3 = stablehlo.sine %2 : tensor<f16>
  %4 = stablehlo.slice %arg0 [1:2] : (tensor<2xf16>) -> tensor<1xf16>
  %5 = stablehlo.reshape %4 : (tensor<1xf16>) -> tensor<f16>
  %6 = stablehlo.multiply %5, %small : tensor<f16>
  %7 = stablehlo.sine %6 : tensor<f16>
  %8 = stablehlo.multiply %7, %arg1 : tensor<f16>
  %9 = stablehlo.multiply %3, %8 : tensor<f16>
  return %9 : tensor<f16>
}

// XLA extends the sign of the or in the baseline, which must not be blamed on the pass.
// FIRES: fuse_mapped_slices
func.func @main(%arg0: tensor<5xi64>) -> tensor<i64> {
  %0 = stablehlo.slice %arg0 [2:3] : (tensor<5xi64>) -> tensor<1xi64>
  %1 = stablehlo.reshape %0 : (tensor<1xi64>) -> tensor<i64>
  %2 = stablehlo.convert %1 : (tensor<i64>) -> tensor<ui16>
  %3 = stablehlo.convert %2 : (tensor<ui16>) -> tensor<i64>
  %4 = stablehlo.slice %arg0 [4:5] : (tensor<5xi64>) -> tensor<1xi64>
  %5 = stablehlo.reshape %4 : (tensor<1xi64>) -> tensor<i64>
  %6 = stablehlo.convert %5 : (tensor<i64>) -> tensor<ui16>
  %7 = stablehlo.convert %6 : (tensor<ui16>) -> tensor<i64>
  %8 = stablehlo.or %3, %7 : tensor<i64>
  return %8 : tensor<i64>
}

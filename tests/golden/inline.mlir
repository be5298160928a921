// Nested calls
// RUN: inline
// FIRES: inline_call
// CHECK-LABEL: @main
// CHECK: stablehlo.sine{{.*}}tensor<f32>
// CHECK: stablehlo.multiply{{.*}}tensor<f32>
func.func @main(%arg0: tensor<f32>) -> (tensor<f32>) {
  %0 = call @"<lambda>"(%arg0) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @"<lambda>"(%arg0: tensor<f32>) -> tensor<f32> {
  %0 = call @"<lambda>_0"(%arg0) : (tensor<f32>) -> tensor<f32>
  %1 = stablehlo.multiply %0, %arg0 : tensor<f32>
  return %1 : tensor<f32>
}
func.func private @"<lambda>_0"(%arg0: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.sine %arg0 : tensor<f32>
  return %0 : tensor<f32>
}

// -----

// Refused: too large
// RUN: inline{max_ops=1}
// NEVER: inline_call
// DECLINES: max_ops
func.func @main(%arg0: tensor<f32>) -> (tensor<f32>) {
  %0 = call @"<lambda>"(%arg0) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @"<lambda>"(%arg0: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.sine %arg0 : tensor<f32>
  return %0 : tensor<f32>
}

// A call that is marked for the host was inlined, and lost the mark.
// NEVER: inline_call
// KEEPS: _xla_compute_type = "host"
func.func @main(%a0: tensor<6x4xf32>) -> (tensor<6x4xf32>) {
  %z = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %n = stablehlo.constant dense<6> : tensor<i32>
  %o0 = stablehlo.constant dense<1.0> : tensor<6x4xf32>
  %r:2 = stablehlo.while(%i = %z, %b0 = %o0) : tensor<i32>, tensor<6x4xf32>
  cond {
    %c = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  } do {
    %s0 = stablehlo.dynamic_slice %a0, %i, %z, sizes = [1, 4] : (tensor<6x4xf32>, tensor<i32>, tensor<i32>) -> tensor<1x4xf32>
    %x0 = stablehlo.reshape %s0 : (tensor<1x4xf32>) -> tensor<4xf32>
    %y0 = func.call @f(%x0) {mhlo.frontend_attributes = {_xla_compute_type = "host", inlineable = "false"}} : (tensor<4xf32>) -> tensor<4xf32>
    %u0 = stablehlo.reshape %y0 : (tensor<4xf32>) -> tensor<1x4xf32>
    %w0 = stablehlo.dynamic_update_slice %b0, %u0, %i, %z : (tensor<6x4xf32>, tensor<1x4xf32>, tensor<i32>, tensor<i32>) -> tensor<6x4xf32>
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j, %w0 : tensor<i32>, tensor<6x4xf32>
  }
  return %r#1 : tensor<6x4xf32>
}
func.func private @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = stablehlo.sine %x : tensor<4xf32>
  return %y : tensor<4xf32>
}

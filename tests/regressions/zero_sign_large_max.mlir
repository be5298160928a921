// XLA's library reduce lost the sign of a maximum of zeros.
// FIRES: batch_loop
func.func @main(%x: tensor<128x64xf32>) -> tensor<64xf32> {
  %z = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %n = stablehlo.constant dense<128> : tensor<i32>
  %init = stablehlo.constant dense<0xFF800000> : tensor<64xf32>
  %k, %sum = stablehlo.while(%i = %z, %s = %init) : tensor<i32>, tensor<64xf32>
  cond {
    %c = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  } do {
    %d = stablehlo.dynamic_slice %x, %i, %z, sizes = [1, 64] : (tensor<128x64xf32>, tensor<i32>, tensor<i32>) -> tensor<1x64xf32>
    %v = stablehlo.reshape %d : (tensor<1x64xf32>) -> tensor<64xf32>
    
    %new = stablehlo.maximum %s, %v : tensor<64xf32>
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j, %new : tensor<i32>, tensor<64xf32>
  }
  %o = stablehlo.constant dense<1.0> : tensor<64xf32>
  %r = stablehlo.divide %o, %sum : tensor<64xf32>
  return %r : tensor<64xf32>
}

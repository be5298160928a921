// The branch became a select, so the inner loop ran for any n.
// NEVER: batch_loop
// KEEPS: stablehlo.case
module @jit_g attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<256xf32>, %arg1: tensor<i32>) -> (tensor<256xf32> {jax.result_info = "result"}) {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<256xf32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1:4 = stablehlo.while(%iterArg = %arg0, %iterArg_0 = %arg1, %iterArg_1 = %c, %iterArg_2 = %0) : tensor<256xf32>, tensor<i32>, tensor<i32>, tensor<256xf32>
    cond {
      %c_3 = stablehlo.constant dense<256> : tensor<i32>
      %2 = stablehlo.compare LT, %iterArg_1, %c_3, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %2 : tensor<i1>
    } do {
      %2 = func.call @dynamic_index_in_dim(%iterArg, %iterArg_1) : (tensor<256xf32>, tensor<i32>) -> tensor<f32>
      %3 = func.call @closed_call(%iterArg_0, %2) : (tensor<i32>, tensor<f32>) -> tensor<f32>
      %4 = func.call @dynamic_update_index_in_dim(%iterArg_2, %3, %iterArg_1) : (tensor<256xf32>, tensor<f32>, tensor<i32>) -> tensor<256xf32>
      %c_3 = stablehlo.constant dense<1> : tensor<i32>
      %5 = stablehlo.add %iterArg_1, %c_3 : tensor<i32>
      stablehlo.return %iterArg, %iterArg_0, %5, %4 : tensor<256xf32>, tensor<i32>, tensor<i32>, tensor<256xf32>
    }
    return %1#3 : tensor<256xf32>
  }
  func.func private @dynamic_index_in_dim(%arg0: tensor<256xf32>, %arg1: tensor<i32>) -> tensor<f32> {
    %0 = stablehlo.dynamic_slice %arg0, %arg1, sizes = [1] : (tensor<256xf32>, tensor<i32>) -> tensor<1xf32>
    %1 = stablehlo.reshape %0 : (tensor<1xf32>) -> tensor<f32>
    return %1 : tensor<f32>
  }
  func.func private @closed_call(%arg0: tensor<i32>, %arg1: tensor<f32>) -> tensor<f32> {
    %c = stablehlo.constant dense<100> : tensor<i32>
    %0 = stablehlo.compare LE, %arg0, %c, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %1 = stablehlo.convert %0 : (tensor<i1>) -> tensor<i32>
    %2 = "stablehlo.case"(%1) ({
      stablehlo.return %arg1 : tensor<f32>
    }, {
      %c_0 = stablehlo.constant dense<0> : tensor<i32>
      %3:4 = stablehlo.while(%iterArg = %arg1, %iterArg_1 = %c_0, %iterArg_2 = %arg0, %iterArg_3 = %arg1) : tensor<f32>, tensor<i32>, tensor<i32>, tensor<f32>
      cond {
        %4 = stablehlo.compare LT, %iterArg_1, %iterArg_2, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %4 : tensor<i1>
      } do {
        %c_4 = stablehlo.constant dense<1> : tensor<i32>
        %4 = stablehlo.add %iterArg_1, %c_4 : tensor<i32>
        %cst = stablehlo.constant dense<5.000000e-01> : tensor<f32>
        %5 = stablehlo.multiply %iterArg_3, %cst : tensor<f32>
        %6 = stablehlo.add %5, %iterArg : tensor<f32>
        stablehlo.return %iterArg, %4, %iterArg_2, %6 : tensor<f32>, tensor<i32>, tensor<i32>, tensor<f32>
      }
      stablehlo.return %3#3 : tensor<f32>
    }) : (tensor<i32>) -> tensor<f32>
    return %2 : tensor<f32>
  }
  func.func private @dynamic_update_index_in_dim(%arg0: tensor<256xf32>, %arg1: tensor<f32>, %arg2: tensor<i32>) -> tensor<256xf32> {
    %0 = stablehlo.broadcast_in_dim %arg1, dims = [] : (tensor<f32>) -> tensor<1xf32>
    %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg2 : (tensor<256xf32>, tensor<1xf32>, tensor<i32>) -> tensor<256xf32>
    return %1 : tensor<256xf32>
  }
}

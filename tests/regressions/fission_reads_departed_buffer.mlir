// What stays in the loop reads a buffer that fission moved out; it saw the initial buffer on every trip.
// DECLINES: it depends on the previous trip
module {
  func.func @main(%arg0: tensor<2xi16>, %arg1: tensor<2xi16>, %arg2: tensor<1xi16>) -> tensor<2xi16> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<-1> : tensor<i32>
    %c_1 = stablehlo.constant dense<1> : tensor<i32>
    %0:3 = stablehlo.while(%iterArg = %arg0, %iterArg_2 = %c_0, %iterArg_3 = %arg1) : tensor<2xi16>, tensor<i32>, tensor<2xi16>
    cond {
      %1 = stablehlo.compare LT, %iterArg_2, %c_1 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.add %iterArg_2, %c_1 : tensor<i32>
      %2 = stablehlo.dynamic_slice %iterArg_3, %c, sizes = [1] : (tensor<2xi16>, tensor<i32>) -> tensor<1xi16>
      %3 = stablehlo.reshape %2 : (tensor<1xi16>) -> tensor<i16>
      %4 = stablehlo.broadcast_in_dim %3, dims = [] : (tensor<i16>) -> tensor<1xi16>
      %5 = stablehlo.dynamic_update_slice %iterArg, %4, %c_1 : (tensor<2xi16>, tensor<1xi16>, tensor<i32>) -> tensor<2xi16>
      %6 = stablehlo.dynamic_update_slice %iterArg_3, %arg2, %c : (tensor<2xi16>, tensor<1xi16>, tensor<i32>) -> tensor<2xi16>
      stablehlo.return %5, %1, %6 : tensor<2xi16>, tensor<i32>, tensor<2xi16>
    }
    return %0#0 : tensor<2xi16>
  }
}

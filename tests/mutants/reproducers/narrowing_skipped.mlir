module {
  func.func @main(%arg0: tensor<i32>) -> tensor<i32> {
    %0 = stablehlo.convert %arg0 : (tensor<i32>) -> tensor<ui8>
    %1 = stablehlo.convert %0 : (tensor<ui8>) -> tensor<i32>
    return %1 : tensor<i32>
  }
}

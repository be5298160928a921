// Constants of a type that is not folded were regrouped without end.
// NEVER: merge_offsets
module {
  func.func @main() -> tensor<ui4> {
    %c = stablehlo.constant dense<1> : tensor<ui4>
    %c_0 = stablehlo.constant dense<2> : tensor<ui4>
    %0 = stablehlo.add %c, %c : tensor<ui4>
    %1 = stablehlo.subtract %0, %c_0 : tensor<ui4>
    return %1 : tensor<ui4>
  }
}

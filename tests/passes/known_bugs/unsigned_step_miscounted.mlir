func.func @main(%x: tensor<i32>) -> tensor<i32> {
  %first = stablehlo.constant dense<36> : tensor<ui32>
  %last = stablehlo.constant dense<1> : tensor<ui32>
  %down = stablehlo.constant dense<4294967293> : tensor<ui32>
  %i, %r = stablehlo.while(%n = %first, %y = %x) : tensor<ui32>, tensor<i32>
  cond {
    %go = stablehlo.compare GE, %n, %last, UNSIGNED : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %n, %down : tensor<ui32>
    %twice = stablehlo.add %y, %y : tensor<i32>
    stablehlo.return %next, %twice : tensor<ui32>, tensor<i32>
  }
  return %r : tensor<i32>
}

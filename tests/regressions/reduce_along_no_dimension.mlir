// XLA ignores the init value of a reduce along no dimension, and the rewrite applied it.
// NEVER: start_outside
// FIRES: neutral_operand
// KEEPS: across dimensions = []
func.func @main(%x: tensor<3xi1>, %y: tensor<3xi32>) -> (tensor<3xi1>, tensor<3xi32>) {
  %true = stablehlo.constant dense<true> : tensor<i1>
  %zero = stablehlo.constant dense<0> : tensor<3xi32>
  %any = stablehlo.reduce(%x init: %true) applies stablehlo.or across dimensions = [] : (tensor<3xi1>, tensor<i1>) -> tensor<3xi1>
  %same = stablehlo.add %y, %zero : tensor<3xi32>
  return %any, %same : tensor<3xi1>, tensor<3xi32>
}

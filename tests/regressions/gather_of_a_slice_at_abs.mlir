// Batched, the gather takes the last element for the first at the abs of the least integer.
// FIRES: batch_loop
module {
  func.func @main(%arg0: tensor<4xi32>, %arg1: tensor<270xi64>, %arg2: tensor<4xi64>, %arg3: tensor<i64>) -> (tensor<i8>, tensor<4xi64>, tensor<i64>) {
    %v1 = stablehlo.constant dense<0> : tensor<i8>
    %v6 = stablehlo.constant dense<4> : tensor<i8>
    %v32, %v24, %v3 = stablehlo.while(%v31 = %arg3, %v23 = %arg2, %v2 = %v1) : tensor<i64>, tensor<4xi64>, tensor<i8>
    cond {
      %v34 = stablehlo.compare LT, %v2, %v6 : (tensor<i8>, tensor<i8>) -> tensor<i1>
      stablehlo.return %v34 : tensor<i1>
    } do {
      %v4 = stablehlo.constant dense<1> : tensor<i8>
      %v5 = stablehlo.add %v2, %v4 : tensor<i8>
      %v7 = stablehlo.convert %v2 : (tensor<i8>) -> tensor<i64>
      %v8 = stablehlo.convert %v7 : (tensor<i64>) -> tensor<i8>
      %v9 = stablehlo.dynamic_slice %arg0, %v8, sizes = [1] : (tensor<4xi32>, tensor<i8>) -> tensor<1xi32>
      %v10 = stablehlo.reshape %v9 : (tensor<1xi32>) -> tensor<i32>
      %v11 = stablehlo.abs %v10 : tensor<i32>
      %v12 = stablehlo.constant dense<7> : tensor<i8>
      %v13 = stablehlo.and %v2, %v12 : tensor<i8>
      %v14 = stablehlo.convert %v13 : (tensor<i8>) -> tensor<i16>
      %v15 = stablehlo.convert %v14 : (tensor<i16>) -> tensor<i8>
      %v16 = stablehlo.constant dense<125> : tensor<i8>
      %v17 = stablehlo.add %v15, %v16 : tensor<i8>
      %v18 = stablehlo.constant dense<6> : tensor<i8>
      %v19 = stablehlo.multiply %v17, %v18 : tensor<i8>
      %v20 = stablehlo.convert %v19 : (tensor<i8>) -> tensor<i32>
      %v21 = stablehlo.dynamic_slice %arg1, %v20, sizes = [5] : (tensor<270xi64>, tensor<i32>) -> tensor<5xi64>
      %v22 = "stablehlo.gather"(%v21, %v11) {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 0>, slice_sizes = array<i64: 1>} : (tensor<5xi64>, tensor<i32>) -> tensor<i64>
      %v25 = stablehlo.broadcast_in_dim %v2, dims = [] : (tensor<i8>) -> tensor<1xi8>
      %v26 = "stablehlo.scatter"(%v23, %v25, %v22) ({
      ^bb0(%v27: tensor<i64>, %v28: tensor<i64>):
        stablehlo.return %v28 : tensor<i64>
      }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 0>} : (tensor<4xi64>, tensor<1xi8>, tensor<i64>) -> tensor<4xi64>
      %v29 = stablehlo.dynamic_slice %v23, %v2, sizes = [1] : (tensor<4xi64>, tensor<i8>) -> tensor<1xi64>
      %v30 = stablehlo.reshape %v29 : (tensor<1xi64>) -> tensor<i64>
      %v33 = stablehlo.xor %v30, %v31 : tensor<i64>
      stablehlo.return %v33, %v26, %v5 : tensor<i64>, tensor<4xi64>, tensor<i8>
    }
    return %v3, %v24, %v32 : tensor<i8>, tensor<4xi64>, tensor<i64>
  }
}

// The counter becomes a constant ui8 index of 132 in a gather, which XLA reads as negative.
// FIRES: batch_loop
module {
  func.func @main(%arg0: tensor<4x134xf64>, %arg1: tensor<7x3x4xf64>, %arg2: tensor<3x3x4xf64>, %arg3: tensor<7xi1>, %arg4: tensor<14x4xf64>) -> (tensor<3x3x4xf64>) {
    %v1 = stablehlo.constant dense<129> : tensor<ui8>
    %v6 = stablehlo.constant dense<124> : tensor<ui8>
    %v3, %v32, %v52 = stablehlo.while(%v2 = %v1, %v31 = %arg2, %v51 = %arg4) : tensor<ui8>, tensor<3x3x4xf64>, tensor<14x4xf64>
    cond {
      %v55 = stablehlo.compare GT, %v2, %v6 : (tensor<ui8>, tensor<ui8>) -> tensor<i1>
      stablehlo.return %v55 : tensor<i1>
    } do {
      %v4 = stablehlo.constant dense<255> : tensor<ui8>
      %v5 = stablehlo.add %v2, %v4 : tensor<ui8>
      %v7 = stablehlo.constant dense<129> : tensor<ui8>
      %v8 = stablehlo.maximum %v2, %v7 : tensor<ui8>
      %v9 = stablehlo.constant dense<3> : tensor<ui8>
      %v10 = stablehlo.add %v8, %v9 : tensor<ui8>
      %v11 = stablehlo.broadcast_in_dim %v10, dims = [] : (tensor<ui8>) -> tensor<1xui8>
      %v12 = "stablehlo.gather"(%arg0, %v11) {dimension_numbers = #stablehlo.gather<offset_dims = [0, 1], start_index_map = [1], index_vector_dim = 0>, slice_sizes = array<i64: 4, 3>} : (tensor<4x134xf64>, tensor<1xui8>) -> tensor<4x3xf64>
      %v13 = stablehlo.transpose %v12, dims = [1, 0] : (tensor<4x3xf64>) -> tensor<3x4xf64>
      %v22 = func.call @part0(%arg1, %v2, %v13) : (tensor<7x3x4xf64>, tensor<ui8>, tensor<3x4xf64>) -> tensor<3x4xf64>
      %v23 = stablehlo.constant dense<125> : tensor<ui8>
      %v24 = stablehlo.subtract %v2, %v23 : tensor<ui8>
      %v25 = stablehlo.constant dense<4> : tensor<ui8>
      %v26 = stablehlo.subtract %v25, %v24 : tensor<ui8>
      %v27 = stablehlo.constant dense<4> : tensor<ui8>
      %v28 = stablehlo.subtract %v27, %v26 : tensor<ui8>
      %v29 = stablehlo.constant dense<3> : tensor<ui8>
      %v30 = stablehlo.remainder %v28, %v29 : tensor<ui8>
      %v33 = stablehlo.constant dense<125> : tensor<ui8>
      %v34 = stablehlo.subtract %v2, %v33 : tensor<ui8>
      %v35 = stablehlo.dynamic_slice %arg3, %v34, sizes = [1] : (tensor<7xi1>, tensor<ui8>) -> tensor<1xi1>
      %v36 = stablehlo.reshape %v35 : (tensor<1xi1>) -> tensor<i1>
      %v37 = stablehlo.convert %v36 : (tensor<i1>) -> tensor<i32>
      %v42 = "stablehlo.case"(%v37) ({
        stablehlo.return %v31 : tensor<3x3x4xf64>
      }, {
        %v38 = stablehlo.broadcast_in_dim %v22, dims = [1, 2] : (tensor<3x4xf64>) -> tensor<1x3x4xf64>
        %v39 = stablehlo.constant dense<0> : tensor<ui8>
        %v40 = stablehlo.constant dense<0> : tensor<ui8>
        %v41 = stablehlo.dynamic_update_slice %v31, %v38, %v30, %v39, %v40 : (tensor<3x3x4xf64>, tensor<1x3x4xf64>, tensor<ui8>, tensor<ui8>, tensor<ui8>) -> tensor<3x3x4xf64>
        stablehlo.return %v41 : tensor<3x3x4xf64>
      }) : (tensor<i32>) -> tensor<3x3x4xf64>
      %v43 = stablehlo.constant dense<0> : tensor<ui8>
      %v44 = stablehlo.constant dense<0> : tensor<ui8>
      %v45 = stablehlo.dynamic_slice %v42, %v30, %v43, %v44, sizes = [1, 3, 4] : (tensor<3x3x4xf64>, tensor<ui8>, tensor<ui8>, tensor<ui8>) -> tensor<1x3x4xf64>
      %v46 = stablehlo.reshape %v45 : (tensor<1x3x4xf64>) -> tensor<3x4xf64>
      %v47 = stablehlo.constant dense<125> : tensor<ui8>
      %v48 = stablehlo.subtract %v2, %v47 : tensor<ui8>
      %v49 = stablehlo.constant dense<3> : tensor<ui8>
      %v50 = stablehlo.multiply %v48, %v49 : tensor<ui8>
      %v53 = stablehlo.constant dense<0> : tensor<ui8>
      %v54 = stablehlo.dynamic_update_slice %v51, %v46, %v50, %v53 : (tensor<14x4xf64>, tensor<3x4xf64>, tensor<ui8>, tensor<ui8>) -> tensor<14x4xf64>
      stablehlo.return %v5, %v42, %v54 : tensor<ui8>, tensor<3x3x4xf64>, tensor<14x4xf64>
    }
    return %v32 : tensor<3x3x4xf64>
  }
  func.func private @part0(%arg1: tensor<7x3x4xf64>, %v2: tensor<ui8>, %v13: tensor<3x4xf64>) -> (tensor<3x4xf64>) {
    %v14 = stablehlo.constant dense<true> : tensor<i1>
    %v15 = stablehlo.constant dense<125> : tensor<ui8>
    %v16 = stablehlo.subtract %v2, %v15 : tensor<ui8>
    %v17 = stablehlo.constant dense<0> : tensor<ui8>
    %v18 = stablehlo.constant dense<0> : tensor<ui8>
    %v19 = stablehlo.dynamic_slice %arg1, %v16, %v17, %v18, sizes = [1, 3, 4] : (tensor<7x3x4xf64>, tensor<ui8>, tensor<ui8>, tensor<ui8>) -> tensor<1x3x4xf64>
    %v20 = stablehlo.reshape %v19 : (tensor<1x3x4xf64>) -> tensor<3x4xf64>
    %v21 = stablehlo.select %v14, %v13, %v20 : (tensor<i1>, tensor<3x4xf64>, tensor<3x4xf64>) -> tensor<3x4xf64>
    return %v21 : tensor<3x4xf64>
  }
}

// Widened, and without its algebraic simplifier, this crashes XLA's reshape mover.
// FIRES: fuse_slices
module {
  func.func @main(%arg0: tensor<3x8xf32>, %arg1: tensor<5x15x5xf32>) -> (tensor<3x3xf32>) {
    %v1 = stablehlo.constant dense<0> : tensor<i32>
    %v2 = stablehlo.constant dense<1> : tensor<i32>
    %v3 = stablehlo.dynamic_slice %arg0, %v1, %v2, sizes = [3, 1] : (tensor<3x8xf32>, tensor<i32>, tensor<i32>) -> tensor<3x1xf32>
    %v4 = stablehlo.reshape %v3 : (tensor<3x1xf32>) -> tensor<3xf32>
    %v5 = stablehlo.reshape %v4 : (tensor<3xf32>) -> tensor<3xf32>
    %v6 = stablehlo.broadcast_in_dim %v5, dims = [1] : (tensor<3xf32>) -> tensor<3x3xf32>
    %v7 = stablehlo.constant dense<0> : tensor<i32>
    %v8 = stablehlo.constant dense<2> : tensor<i32>
    %v9 = stablehlo.dynamic_slice %arg0, %v7, %v8, sizes = [3, 1] : (tensor<3x8xf32>, tensor<i32>, tensor<i32>) -> tensor<3x1xf32>
    %v10 = stablehlo.reshape %v9 : (tensor<3x1xf32>) -> tensor<3xf32>
    %v11 = stablehlo.reshape %v10 : (tensor<3xf32>) -> tensor<3xf32>
    %v12 = stablehlo.broadcast_in_dim %v11, dims = [1] : (tensor<3xf32>) -> tensor<3x3xf32>
    %v13 = stablehlo.constant dense<0> : tensor<i32>
    %v14 = stablehlo.constant dense<3> : tensor<i32>
    %v15 = stablehlo.dynamic_slice %arg0, %v13, %v14, sizes = [3, 1] : (tensor<3x8xf32>, tensor<i32>, tensor<i32>) -> tensor<3x1xf32>
    %v16 = stablehlo.reshape %v15 : (tensor<3x1xf32>) -> tensor<3xf32>
    %v17 = stablehlo.reshape %v16 : (tensor<3xf32>) -> tensor<3xf32>
    %v18 = stablehlo.broadcast_in_dim %v17, dims = [1] : (tensor<3xf32>) -> tensor<3x3xf32>
    %v19 = stablehlo.constant dense<0> : tensor<i32>
    %v20 = stablehlo.constant dense<4> : tensor<i32>
    %v21 = stablehlo.dynamic_slice %arg0, %v19, %v20, sizes = [3, 1] : (tensor<3x8xf32>, tensor<i32>, tensor<i32>) -> tensor<3x1xf32>
    %v22 = stablehlo.reshape %v21 : (tensor<3x1xf32>) -> tensor<3xf32>
    %v23 = stablehlo.reshape %v22 : (tensor<3xf32>) -> tensor<3xf32>
    %v24 = stablehlo.broadcast_in_dim %v23, dims = [1] : (tensor<3xf32>) -> tensor<3x3xf32>
    %v25 = stablehlo.constant dense<0> : tensor<i32>
    %v26 = stablehlo.constant dense<5> : tensor<i32>
    %v27 = stablehlo.dynamic_slice %arg0, %v25, %v26, sizes = [3, 1] : (tensor<3x8xf32>, tensor<i32>, tensor<i32>) -> tensor<3x1xf32>
    %v28 = stablehlo.reshape %v27 : (tensor<3x1xf32>) -> tensor<3xf32>
    %v29 = stablehlo.reshape %v28 : (tensor<3xf32>) -> tensor<3xf32>
    %v30 = stablehlo.broadcast_in_dim %v29, dims = [1] : (tensor<3xf32>) -> tensor<3x3xf32>
    %v31 = stablehlo.constant dense<0> : tensor<i32>
    %v32 = stablehlo.constant dense<6> : tensor<i32>
    %v33 = stablehlo.dynamic_slice %arg0, %v31, %v32, sizes = [3, 1] : (tensor<3x8xf32>, tensor<i32>, tensor<i32>) -> tensor<3x1xf32>
    %v34 = stablehlo.reshape %v33 : (tensor<3x1xf32>) -> tensor<3xf32>
    %v35 = stablehlo.reshape %v34 : (tensor<3xf32>) -> tensor<3xf32>
    %v36 = stablehlo.broadcast_in_dim %v35, dims = [1] : (tensor<3xf32>) -> tensor<3x3xf32>
    %v37 = stablehlo.slice %arg1 [2:5, 2:3, 0:5:2] : (tensor<5x15x5xf32>) -> tensor<3x1x3xf32>
    %v38 = stablehlo.reshape %v37 : (tensor<3x1x3xf32>) -> tensor<3x3xf32>
    %v39 = stablehlo.transpose %v38, dims = [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
    %v40 = stablehlo.slice %arg1 [2:5, 7:8, 0:5:2] : (tensor<5x15x5xf32>) -> tensor<3x1x3xf32>
    %v41 = stablehlo.reshape %v40 : (tensor<3x1x3xf32>) -> tensor<3x3xf32>
    %v42 = stablehlo.transpose %v41, dims = [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
    %v43 = stablehlo.slice %arg1 [2:5, 6:7, 0:5:2] : (tensor<5x15x5xf32>) -> tensor<3x1x3xf32>
    %v44 = stablehlo.reshape %v43 : (tensor<3x1x3xf32>) -> tensor<3x3xf32>
    %v45 = stablehlo.transpose %v44, dims = [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
    %v46 = stablehlo.slice %arg1 [2:5, 11:12, 0:5:2] : (tensor<5x15x5xf32>) -> tensor<3x1x3xf32>
    %v47 = stablehlo.reshape %v46 : (tensor<3x1x3xf32>) -> tensor<3x3xf32>
    %v48 = stablehlo.transpose %v47, dims = [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
    %v49 = stablehlo.slice %arg1 [2:5, 13:14, 0:5:2] : (tensor<5x15x5xf32>) -> tensor<3x1x3xf32>
    %v50 = stablehlo.reshape %v49 : (tensor<3x1x3xf32>) -> tensor<3x3xf32>
    %v51 = stablehlo.transpose %v50, dims = [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
    %v52 = stablehlo.slice %arg1 [2:5, 13:14, 0:5:2] : (tensor<5x15x5xf32>) -> tensor<3x1x3xf32>
    %v53 = stablehlo.reshape %v52 : (tensor<3x1x3xf32>) -> tensor<3x3xf32>
    %v54 = stablehlo.transpose %v53, dims = [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
    %v55 = stablehlo.slice %arg1 [2:5, 2:3, 0:5:2] : (tensor<5x15x5xf32>) -> tensor<3x1x3xf32>
    %v56 = stablehlo.reshape %v55 : (tensor<3x1x3xf32>) -> tensor<3x3xf32>
    %v57 = stablehlo.transpose %v56, dims = [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
    %v58 = stablehlo.slice %arg1 [2:5, 6:7, 0:5:2] : (tensor<5x15x5xf32>) -> tensor<3x1x3xf32>
    %v59 = stablehlo.reshape %v58 : (tensor<3x1x3xf32>) -> tensor<3x3xf32>
    %v60 = stablehlo.transpose %v59, dims = [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
    %v61 = stablehlo.add %v51, %v39 : tensor<3x3xf32>
    %v62 = stablehlo.add %v61, %v24 : tensor<3x3xf32>
    %v63 = stablehlo.add %v62, %v60 : tensor<3x3xf32>
    %v64 = stablehlo.add %v63, %v42 : tensor<3x3xf32>
    %v65 = stablehlo.add %v64, %v12 : tensor<3x3xf32>
    %v66 = stablehlo.add %v65, %v48 : tensor<3x3xf32>
    %v67 = stablehlo.add %v66, %v54 : tensor<3x3xf32>
    %v68 = stablehlo.add %v67, %v30 : tensor<3x3xf32>
    %v69 = stablehlo.add %v68, %v57 : tensor<3x3xf32>
    %v70 = stablehlo.add %v69, %v45 : tensor<3x3xf32>
    %v71 = stablehlo.add %v70, %v36 : tensor<3x3xf32>
    %v72 = stablehlo.add %v71, %v18 : tensor<3x3xf32>
    %v73 = stablehlo.add %v72, %v6 : tensor<3x3xf32>
    return %v73 : tensor<3x3xf32>
  }
}

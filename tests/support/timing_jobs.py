"""Functions that the tests of timing run in workers."""

import numpy as np

from hloeval.evaluator.runtime.executable import TimedExecutable

MATMUL = """func.func @main(%x: tensor<512x512xf32>) -> tensor<512x512xf32> {
  %0 = stablehlo.dot %x, %x : (tensor<512x512xf32>, tensor<512x512xf32>) -> tensor<512x512xf32>
  return %0 : tensor<512x512xf32>
}"""


def results_are_ready_on_return():
    executable = TimedExecutable(MATMUL)
    buffers = executable.put([np.ones((512, 512), np.float32)])
    return [executable.loaded.execute(buffers)[0].is_ready() for _ in range(5)]

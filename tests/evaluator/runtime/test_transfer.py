import os

import numpy as np
import psutil

from hloeval.evaluator.runtime.transfer import packed, unpacked
from hloeval.evaluator.runtime.worker import Worker

LARGE = np.arange(2**19, dtype=np.float32).reshape(512, -1)


def test_a_large_array_is_copied_only_once():
    first = packed([LARGE, LARGE, LARGE.T, np.arange(3)])
    assert len(first.pickled) < 1000
    arrays = unpacked(first)
    assert all(map(np.array_equal, arrays, [LARGE, LARGE, LARGE.T, np.arange(3)]))
    assert np.shares_memory(arrays[0], arrays[1]) and arrays[2].ctypes.data % 64 == 0
    assert np.shares_memory(unpacked(packed(arrays[2][256:])), arrays[2])


def test_arrays_cross_to_a_worker_and_back_without_leaving_files_open():
    with Worker() as worker:
        process = psutil.Process(worker.call(os.getpid))
        counts = []
        for _ in range(4):
            assert np.array_equal(worker.call(np.negative, LARGE), -LARGE)
            assert worker.call(len, "ab") == 2
            counts.append((process.num_fds(), psutil.Process().num_fds()))
    assert counts[-1] <= counts[0] and counts[-1][1] <= counts[0][1]

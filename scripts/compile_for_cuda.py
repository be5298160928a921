"""Compiles the rewrites of the built-in programs for an A100. It needs no GPU, and runs nothing.

Usage, in an environment of its own, with the plugin of the same version as jax:
    pip install . jax==0.10.2 jax-cuda12-pjrt==0.10.2 nvidia-cuda-nvcc-cu12
    python scripts/compile_for_cuda.py [PROGRAM...]

Each is compiled with each set of options that hloeval passes. The status is 1 if any fails.
"""

import os
import sys
from collections import Counter
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from hloeval.evaluator.equivalence.backend.compiled import PLAIN
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure
from hloeval.evaluator.runtime.executable import Executable, TimedExecutable
from hloeval.evaluator.runtime.worker import Limits, Worker
from hloeval.ir.raw import parsed
from hloeval.programs.find import find, registered
from hloeval.programs.load import load
from hloeval.programs.ref import LoadOptions

OPTIONS = {
    "timed": TimedExecutable.GPU_OPTIONS,
    "checked": Executable.GPU_OPTIONS,
    "plain": Executable.GPU_OPTIONS | dict(PLAIN),
}

A100 = """
gpu_device_info {
  threads_per_block_limit: 1024
  threads_per_warp: 32
  shared_memory_per_block: 49152
  shared_memory_per_block_optin: 166912
  shared_memory_per_core: 167936
  threads_per_core_limit: 2048
  core_count: 108
  fpus_per_core: 64
  block_dim_limit_x: 2147483647
  block_dim_limit_y: 65535
  block_dim_limit_z: 65535
  memory_bandwidth: 2039000000000
  l2_cache_size: 41943040
  clock_rate_ghz: 1.41
  device_memory_size: 85899345920
  registers_per_core_limit: 65536
  registers_per_block_limit: 65536
  cuda_compute_capability { major: 8 minor: 0 }
}
platform_name: "CUDA"
dnn_version_info { major: 9 minor: 8 }
device_description_str: "A100 80GB"
"""


def rewrite(ref) -> tuple[str, str]:
    text = load(ref, options=LoadOptions(backend="gpu")).text
    return text, Passes().on("gpu")(text).text


@cache
def device():
    from jax.experimental import topologies

    described = topologies.get_topology_desc("a100", "cuda", target_config=A100, topology="1x1x1")
    return described.devices[0]


def compile_for_cuda(text: str, options: dict) -> None:
    from jax.extend.backend import get_compile_options
    from jaxlib import xla_client

    settings = get_compile_options(1, 1, env_options_overrides=dict(options))
    try:
        with parsed(text) as module:
            device().client.compile(module, xla_client.DeviceList((device(),)), settings)
    except (RuntimeError, ValueError) as error:
        raise BackendError(str(error).splitlines()[0][:300]) from None


def failure(worker: Worker, text: str, options: dict) -> str | None:
    from compile_for_cuda import compile_for_cuda  # a worker cannot import __main__

    try:
        worker.call(compile_for_cuda, text, options)
    except (BackendError, WorkerFailure) as error:
        return str(error)
    return None


def main() -> int:
    if not (find_spec("nvidia") and (nvcc := find_spec("nvidia.cuda_nvcc"))):
        sys.exit(__doc__)
    folder = Path(next(iter(nvcc.submodule_search_locations)))
    # Autotuning would run kernels.
    os.environ["XLA_FLAGS"] = f"--xla_gpu_cuda_data_dir={folder} --xla_gpu_autotune_level=0"
    os.environ["JAX_PLATFORMS"] = "cpu"
    refs, compiled, rewritten = find(sys.argv[1:]) if sys.argv[1:] else registered(), Counter(), 0
    with Worker(Limits(timeout=600)) as worker:
        for ref in refs:
            original, candidate = rewrite(ref)
            if candidate == original:
                continue
            rewritten += 1
            for name, options in OPTIONS.items():
                if (error := failure(worker, candidate, options)) is None:
                    compiled[name] += 1
                    continue
                also = ", nor does the original" if failure(worker, original, options) else ""
                print(f"{ref.name} does not compile as {name}{also}: {error}", flush=True)
    counts = ", ".join(f"{compiled[name]} as {name}" for name in OPTIONS)
    print(f"{rewritten} of {len(refs)} programs are rewritten for gpu. Of those compile: {counts}.")
    return int(any(compiled[name] < rewritten for name in OPTIONS))


if __name__ == "__main__":
    sys.exit(main())

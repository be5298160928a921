"""Runs Enzyme-JAX's default pipeline from standard input to standard output.

scripts/enzyme-opt starts it in Enzyme's own environment. hloeval's loader copes with what comes
out: an entry function that is private, and attributes of Enzyme's dialect.
"""

import sys

from enzyme_ad.jax import enzyme_call, full_optimization_pass_pipeline

# These two turn what Enzyme leaves of other dialects back into StableHLO.
CLEAN_UP = "tensor-empty-raise,drop-unsupported-attributes"


def main() -> None:
    pipeline = f"{full_optimization_pass_pipeline()},{CLEAN_UP}"
    _, text = enzyme_call.run_pass_pipeline([], sys.stdin.read(), pipeline)
    sys.stdout.write(text)


if __name__ == "__main__":
    main()

"""Verdicts on two JAX functions."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

from hloeval.evaluator.equivalence.check import check
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.outcome import Proof
from hloeval.programs.load import load_text


def of(*shape, dtype=np.float32):
    return jax.ShapeDtypeStruct(shape, dtype)


def lowered(function, *types):
    with jax.enable_x64(True):
        return jax.jit(function, keep_unused=True).lower(*types).as_text()


def verdict(baseline, candidate, *types, domains=None, proves=True, **options):
    subject = load_text(lowered(baseline, *types), "pair")
    if domains:
        pairs = zip(subject.arguments, domains, strict=True)
        subject = replace(subject, arguments=tuple(replace(a, domain=d) for a, d in pairs))
    proof = None if proves else Proof()
    return check(subject, lowered(candidate, *types), CheckOptions(**options), proof=proof)


def folded(combine, start, rows):
    """The rows, combined one by one in a loop."""
    first = jnp.full(rows.shape[1:], start, rows.dtype)
    return jax.lax.scan(lambda so_far, row: (combine(so_far, row), None), first, rows)[0]


def summed(rows):
    return folded(jnp.add, 0, rows)

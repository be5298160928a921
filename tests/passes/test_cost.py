"""What the cost model chooses where measurements leave no doubt. Nothing is timed here."""

import jax
import jax.numpy as jnp
import pytest
from jax_pairs import lowered, of
from jaxlib.mlir import ir

from hloeval.ir.context import new_context
from hloeval.ir.module import Module
from hloeval.passes.core.target import Surroundings
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings
from hloeval.passes.targets import cpu
from hloeval.passes.targets.cpu import model
from hloeval.passes.targets.cpu.kinds import Work


def test_a_short_chain_over_the_innermost_dimension_is_left_unless_forced():
    text = lowered(lambda x: x[:, 0] + x[:, 1] + x[:, 2], of(50_000, 3))
    assert not run_pipeline(text, "reduce_slice_fusion").rewrites
    assert run_pipeline(text, "reduce_slice_fusion", Settings(force=True)).rewrites


def test_the_columns_of_a_cross_product_do_not_become_gathers():
    text = lowered(lambda a, b: jnp.cross(a * a, b * b), of(5000, 3), of(5000, 3))
    assert "gather" in run_pipeline(text, "slice_to_batch", Settings(force=True)).text
    assert "gather" not in run_pipeline(text, "slice_to_batch").text


def test_a_loop_of_matrix_vector_products_is_batched():
    text = lowered(lambda x, w: jax.lax.map(lambda row: row @ w, x), of(500, 256), of(256, 256))
    assert "stablehlo.while" not in run_pipeline(text, "default").text


@pytest.mark.parametrize(("size", "is_split"), [(40_000, False), (48_000, True)])
def test_reads_count_towards_splitting_a_kernel_among_threads(size, is_split):
    with new_context(), ir.Location.unknown():
        (body,) = Module(lowered(jnp.subtract, of(size), of(size))).functions["main"].blocks
        work = model.priced_work(body.ops, body.returns, Surroundings())
    assert (Work.THREADED_KERNEL in work) == is_split


def test_a_column_that_is_repeated_as_rows_is_read_for_each_row():
    text = lowered(lambda x, y: x[:, 0] * y, of(1000, 3), of(15, 1000))
    with new_context(), ir.Location.unknown():
        (body,) = Module(text).functions["main"].blocks
        work = model.priced_work(body.ops, body.returns, Surroundings())
    assert work[Work.STRIDED_ELEMENT_NEAR] >= 15_000 / 2  # two threads may share them


def test_a_saving_must_clearly_outweigh_what_it_adds():
    old = {Work.TRIP: 100e-6, Work.BYTE: 50e-6}
    assert cpu.TARGET.costs.is_better({Work.BYTE: 100e-6}, old)
    assert not cpu.TARGET.costs.is_better({Work.BYTE: 145e-6}, old)


def test_a_branch_is_priced_as_if_the_data_always_took_its_lighter_side():
    def rows(x):
        return jax.lax.map(lambda row: jax.lax.cond(row[0] > 0, jnp.tanh, jnp.negative, row), x)

    with new_context(), ir.Location.unknown():
        inlined = run_pipeline(lowered(rows, of(500, 64)), "inline").text
        (body,) = Module(inlined).functions["main"].blocks
        work = model.priced_work(body.ops, body.returns, Surroundings())
    assert Work.VECTOR_OP in work
    assert Work.VECTOR_FUNCTION not in work


def test_a_chain_before_a_broadcast_is_counted_for_each_row():
    def vector_ops(rows):
        text = lowered(lambda x, y: (x * x - x) * x + y, of(1024), of(rows, 1024))
        with new_context(), ir.Location.unknown():
            (body,) = Module(text).functions["main"].blocks
            return model.priced_work(body.ops, body.returns, Surroundings())[Work.VECTOR_OP]

    assert vector_ops(8) == 2 * vector_ops(4)

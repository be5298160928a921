"""`optimize` uses a rewrite only once it has passed, whatever the cache on disk holds."""

import gc
import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from hloeval import ops, optimize, pattern
from hloeval.evaluator.jit import checking, rewriting, ruling, timing
from hloeval.evaluator.jit.ruling import Ruling
from hloeval.evaluator.optimizers import prices
from hloeval.evaluator.runtime import executable
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.timing.brief import BriefTiming
from hloeval.passes import registry
from hloeval.passes.driver import run_pipeline
from hloeval.passes.outcome import Outcome

X = np.arange(24, dtype=np.float32).reshape(3, 8)
FUSING = {"pipeline": "reduce_slice_fusion", "force": True}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def row_sums(x):
    return sum(x[:, k] for k in range(x.shape[1]))


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HLOEVAL_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def rewrite_to(monkeypatch):
    def set_to(edit):
        monkeypatch.setattr(rewriting, "run_pipeline", lambda text, *_: Outcome(edit(text), 0, 0))

    return set_to


@pytest.fixture
def asked(monkeypatch):
    """What each check was given. They all pass, without a worker."""
    calls = []
    monkeypatch.setattr(Worker, "call", lambda _, *given: calls.append(given) or Ruling(None))
    return calls


def dropped(reason):
    return pytest.warns(RuntimeWarning, match=f"runs without its rewrite.*{reason}")


def test_a_wrong_rewrite_is_dropped_by_default_and_again_from_the_cache(rewrite_to, monkeypatch):
    rewrite_to(lambda text: text.replace(".add", ".subtract"))
    unchecked = optimize(row_sums, check=False)
    assert unchecked(X).tolist() != X.sum(1).tolist()
    for x in (X, X, X + 1):
        with dropped("different"):
            assert optimize(row_sums)(x).tolist() == x.sum(1).tolist()
        monkeypatch.setattr(Worker, "call", lambda *_: pytest.fail("nothing is checked again"))


@pytest.mark.parametrize(("inner", "outer"), [(True, False), (False, True)])
def test_either_of_two_nested_functions_has_both_checked(inner, outer, rewrite_to):
    rewrite_to(lambda text: text.replace(".add", ".subtract"))
    sums = optimize(row_sums, check=inner)
    with dropped("different"):
        assert optimize(lambda x: -sums(x), check=outer)(X).tolist() == (-X.sum(1)).tolist()


def test_a_warm_cache_does_not_pass_a_fault_that_only_new_arguments_show(rewrite_to, monkeypatch):
    """No drawn input meets the code, once the prover is kept from solving for it."""

    def lock(code):
        return jnp.where(
            (code * 48271).sum() == np.array(48271 * 123456789).astype("i"), 7, code[0]
        )

    rewrite_to(lambda text: text.replace("dense<7>", "dense<8>"))
    monkeypatch.setattr(Worker, "call", lambda _, function, *given: function(*given))
    monkeypatch.setattr(ruling, "_prove_in", lambda *_: ruling.Proof())
    secret = np.array([123456000, 700, 80, 9], np.int32)
    assert jax.jit(lock)(secret) == 7
    assert "dense<8>" in optimize(lock, force=True).lower(secret + 1).as_text()
    with dropped("is 8, not 7"):
        assert optimize(lock, force=True)(secret) == 7


def test_a_slower_rewrite_is_dropped_in_silence_unless_forced(rewrite_to, monkeypatch, caplog):
    compiled, compile_, timings = [], executable._compile, []

    swapped = "maximum %0, %arg0"

    def slower(sides, seconds):
        timings.append([side() for side in sides])
        return BriefTiming(1e-3, 2e-3, is_slower=True)

    rewrite_to(lambda text: text.replace("maximum %arg0, %0", swapped))
    monkeypatch.setattr(Worker, "call", lambda _, function, *given: function(*given))
    monkeypatch.setattr(ruling, "_prove_in", lambda *_: ruling.Proof("exact"))
    monkeypatch.setattr(timing, "time_briefly", slower)
    monkeypatch.setattr(executable, "_compile", lambda *a: compiled.append(a[1]) or compile_(*a))
    same = lambda x: jax.lax.max(x, jax.lax.neg(x))
    with caplog.at_level(logging.INFO, "hloeval"):
        for x in (X, X + 1):
            assert swapped not in optimize(same).lower(x).as_text()
    assert caplog.text.count("without its rewrite: a call takes 1.00 ms as written") == 2
    assert len(compiled) == len(set(compiled))  # the timing takes the check's compilations
    assert swapped in optimize(same, force=True).lower(X).as_text()
    assert len(timings) == 1


def test_the_check_gets_the_arguments_that_the_module_takes(asked):
    @optimize(static_argnums=1, **FUSING)
    def model(unused, count, tree, total, *, scale, key):
        total[...] += row_sums(tree["x"][:, :count]) * scale + jax.random.uniform(key)

    key, total = jax.random.key(5), jax.new_ref(jnp.ones(3))
    model(X + 1, 4, {"also unused": X + 2, "x": X.astype("f8")}, total, scale=2.5, key=key)
    wanted = [X, np.ones(3, "f"), jax.random.key_data(key), np.float32(2.5)]
    assert [(x.dtype, x.tolist()) for x in asked[0][4]] == [(x.dtype, x.tolist()) for x in wanted]
    jax.jit(optimize(row_sums, **FUSING))(X)
    assert asked[1][4] == [None]


def test_a_warm_call_runs_neither_passes_nor_check(asked, monkeypatch):
    runs = []
    monkeypatch.setattr(
        rewriting, "run_pipeline", lambda *given: runs.append(1) or run_pipeline(*given)
    )
    texts = [optimize(row_sums, **FUSING).lower(X).as_text() for _ in range(2)]
    assert (len(runs), len(asked)) == (1, 1)
    assert "stablehlo.reduce" in texts[1]


def test_a_ruling_holds_only_for_its_settings(asked, monkeypatch, rewrite_to):
    rewrite_to(lambda text: text.replace(".add", ".subtract"))
    fast_math = {"xla_cpu_enable_fast_math": True}
    for options in ({}, {"strict_fp": True}, {"compiler_options": fast_math}):
        optimize(row_sums, **options).lower(X)
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_max_isa=AVX")
    optimize(row_sums).lower(X)
    assert [earlier for *_, earlier, _ in asked] == [None] * 4
    assert asked[1][3].strict_fp
    assert dict(asked[2][3].xla_options) == fast_math


def test_a_users_pass_runs_again_when_it_is_redefined(asked):
    for name in ("sine", "cosine"):
        with registry.scope():

            @pattern("stablehlo.tanh")
            def mine(op, rewriter, name=name):
                rewriter.replace(op, getattr(ops, name)(op.operands[0]))

            assert f"stablehlo.{name}" in optimize(jnp.tanh, "mine").lower(X).as_text()
    assert len(asked) == 2


@pytest.mark.parametrize("damage", ["cut", "changed", "unwritable"])
def test_a_bad_cache_costs_only_time(damage, asked, tmp_path, monkeypatch):
    for _ in range(2):
        assert optimize(row_sums, **FUSING)(X).tolist() == X.sum(1).tolist()
        for path in tmp_path.glob("cache/*/*"):
            data = path.read_bytes()
            path.write_bytes(data[:70] if damage == "cut" else data.replace(b"add", b"xor") + b" ")
        if damage == "unwritable":
            monkeypatch.setenv("HLOEVAL_CACHE", f"{__file__}/cache")
    assert len(asked) == 2


def test_a_check_that_fails_keeps_the_original_and_is_tried_again(monkeypatch):
    def crash(*_):
        raise WorkerFailure("crash", "", "the worker crashed")

    with monkeypatch.context() as patch, dropped("crashed"):
        patch.setattr(Worker, "call", crash)
        assert "stablehlo.reduce" not in optimize(row_sums, **FUSING).lower(X).as_text()
    assert "stablehlo.reduce" in optimize(row_sums, **FUSING).lower(X).as_text()


def test_a_rewrite_that_the_check_could_run_only_with_guards_is_dropped(rewrite_to):
    def pick(x, index):
        return jax.lax.dynamic_slice(x[0], [jnp.abs(index)], [1], allow_negative_indices=False)

    loop = lambda x, index: pick(jax.lax.map(jnp.sin, x), index)
    assert "stablehlo.while" not in optimize(loop, force=True).lower(X, 2).as_text()
    rewrite_to(lambda text: text.replace("module ", "module @unguarded ", 1))
    with dropped("may miscompile"):
        optimize(pick).lower(X, 2)


def test_where_nothing_runs_only_an_exact_rewrite_is_used(monkeypatch):
    monkeypatch.setattr(checking, "by_running", None)
    for_gpu = lambda f: optimize(f, force=True).trace(X).lower(lowering_platforms=("cuda",))
    assert "stablehlo.while" not in for_gpu(lambda x: jax.lax.map(jnp.sin, x)).as_text()
    with dropped("proved only reordered"):
        assert "stablehlo.reduce" not in for_gpu(row_sums).as_text()


def test_prices_that_were_fitted_for_gpu_serve_cuda(monkeypatch):
    seen = []
    monkeypatch.setattr(
        rewriting, "run_pipeline", lambda text, _, s: seen.append(s.prices) or Outcome(text, 0, 0)
    )
    prices.store("gpu", {"KERNEL": 5.0})
    optimize(row_sums).trace(X).lower(lowering_platforms=("cuda",))
    assert seen == [{"KERNEL": 5.0}]


def test_threads_get_their_own_arguments_and_rulings():
    def run(rows):
        fast = optimize(row_sums, **FUSING)
        return fast(X[:rows]).tolist(), "stablehlo.reduce" in fast.lower(X[:rows]).as_text()

    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(run, (1, 2, 3)))
    assert results == [(X[:rows].sum(1).tolist(), True) for rows in (1, 2, 3)]


def test_two_threads_leave_the_collectors_thresholds_alone():
    """The one that starts first ends first, while the other is still within its passes."""
    before, text = gc.get_threshold(), jax.jit(jnp.tanh).lower(X).as_text()
    entered, may_end = ([threading.Event() for _ in "ab"] for _ in "ab")
    with registry.scope(), ThreadPoolExecutor(2) as threads:

        @pattern("stablehlo.tanh")
        def pause(op, rewriter):
            turn = entered[0].is_set()
            entered[turn].set()
            may_end[turn].wait(60)

        runs = []
        for event in entered:
            runs.append(threads.submit(run_pipeline, text, pause))
            event.wait(60)
        for event, run in zip(may_end, runs, strict=True):
            event.set()
            run.result()
    assert gc.get_threshold() == before


# JAX itself cannot lower or compile in a forked process, so the child has modules checked directly.
FORKING = """
import atexit, os, jax, numpy as np, hloeval
from hloeval.evaluator.jit.call import Call, Options
from hloeval.evaluator.jit.checking import ruling_on
from hloeval.evaluator.runtime import forkserver

x = np.ones((3, 8), "f")
def rewrites(rows):
    fast = hloeval.optimize(lambda x: sum(x[:, k] for k in range(8)), force=True)
    return "stablehlo.reduce" in fast.lower(x[:rows]).as_text()

add, subtract = (jax.jit(f).lower(x, x).as_text() for f in (jax.lax.add, jax.lax.sub))
call = Call("add", Options("", *[False] * 4, ()), "cpu", add, add, {}, False, lambda: [x, x])
assert rewrites(1) and hloeval.compare(add, add)
server = forkserver.client()
if (child := os.fork()) == 0:
    assert ruling_on(call, subtract, False, False).is_wrong and forkserver.client() is not server
    assert hloeval.compare(add, subtract).equivalence == "different"
    atexit._run_exitfuncs()  # ours must leave the parent its workers
    os._exit(0)
assert hloeval.compare(add, add)
assert os.waitpid(child, 0)[1] == 0
assert rewrites(2) and hloeval.compare(add, add) and forkserver.client() is server
"""


def test_a_forked_process_has_workers_of_its_own():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, timeout=100)
    assert done.returncode == 0, done.stderr.decode()

"""The list of passes, other orders, printed stages, and the verifiers."""

import os
import random
import subprocess
import sys

import pytest

import tinygcn
from tests import shapes
from tests.benchmark import code_figures
from tests.support import (
    KERNELS,
    MINIMAL,
    ROOT,
    TARGETS,
    TRAPS,
    error_of,
    example,
    machine_stage,
    outcome,
    wrap,
)
from tinygcn.pipeline import PIPELINE
from tinygcn.tools.catalog import STOCK, is_needed, label_runs
from tinygcn.tools.ordering import check_order

NAMES = [each.__name__ for each in PIPELINE]
OPTIONAL = [name for name in dict.fromkeys(NAMES) if not is_needed(name)]


def test_the_pipeline_at_O0():
    assert " ".join(MINIMAL) == (
        "remove_incompatible inline ssa resolve_features address_spaces lower_lds lower_pointers "
        "unify_exits fix_irreducible lower_division loop_form divergence structurizer isel "
        "control_flow regalloc waitcnt hazards emitter"
    )


def test_the_default_pipeline():
    assert " ".join(NAMES) == (
        "remove_incompatible inline ssa resolve_features address_spaces lower_lds lower_pointers "
        "fold promote_alloca unify_exits simplify_cfg if_convert fix_irreducible "
        "loop_form licm divergence unswitch rotate fold unroll fold unroll fold promote_alloca "
        "divide_by_constants lower_division simplify_cfg fold_offsets fold cse dce licm "
        "cluster_loads loop_form divergence structurizer annotate_uniform isel "
        "control_flow trim_masks m0_merge regalloc waitcnt hazards emitter"
    )


@pytest.mark.parametrize("name", OPTIONAL)
def test_skipping_an_optional_pass_changes_no_result(name):
    for path in KERNELS[OPTIONAL.index(name) % 5 :: 5]:
        text = path.read_text()
        assert outcome(tinygcn.run(text, skip=[name])) == outcome(tinygcn.interpret(text))


@pytest.mark.parametrize("name", MINIMAL[:-1])
def test_skipping_a_needed_pass_names_it_and_one_that_needs_it(name):
    with pytest.raises(tinygcn.UsageError, match=rf"^\w+ needs {name} "):
        tinygcn.compile(example("kernels/saxpy"), skip=[name])


def test_an_analysis_goes_stale():
    passes = [*MINIMAL[: MINIMAL.index("structurizer")], "fold", "structurizer"]
    with pytest.raises(tinygcn.UsageError, match="structurizer needs divergence .*again"):
        tinygcn.compile(example("kernels/saxpy"), passes=passes)


def random_order(rng):
    """Passes picked at random from those that may come next, until the emitter has run."""
    names = []
    while "emitter" not in names:
        wanted = next(name for name in MINIMAL if name not in names)
        for name in [rng.choice(list(STOCK)), rng.choice(list(STOCK)), wanted]:
            repairs = [[], ["ssa"], ["ssa", "loop_form"], ["ssa", "loop_form", "divergence"]]
            for repair in [*repairs, [*repairs[-1], "structurizer"]] if name == wanted else [[]]:
                try:
                    check_order(names, [*repair, name])
                except tinygcn.UsageError:
                    continue
                names += [*repair, name]
                break
    return names


@pytest.mark.parametrize("seed", range(20))
def test_any_order_that_is_accepted_is_right(seed):
    path = (TRAPS + KERNELS)[seed * 7 % 34]
    report = tinygcn.check(path.read_text(), passes=random_order(random.Random(seed)))
    assert report.verdict == "right", report


@pytest.mark.parametrize("name", ["kernels/dot_product", "traps/temporal_bool", "whiteboard/m0"])
def test_every_stage_reads_back_runs_and_compiles_further(name):
    text = example(name)
    right = outcome(tinygcn.interpret(text))
    for label in label_runs(NAMES):
        stage = str(tinygcn.transform(text, stop_after=label))
        again = str(tinygcn.transform(stage, passes=[]))
        assert again == stage or ".machine" in stage, label
        assert outcome(tinygcn.run(stage, passes=[])) == right, label
        assert outcome(tinygcn.run(stage)) == right, label


@pytest.mark.parametrize("label", ["ssa", "structurizer", "isel", "regalloc", "emitter"])
def test_check_accepts_a_stage(label):
    stage = str(tinygcn.transform(example("traps/swap_cycle"), stop_after=label, optimize=False))
    assert tinygcn.check(stage).verdict == "right"


@pytest.mark.parametrize(
    ("history", "body", "message"),
    [
        ("ssa", "x = add n, 1; x = add n, 2", "assigned twice"),
        (
            "ssa",
            "c = lt i, n; br c, a, j; a: x = add i, 1; br j; j: sendmsg x",
            "not assigned on every path",
        ),
        ("fix_irreducible", "c = lt i, n; br c, a, b; a: br b; b: br c, a, j; j:", "two entries"),
        ("loop_form", "br a; a: c = lt i, n; br c, a, j; j: x = not c", "needs a phi"),
        ("address_spaces", "x = load out[i]", "no address space"),
    ],
)
def test_the_ir_verifier(history, body, message):
    assert message in error_of(tinygcn.compile, f"stage gfx803 after {history}\n{wrap(body)}")[1]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "s_cbranch_scc0 j\na:\ns_mov_b32 %s0, 1\nj:\ns_not_b32 %s1, %s0",
            "%s0 can be read before",
        ),
        ("s_branch j\nv_mov_b32 %v0, 0\nj:", "at the end of its block"),
        ("jump j\nj:", "pseudo-instruction is left"),
        ("s_branch nowhere", "unknown label"),
    ],
)
def test_the_machine_verifier(body, message):
    assert message in error_of(tinygcn.compile, machine_stage(body))[1]


def test_a_result_that_depends_on_the_order_of_atomics_blames_no_pass():
    report = tinygcn.check(
        wrap("slot = atomic_add out[0], 1; slot = add slot, 1; store out[slot], i", group=8)
    )
    assert (report.verdict, report.culprit, report.line) == ("unordered", "", 4)


@pytest.mark.parametrize(
    "text", [shapes.block_chain(5000), shapes.nested_ifs(3000)], ids=["5,000 blocks", "500 deep"]
)
@pytest.mark.parametrize("optimize", [False, True])
def test_large_graphs(text, optimize):
    assert outcome(tinygcn.run(text, optimize=optimize)) == outcome(tinygcn.interpret(text))


@pytest.mark.parametrize("target", TARGETS)
def test_the_promised_figures(target):
    (mean, control, worst, lower_occupancy), _ = code_figures(target)
    assert mean <= 1.0 and control <= 0.5 and worst <= 1.5 and lower_occupancy == 0


def test_the_output_does_not_depend_on_the_hash_seed():
    script = """if True:
        import tinygcn, tests.generator as g, tests.support as s
        for text in [*map(g.generate, range(8)), s.example("kernels/tokenizer")]:
            print(tinygcn.compile(text, **s.SMALLEST))
            print(tinygcn.compile(text, stop_after="structurizer"))"""
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=ROOT, env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in "123"
    }
    assert len(outputs) == 1


def test_the_order_of_an_ifs_two_sides_is_an_order_of_atomics_too():
    body = """c = eq i, 0; c = not c; br c, a, b
        a: x = atomic_add out[0], 1; store out[1], x; ret; b: atomic_add out[0], 1"""
    assert tinygcn.check(wrap(body, group=2)).verdict == "unordered"

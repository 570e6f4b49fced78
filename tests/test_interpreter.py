"""What programs mean, and the run-time errors."""

import math
import random
from fractions import Fraction

import pytest

import tinygcn
from tests.support import assert_right, error_of, example, wrap
from tinygcn.numeric import bits_float, float_bits, fma

TWO_WAVES = {"group": 128, "launch": "out = range 128  n = 3"}


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        (
            "k = add i, 2; x = load out[k]",
            5,
            "out[64] is out of bounds: it has 64 elements (lanes 62-63 of group 0)",
        ),
        ("x = sdiv n, i", 4, "division by zero (lane 0 of"),
        ("a = alloca i32[1]; x = load a[0]; x = add x, 1; store out[i], x", 7, "'x' is undef"),
        ("c = lt undef, 1; br c, a, a; a:", 5, "the condition 'c' is undef"),
        ("store out[0], i", 4, "race on out[0]"),
        ("x = load out[0]; store out[i], x", 5, "the load by lane 1 of group 0 on line 4"),
        ("x = load out[0]; atomic_add out[0], 1", 5, "race"),
        ("c = lt i, 60; br c, a, b; a: barrier; br b; b:", 6, "together; missing (lanes 60-63"),
        ("c = lt i, 1; br c, a, b; a: ret; b: sendmsg 1", 7, "missing (lane 0 of"),
        (
            "br loop; loop: x = any true; i = sub i, 1; c = gt i, 0; br c, loop, done; done:",
            5,
            "together",
        ),
        ("c = lt i, 9; br c, a, b; a: br b; b: x = any c; br false, a, done; done:", 7, "together"),
    ],
)
def test_run_time_errors(body, line, message):
    found = error_of(tinygcn.interpret, wrap(body))
    assert found[0] == line and message in found[1], found


def test_a_forgotten_barrier_is_caught_though_lockstep_would_hide_it():
    text = example("traps/lds_layout").replace("  barrier\n", "")
    assert "race on big" in error_of(tinygcn.run, text)[1]


def test_no_barrier_orders_groups():
    text = wrap("barrier; m = local_id; store out[m], 1; barrier").replace(
        "launch k", "launch k groups 2"
    )
    assert "of group 0" in error_of(tinygcn.interpret, text)[1]


@pytest.mark.parametrize(
    "body",
    [
        "c = lt i, 64; br c, a, b; a: barrier; ret; b: barrier",
        "c = lt i, 64; br c, a, b; a: barrier; ret; b:",
        (
            "k = lshr i, 6; br loop; loop: c = eq k, 0; k = sub k, 1; "
            "br c, wait, loop; wait: barrier; br false, loop, b; b:"
        ),
    ],
    ids=["another barrier", "one wave has returned", "another iteration"],
)
def test_waves_must_meet_at_one_barrier(body):
    assert "all lanes of the group" in error_of(tinygcn.interpret, wrap(body, **TWO_WAVES))[1]


def test_whole_waves_may_disagree_around_a_wave_operation():
    text = wrap("c = lt i, 64; br c, a, b; a: sendmsg 1; br b; b: sendmsg i", **TWO_WAVES)
    assert tinygcn.run(text)[0].messages == [[1, 0], [64]]


def test_shuffle_needs_its_lane():
    assert "does not exist" in error_of(tinygcn.interpret, wrap("x = shuffle i, 9", group=8))[1]


def test_an_endless_loop_is_stopped_and_the_limit_can_be_raised():
    assert "250,000" in error_of(tinygcn.run, wrap("br spin; spin: br spin", group=1))[1]
    text = wrap("k = 0; br loop; loop: k = add k, 1; c = lt k, 100; br c, loop, done; done:")
    assert "--max-steps" in error_of(tinygcn.run, text, max_steps=100)[1]
    assert tinygcn.run(text, max_steps=1000)[0].instructions > 100


def test_a_huge_launch_compiles_but_is_not_run():
    text = wrap("ret", launch="out = zeros 200000000  n = 0")
    assert "s_endpgm" in tinygcn.compile(text)
    assert "at most" in error_of(tinygcn.run, text)[1]


@pytest.mark.parametrize(
    ("operation", "a", "b", "result"),
    [
        ("fmin a, b", "0.0", "-0.0", -0.0),
        ("fmax a, b", "-0.0", "0.0", 0.0),
        ("fmin nan, b", "0", "2", 2.0),
        ("fmax a, nan", "2", "0", 2.0),
        ("fdiv a, b", "1", "-0.0", -math.inf),
        ("fdiv a, b", "5", "3", 1.6666667461395264),
        ("fmul a, b", "1e30", "1e30", math.inf),
        ("fneg a", "0", "0", -0.0),
        ("fsqrt a", "-0.0", "0", -0.0),
    ],
)
def test_float_edges(operation, a, b, result):
    text = f"kernel k(out: f32*, a: f32, b: f32) group 1 {{\n nan = fsqrt -1.0\n x = {operation}\n"
    text += f" store out[0], x\n ret\n}}\nlaunch k {{ out = [9]  a = {a}  b = {b} }}"
    assert repr(tinygcn.interpret(text)[0].buffers["out"]) == repr([result])
    assert_right(text)


def test_fma_rounds_once():
    rng = random.Random(1)
    for _ in range(3000):
        # A product that lies just beside half a unit of c, where rounding twice goes wrong.
        near = rng.randrange(1, 300) * 2.0**-23
        a, b = rng.choice([1, -1]) * (1 + near), 2.0**-24 * (1 - near)
        c = 1 + rng.randrange(2, 2**22) * 2.0**-23
        exact = Fraction(a) * Fraction(b) + Fraction(c)
        neighbours = [bits_float(float_bits(c) + step) for step in (-1, 0, 1)]
        nearest = min(neighbours, key=lambda each: abs(Fraction(each) - exact))
        assert bits_float(float_bits(fma(a, b, c))) == nearest


def test_undef_may_be_returned():
    top = "func f(i: i32) -> i32 {\n c = lt i, 2\n br c, a, b\n a: x = 9\n br b\n b: ret x\n}\n"
    text = wrap("x = call f(i); c = lt i, 2; br c, a, b; a: store out[i], x; br b; b:", top=top)
    assert tinygcn.run(text)[0].buffers["out"][:4] == [9, 9, 2, 3]


def test_a_funcs_array_is_the_same_one_at_its_next_call():
    top = "func f(x: i32) -> i32* {\n p = alloca i32[1]\n store p[0], x\n ret p\n}\n"
    body = """k = 0; br loop; loop: old = new; new = call f(k); k = add k, 1; c = lt k, n
        br c, loop, done; done: x = load old[0]; store out[i], x"""
    assert tinygcn.interpret(wrap(body, top=top))[0].buffers["out"][0] == 2
    assert_right(wrap(body, top=top))

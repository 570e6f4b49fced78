import re

import pytest

import tinygcn
from tests.support import (
    SMALLEST,
    TARGETS,
    assert_right,
    error_of,
    example,
    machine_after,
    ops,
    wrap,
)


def pressure(count, source):
    """A kernel in which `count` values, divergent or uniform like `source`, are live at once."""
    made = [f"v{k} = mul v{k - 1}, v{k - 1}; v{k} = add v{k}, {k}" for k in range(1, count)]
    used = [f"x = xor x, v{k}" for k in reversed(range(count))]
    return wrap("; ".join([f"v0 = {source}; x = n", *made, *used, "store out[i], x"]))


@pytest.mark.parametrize("target", TARGETS)
def test_saxpy_is_small(target):
    kernel = tinygcn.transform(example("kernels/saxpy"), target=target).machine["saxpy"]
    assert kernel.descriptor["next_free_vgpr"] <= 8


def test_pairs_are_aligned():
    body = (
        "s_mov_b32 %s0, s4; s_mov_b64 %s[2:3], exec; s_cmp_eq_i32 %s0, s6; s_cmp_lg_u64 %s[2:3], 0"
    )
    assert "s_mov_b64 s[4:5], exec" in machine_after("regalloc", body)


def test_the_sides_of_an_if_share_a_vgpr_but_not_an_sgpr():
    body = """entry: !lanes(a b); {0}_mov_b32 %{0}0, 1; a: !lanes(j); {0}_mov_b32 %{0}1, 2
    {0}_not_b32 %{0}2, %{0}1
        b: !lanes(j); {0}_not_b32 %{0}3, %{0}0; j:"""
    assert "v_mov_b32 v0, 1; a:; v_mov_b32 v0, 2" in machine_after("regalloc", body.format("v"))
    assert "s_mov_b32 s4, 1; a:; s_mov_b32 s5, 2" in machine_after("regalloc", body.format("s"))


def test_registers_that_were_equal_once_are_not_merged():
    # %s0 once equalled %s1, but by the last copy its register holds %s2.
    body = """s_mov_b32 %s0, 1; s_mov_b32 %s1, %s0; s_add_i32 %s2, %s1, 5; s_mov_b32 %s3, %s1
        loop:; s_mov_b32 %s0, %s2; s_cbranch_scc1 loop
        more:; s_cmp_eq_i32 %s0, %s3; s_mov_b32 %s3, %s0; s_cmp_eq_i32 %s3, 0"""
    compare = re.search(r"s_cmp_eq_i32 (\w+), (\w+)", machine_after("regalloc", body))
    assert compare[1] != compare[2]


@pytest.mark.parametrize(
    ("source", "store"), [("i", "buffer_store_dword"), ("n", "v_writelane_b32")]
)
def test_spills(source, store):
    text = pressure(80, source)
    program = tinygcn.transform(text, **SMALLEST)
    descriptor = program.machine["k"].descriptor
    assert store in ops(program) and store not in ops(tinygcn.transform(text))
    assert descriptor["next_free_vgpr"] <= 8 and descriptor["next_free_sgpr"] + 2 <= 24
    assert_right(text, **SMALLEST)


def test_slots_beyond_the_reach_of_an_offset():
    text = pressure(12, "i").replace("x = n", "a = alloca i32[2000]\nstore a[i], n\nx = load a[i]")
    assert "s_mov_b32 s7" in tinygcn.compile(text, **SMALLEST)
    assert_right(text, **SMALLEST)


def test_a_constant_is_made_again_and_not_stored():
    made = "; ".join(f"v_mov_b32 %v{k}, {k}" for k in range(12))
    used = "; ".join(f"v_not_b32 %v{20 + k}, %v{k}" for k in range(12))
    assert "buffer" not in machine_after("regalloc", f"{made}; {used}", **SMALLEST)


def test_too_many_spilled_sgprs_are_refused():
    assert "allow more registers" in error_of(tinygcn.compile, pressure(400, "n"), **SMALLEST)[1]

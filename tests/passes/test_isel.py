import pytest

import tinygcn
from tests.support import SMALLEST, TARGETS, after, assert_right, ops, wrap


def test_a_uniform_loop_counts_in_an_sgpr_and_branches_on_scc():
    text = wrap(
        "k = 0; br loop; loop: store out[i], k; k = add k, 1; c = lt k, n; br c, loop, done; done:"
    )
    for optimize in (False, True):
        assembly = tinygcn.compile(text, optimize=optimize)
        assert "s_add_i32" in assembly and "s_cbranch_scc1" in assembly
        assert "exec" not in assembly


def test_the_constant_bus_carries_one_scalar():
    program = after("isel", "a = itof i; b = fma a, 1234.5, 0.3; c = fma a, 2.0, 0.5")
    assert ops(program)[-5:-1] == ["v_mov_b32", "v_mov_b32", "v_fma_f32", "v_fma_f32"]


def test_sources_are_swapped_to_keep_a_literal():
    assert ops(after("isel", "x = sub i, 1000", target="gfx906"))[-2] == "v_subrev_u32"


@pytest.mark.parametrize(
    ("target", "load", "add"),
    [("gfx803", "flat_load_dword", "v_add_co_u32"), ("gfx906", "global_load_dword", "v_add_u32")],
)
def test_each_target_gets_its_own_opcodes(target, load, add):
    assert {load, add} <= set(ops(after("isel", "x = load out[i]", target=target)))


def test_only_gfx803_sets_m0_for_lds():
    text = wrap("store a[i], 1", top="lds a: i32[64]\n")
    assert ["m0" in tinygcn.compile(text, target=target) for target in TARGETS] == [True, False]


@pytest.mark.parametrize("tested", ["i", "n"])
def test_a_pointer_may_choose_between_arrays_of_any_space(tested):
    body = f"""p = alloca i32[2]; q = alloca i32[2]; c = lt {tested}, 9
        r = select c, p, q; store r[1], i; x = load r[1]
        s = select c, a, b; store s[i], x; x = load s[i]
        t = select c, out, other; store t[i], x"""
    text = wrap(
        body,
        top="lds a: i32[64]\nlds b: i32[64]\n",
        launch="out = zeros 64  other = zeros 64  n = 3",
    )
    for optimize in (False, True):
        assert_right(text.replace("n: i32", "other: i32*, n: i32"), optimize=optimize)


def test_offsets_past_the_reach_of_their_fields():
    body = """a = alloca i32[3000]; b = alloca i32[3000]; k = and i, 1
        store a[k], 1; store b[2999], i; store b[k], 2; x = load b[2999]
        y = load out[300000]; x = add x, y; far = add i, 2000; store out[far], x; store out[i], x"""
    text = wrap(body, launch="out = range 300001  n = 0")
    for target in TARGETS:
        assert tinygcn.run(text, target=target)[0].buffers == tinygcn.interpret(text)[0].buffers


def test_many_parameters_under_few_registers():
    names = [f"p{k}" for k in range(40)]
    text = wrap(
        "; ".join(["x = i", *(f"x = add x, {name}" for name in names), "store out[i], x"]),
        launch="out = zeros 64 n = 0 "
        + " ".join(f"{name} = {k * k}" for k, name in enumerate(names)),
    )
    assert_right(
        text.replace("n: i32", ", ".join(f"{name}: i32" for name in ["n", *names])), **SMALLEST
    )


def test_undef_operands_compile():
    assert_right(
        """x = add undef, i; f = fneg undef; c = lt i, 0; y = select undef, i, n; br c, never, done
        never: z = load undef[undef]; store undef[z], undef; sendmsg undef
        br undef, done, never; done:""",
        optimize=False,
    )

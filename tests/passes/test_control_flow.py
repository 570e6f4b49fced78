from tests.support import after, assert_right


def lowered(body):
    kernel = after("control_flow", body).machine["k"]
    return [str(i) for i in kernel.instructions() if "_b64" in i.op or i.form == "branch"]


def test_a_loop_with_one_exit_just_narrows_exec():
    lines = lowered("k = 0; br loop; loop: k = add k, 1; c = lt k, i; br c, loop, done; done:")
    assert [line.split()[0] for line in lines] == [
        "s_mov_b64",
        "s_and_b64",
        "s_cbranch_execnz",
        "s_mov_b64",
    ]


def test_a_uniform_if_leaves_exec_alone():
    assert lowered("c = lt n, 2; br c, a, b; a: br j; b: br j; j:") == [
        "s_cbranch_scc0 b",
        "s_branch j",
    ]


def test_the_opposite_of_a_float_test_is_true_on_nan():
    assert_right(
        """f = fsqrt -1.0; g = itof i; f = fadd f, g; c = flt f, 1.0; br c, a, b
        a: store out[i], 1; br j; b: store out[i], 2; br j; j:""",
        optimize=False,
    )

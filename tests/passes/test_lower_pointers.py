from tests.support import after, assert_right, ops


def test_a_pointer_may_stray_past_32_bits_and_come_back():
    body = (
        "p = addr out[0x7fffffff]; p = addr p[0x7fffffff]; "
        "p = addr p[-2147483647]; k = sub i, 0x7fffffff; store p[k], n"
    )
    assert "addr" not in ops(after("lower_pointers", body))
    assert_right(body)


def test_a_pointer_that_steps_round_a_loop_becomes_an_index():
    body = (
        "p = out; k = 0; br loop; loop: x = load p[0]; p = addr p[1]; "
        "k = add k, 1; c = lt k, n; br c, loop, done; done:"
    )
    phis = [
        i
        for i in after("fold", body, ["lower_pointers"]).kernels[0].instructions()
        if i.op == "phi"
    ]
    assert [phi.result.type for phi in phis] == ["i32", "i32"]

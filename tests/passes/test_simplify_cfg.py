from tests.support import after, assert_right


def test_a_chain_becomes_one_block():
    assert (
        len(after("simplify_cfg", "br a; a: store out[i], 1; br b; b: br c; c:").kernels[0].blocks)
        == 1
    )


def test_an_empty_header_stays_so_that_two_loops_do_not_become_one():
    assert_right("""r = 0; k = 0; br outer; outer: br inner
        inner: k = add k, 1; c = lt k, i; br c, inner, tail
        tail: x = readfirstlane k; store out[i], x; k = 0; r = add r, 1; u = lt r, n
        br u, outer, done; done:""")

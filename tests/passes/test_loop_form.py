from tests.support import after, ops


def test_two_entries_and_two_back_edges_get_one_block_each():
    kernel = after(
        "loop_form",
        """c = lt i, n; br c, loop, other; other: br loop
        loop: br c, loop, tail; tail: br c, loop, done; done:""",
    ).kernels[0]
    sources = [
        block.name for block in kernel.blocks if "loop" in [s.name for s in block.successors]
    ]
    assert sources == ["loop.preheader", "loop.latch"]


def test_a_value_gets_a_phi_at_each_loop_that_it_leaves():
    program = after(
        "loop_form",
        """c = lt i, n; br outer; outer: br inner
        inner: x = load out[0]; br c, inner, middle
        middle: br c, outer, done; done: store out[i], x""",
    )
    assert ops(program).count("phi") == 2

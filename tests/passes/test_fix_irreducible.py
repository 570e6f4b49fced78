from tests.support import after, assert_right, example, wrap
from tinygcn.ir.loops import find_loops


def test_loops_become_natural_and_no_block_is_copied():
    text = example("kernels/tokenizer")
    before, kernel = (
        after(name, text, ["inline", "ssa"]).kernels[0] for name in ("dce", "fix_irreducible")
    )
    assert find_loops(before).irreducible and not find_loops(kernel).irreducible
    assert str(kernel).count("load") == str(before).count("load")


def test_a_barrier_in_an_irreducible_loop_that_all_lanes_walk_alike():
    assert_right(
        wrap(
            """k = 0; c = lt n, 9; br c, a, b
        a: barrier; br b
        b: k = add k, 1; more = lt k, n; br more, a, done; done: store out[i], k""",
            128,
            "out = zeros 128  n = 3",
        )
    )


def test_a_state_machine_gets_one_header_and_one_phi_for_each_variable():
    kernel = after("fix_irreducible", example("kernels/tokenizer"), ["inline", "ssa"]).kernels[0]
    outer = [loop for loop in find_loops(kernel).all if not loop.parent]
    stems = [phi.result.name.partition(".")[0] for phi in outer[0].header.phis]
    assert len(outer) == 1 and stems.count("word_count") == 1

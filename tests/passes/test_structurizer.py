import pytest

from tests.support import after, assert_right, example


def plan(text):
    blocks = after("structurizer", text).kernels[0].blocks
    return {block.name: {**block.marks, **block.terminator.marks} for block in blocks}


def test_uniform_branches_park_no_lanes():
    marks = plan("c = lt n, 2; br c, a, b; a: br j; b: br j; j:")
    assert not any("parks" in each or "waits" in each for each in marks.values())


def test_a_uniform_edge_parks_if_it_would_pass_waiting_lanes():
    marks = plan("""c = lt i, 2; br c, a, b
        a: u = lt n, 2; br u, b, j
        b: store out[i], 1; br j; j:""")
    assert "divergent" not in marks["a"] and marks["a"]["parks"] == "j"


def test_lanes_that_left_a_loop_wait_during_all_of_it():
    marks = plan("""br loop
        loop: u = lt n, 2; br u, body, far
        body: c = lt i, 2; br c, loop, near
        near: store out[i], 1; br far; far:""")
    assert marks["loop"]["parks"] == "far"
    assert marks["near"]["parent"] == marks["far"]["parent"] == "entry"


def test_a_loop_is_contiguous_whatever_the_order_of_the_text():
    marks = plan("br loop; done: ret; latch: br loop; loop: c = lt i, 2; br c, done, latch")
    assert list(marks) == ["entry", "loop", "latch", "done"]


def test_no_block_is_added_or_copied_and_the_listing_shows_the_nesting():
    text = example("kernels/stencil")
    before = after("divergence", text).kernels[0]
    kernel = after("structurizer", text).kernels[0]
    assert sorted(b.name for b in kernel.blocks) == sorted(b.name for b in before.blocks)
    indent = {b.name: len(str(b)) - len(str(b).lstrip()) for b in kernel.blocks}
    assert indent["done"] == 0 < indent["write"] == indent["check_left"] < indent["check_right"]


@pytest.mark.parametrize("sides", ["spin, done", "done, spin"])
def test_an_endless_loop_that_no_lane_enters(sides):
    test = "lt" if sides.startswith("spin") else "ge"
    assert_right(f"c = {test} i, 0; br c, {sides}; spin: br spin; done: store out[i], 5")

import pytest

from tests.support import after, assert_right, example


def blocks_of(text):
    """The blocks by name, in the structurizer's order."""
    [kernel] = after("structurizer", text).kernels
    return {block.name: block for block in kernel.blocks}


def indentation(block):
    text = str(block)
    return len(text) - len(text.lstrip())


def test_uniform_branches_park_no_lanes():
    blocks = blocks_of("""
    kernel k(n: i32) {
    entry:
      c = lt n, 2
      br c, yes, no
    yes:
      br join
    no:
      br join
    join:
      ret
    }
    """)
    for block in blocks.values():
        assert not block.plan.parks and not block.plan.waits


def test_a_uniform_edge_parks_if_it_would_pass_waiting_lanes():
    blocks = blocks_of("""
    kernel k(out: i32*, n: i32) {
    entry:
      i = global_id
      c = lt i, 2
      br c, ask, write
    ask:
      u = lt n, 2
      br u, write, join
    write:
      store out[i], 1
      br join
    join:
      ret
    }
    """)
    assert "divergent" not in blocks["ask"].terminator.marks
    assert blocks["ask"].plan.parks == [blocks["join"]]


def test_lanes_that_left_a_loop_wait_during_all_of_it():
    blocks = blocks_of("""
    kernel k(out: i32*, n: i32) {
    entry:
      i = global_id
      br loop
    loop:
      u = lt n, 2
      br u, body, far
    body:
      c = lt i, 2
      br c, loop, near
    near:
      store out[i], 1
      br far
    far:
      ret
    }
    """)
    assert blocks["loop"].plan.parks == [blocks["far"]]
    assert blocks["near"].plan.parent is blocks["entry"]
    assert blocks["far"].plan.parent is blocks["entry"]


def test_a_loop_is_contiguous_whatever_the_order_of_the_text():
    blocks = blocks_of("""
    kernel k() {
    entry:
      i = global_id
      br loop
    done:
      ret
    latch:
      br loop
    loop:
      c = lt i, 2
      br c, done, latch
    }
    """)
    assert list(blocks) == ["entry", "loop", "latch", "done"]


def test_no_block_is_added_or_copied():
    text = example("kernels/stencil")
    [before] = after("divergence", text).kernels
    [kernel] = after("structurizer", text).kernels
    assert sorted(map(repr, kernel.blocks)) == sorted(map(repr, before.blocks))


def test_the_listing_shows_the_nesting():
    blocks = blocks_of(example("kernels/stencil"))
    indent = {name: indentation(block) for name, block in blocks.items()}
    assert indent["done"] == 0 < indent["write"] == indent["check_left"] < indent["check_right"]


@pytest.mark.parametrize(("compare", "sides"), [("lt", "spin, done"), ("ge", "done, spin")])
def test_the_wave_skips_an_endless_loop_that_no_lane_enters(compare, sides):
    assert_right(f"""
    kernel k(out: i32*) {{
    entry:
      i = global_id
      c = {compare} i, 0
      br c, {sides}
    spin:
      br spin
    done:
      store out[i], 5
      ret
    }}
    launch k {{ out = zeros 64 }}
    """)

import pytest

import tinygcn
from tests.support import MINIMAL, assert_right, error_of, example, wrap

REST = [name for name in MINIMAL if name not in ("remove_incompatible", "lower_lds")]


@pytest.mark.parametrize(
    ("passes", "sizes"),
    [
        (MINIMAL, [48256, 48000, 0]),
        (["remove_incompatible", "lower_lds", *REST], [48256, 48000, 48000]),
        (["remove_incompatible", "lds_pointers", "lower_lds", *REST], [48260, 48004, 4]),
    ],
    ids=["after inline", "before inline", "through pointers"],
)
def test_three_orders_give_three_sizes_and_one_result(passes, sizes):
    text = example("traps/lds_layout")
    kernels = tinygcn.transform(text, passes=passes).machine.values()
    assert [kernel.descriptor["group_segment_fixed_size"] for kernel in kernels] == sizes
    assert_right(text, passes=passes)


def test_too_much_lds():
    text = wrap("store a[i], 1; store b[i], 1", top="lds a: i32[16384]\nlds b: i32[1]\n")
    assert error_of(tinygcn.compile, text) == (
        2,
        "with 'b', kernel 'k' needs 65,540 bytes of LDS; a group has 65,536",
    )

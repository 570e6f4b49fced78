import pytest

from tests.support import machine_after


@pytest.mark.parametrize(
    ("inside", "kept"),
    [
        ("v_mov_b32 v1, 0", False),
        ("s_load_dword %s0, s[4:5], 0", True),
        ("v_mov_b32 v1, 0; " * 9, True),
    ],
)
def test_a_skip_goes_only_over_a_few_vector_instructions(inside, kept):
    assert ("execz" in machine_after("trim_masks", f"s_cbranch_execz j; a:; {inside}; j:")) == kept


def test_lanes_are_put_straight_into_a_cleared_mask():
    body = "s_mov_b64 %s[0:1], 0; s_or_b64 %s[0:1], %s[0:1], vcc"
    assert machine_after("trim_masks", body) == "s_mov_b64 %s[0:1], vcc"


def test_a_group_of_one_wave_needs_no_barrier():
    assert [machine_after("trim_masks", "s_barrier", group=size) for size in (64, 65)] == [
        "",
        "s_barrier",
    ]

import pytest

import tinygcn
from tests.support import machine_after, ops, wrap

START = "v_not_b32 %v0, v0; "


@pytest.mark.parametrize(
    "rest",
    [
        "v_add_u32 %v1, 1, %v0; v_lshlrev_b32 %v2, %v1, %v0",
        "v_add_u32 %v1, 0x3e8, %v0; v_add_u32 %v2, %v1, %v0",
        "v_add_u32 %v1, 1, %v0; v_add_u32 %v2, %v1, %v1",
        "v_add_u32 %v1, 1, %v0; v_mov_b32 %v0, 0; v_add_u32 %v2, 2, %v1",
    ],
    ids=["a shift's amount", "a literal", "used twice", "a source changes between"],
)
def test_what_is_not_fused(rest):
    assert machine_after("peephole", START + rest, "gfx906") == START + rest


def test_a_load_and_a_store_share_their_address():
    assert (
        ops(tinygcn.transform(wrap("x = load out[i]; x = add x, 1; store out[i], x"))).count(
            "v_mad_u64_u32"
        )
        == 1
    )

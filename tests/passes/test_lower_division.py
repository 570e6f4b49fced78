import pytest

from tests.support import after, assert_right, ops, wrap

EDGES = [
    1,
    2,
    3,
    7,
    65535,
    65537,
    16777217,
    0x7FFFFFFF,
    0x80000000,
    0x80000001,
    0xFFFFFFFE,
    0xFFFFFFFF,
]


@pytest.mark.parametrize("op", ["udiv", "urem", "sdiv", "srem"])
def test_every_pair_of_edge_values(op):
    body = (
        f"a = and i, 15; b = lshr i, 4; a = load v[a]; b = load v[b]; "
        f"x = {op} a, b; store out[i], x"
    )
    text = wrap(body, group=256, launch=f"out = zeros 256  v = {(EDGES * 2)[:16]}").replace(
        "n: i32", "v: i32*"
    )
    assert op not in ops(after("lower_division", text))
    assert_right(text, optimize=False)

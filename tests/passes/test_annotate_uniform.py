import pytest

from tests.support import after, wrap


def is_scalar(body):
    text = wrap(body, launch="out = zeros 64  other = zeros 64  n = 0").replace(
        "n: i32", "other: i32*, n: i32"
    )
    return "!scalar" in str(after("annotate_uniform", text))


@pytest.mark.parametrize(
    "body",
    [
        "x = load out[n]; store out[i], x",
        "store other[i], 1; barrier; x = load out[n]",
        "c = lt n, 1; br c, a, b; a: store out[i], 1; ret; b: x = load out[n]",
    ],
)
def test_scalar(body):
    assert is_scalar(body)


@pytest.mark.parametrize(
    "body",
    [
        "x = load out[i]",
        "atomic_add out[1], 1; x = load out[n]",
        "br loop; loop: x = load out[n]; store out[i], x; c = lt x, 5; br c, loop, done; done:",
        "c = lt n, 1; p = select c, out, other; store p[i], 1; x = load out[n]",
        "a = alloca i32[1]; x = load a[0]",
    ],
)
def test_not_scalar(body):
    assert not is_scalar(body)

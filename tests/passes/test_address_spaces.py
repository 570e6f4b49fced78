import pytest

import tinygcn
from tests.support import after, error_of, wrap


def test_one_func_may_be_given_pointers_of_different_spaces():
    top = "lds a: i32[64]\nfunc put(p: i32*, k: i32) {\n store p[k], 1\n ret\n}\n"
    program = after("address_spaces", wrap("call put(out, i); call put(a, i)", top=top))
    assert [i.marks["space"] for i in program.kernels[0].instructions() if i.marks] == [
        "global",
        "lds",
    ]


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("a = alloca i32[1]; c = lt i, n; p = select c, a, out", 6, "could point to"),
        ("a = alloca i32[1]; atomic_add a[0], 1", 5, "global or LDS"),
        ("a = alloca i32[10000]; b = alloca i32[10000]", 5, "64 KiB"),
    ],
)
def test_mistakes(body, line, message):
    found = error_of(tinygcn.compile, wrap(body))
    assert found[0] == line and message in found[1]

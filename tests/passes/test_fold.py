import pytest

from tests.support import after, ops, wrap


def folded(body, **options):
    """What is stored, and the opcodes that are left besides the store."""
    program = after("dce", wrap(f"{body}; store out[i], x", **options), ["fold"])
    store = program.kernels[0].instructions()[-2]
    return str(store.operands[2]), ops(program)[1:-2]


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("x = wave_size", ("64", [])),
        ("x = add 0x7fffffff, 1", ("-2147483648", [])),
        ("x = mul 1, n", ("n", [])),
        ("y = add n, 2; x = sub y, 2", ("n", [])),
        ("y = shl n, 20; x = shl y, 20", ("0", [])),
        ("x = mul n, 8", ("x", ["shl"])),
        ("x = udiv 1, 0", ("x", ["udiv"])),
        ("f = itof n; f = fadd f, 0.0; x = ftoi f", ("x", ["itof", "fadd", "ftoi"])),
        ("c = lt 1, 2; x = 5; br c, j, a; a: x = 6; br j; j:", ("5", ["br"])),
    ],
)
def test_rules(body, result):
    assert folded(body) == result


def test_group_size_is_that_of_each_calling_kernel():
    kernel = "kernel {}(out: i32*) group {} {{\n x = call size()\n store out[0], x\n ret\n}}\n"
    text = (
        "func size() -> i32 {\n s = group_size\n ret s\n}\n"
        + kernel.format("a", 32)
        + kernel.format("b", 96)
    )
    a, b = after("fold", text).kernels
    assert "store out[0], 32" in str(a) and "store out[0], 96" in str(b)

import re

import tinygcn
from tests.support import error_of, wrap


def test_arguments_lie_in_order_and_aligned():
    assembly = tinygcn.compile("kernel k(a: f32*, b: i32, c: i32*, d: f32) { ret }")
    assert re.findall(r"\.offset: (\d+)", assembly) == ["0", "8", "16", "24"]
    assert ".amdhsa_kernarg_size 28" in assembly


def test_denormals_are_kept():
    text = "kernel k(x: f32*) {\n a = load x[0]\n a = fmul a, 0.5\n store x[0], a\n ret }\n"
    text = text.replace(") {", ") group 1 {") + "launch k { x = [1e-39] }"
    assert 4e-40 < tinygcn.run(text)[0].buffers["x"][0] < 6e-40


def test_a_name_cannot_clash_with_a_descriptor():
    assert error_of(tinygcn.compile, "kernel k() { ret }\nkernel k.kd() { ret }")[0] == 2


def test_a_branch_past_128_kib_is_refused():
    body = "; ".join(
        ["x = i; c = lt i, n; br c, long, done; long:", *["x = mul x, x"] * 16400, "br done; done:"]
    )
    line, message = error_of(tinygcn.compile, wrap(body), optimize=False)
    assert line == 6 and "128 KiB" in message

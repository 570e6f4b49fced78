"""Reading files: what people really type, and the message for each mistake."""

import pytest

import tinygcn
from tests.support import assert_right, error_of, example, wrap

SAXPY = example("kernels/saxpy")


@pytest.mark.parametrize(
    "text",
    [
        SAXPY.replace("\n", "\r\n"),
        SAXPY.replace("\n", "\r"),
        "\ufeff" + SAXPY,
        SAXPY.replace(" ", "\t"),
        SAXPY.replace(" ", "\xa0"),
        SAXPY.replace("# y[i]", "# déjà vu \u2028 \x0c y[i]"),
        SAXPY.rstrip(),
    ],
    ids=["crlf", "cr", "bom", "tabs", "no-break spaces", "accents", "no last line end"],
)
def test_a_file_as_people_save_it(text):
    assert tinygcn.compile(text) == tinygcn.compile(SAXPY)


def test_lists_span_lines_and_items_come_in_any_order():
    text = """launch k { a = [1,
        -2, 0xff,
      ] n = 4294967295 }

      kernel k(
        a: i32*,

        n: i32
      ) group 1
      {
        store a[0], n
        ret
      }"""
    assert tinygcn.run(text)[0].buffers == {"a": [-1, -2, 255]}


def test_opcodes_and_keywords_are_not_reserved():
    body = """add = 1; ret = add; bytes = add add, ret; kernel = bytes; br store
        store: store out[i], bytes; br entry.1; entry.1: store out[i], kernel"""
    assert tinygcn.run(wrap(body))[0].buffers["out"] == [2] * 64
    assert_right(wrap(body))


def test_an_integer_literal_serves_as_a_float():
    body = (
        "f = itof i; f = fadd f, 4294967295; c = lt i, 1; f = select c, 7, f; "
        "x = ftoi f; store out[i], x"
    )
    assert tinygcn.run(wrap(body))[0].buffers["out"][:2] == [7, 2**31 - 1]


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("x = addd i, 1", 4, "unknown instruction 'addd'; did you mean 'add'?"),
        ("total = 1; x = add totl, 1", 5, "did you mean 'total'?"),
        ("br dnoe; done:", 4, "did you mean 'done'?"),
        ("call nothing()", 4, "unknown func"),
        ("x = 0; y = fadd x, 1.0", 5, "0.0"),
        ("x = 1; x = lt i, n", 5, "'x' is i32 elsewhere"),
        ("x = add i, 0.5", 4, "needs i32 here"),
        ("x = add i", 4, "takes 2 operand(s)"),
        ("add i, 1", 4, "has a result"),
        ("x = sendmsg 1", 4, "has no result"),
        ("x = load n[0]", 4, "needs i32* here"),
        ("x = and 1.0, 2.0", 4, "works on i32 or bool"),
        ("br i, a, a; a:", 4, "needs bool"),
        ("x = 4294967296", 4, "32 bits"),
        ("x = 12abc", 4, "found '12abc'"),
        ("x = add global_id, 1", 4, "is an instruction"),
        ("undef = 1", 4, "reserved"),
        ("größe = 1", 4, "ASCII"),
        ("x = 1; next:", 4, "must end in 'br' or 'ret'"),
        ("ret; x = 1", 5, "expected a label"),
        ("br entry", 4, "cannot be a branch target"),
        ("br a; a: br a; a:", 6, "defined twice"),
        ("br a; a: p = alloca i32[1]", 5, "first block"),
        ("br a; a: x = phi [1, a]", 5, "each predecessor once: entry"),
        ("ret 1", 4, "takes 0 operand(s)"),
    ],
)
def test_a_mistake_in_a_body(body, line, message):
    found = error_of(tinygcn.compile, wrap(body))
    assert found[0] == line and message in found[1], found


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        ("out = zeros 4", "no value for 'n'"),
        ("out = zeros 4  n = 1  n = 2", "twice"),
        ("otu = zeros 4  n = 1", "did you mean 'out'?"),
        ("out = 4  n = 1", "needs a buffer"),
        ("out = zeros 4  n = [1]", "needs one number"),
        ("out = [0.5]  n = 1", "whole numbers"),
        ("out = zeros 268435456  n = 1", "0 to 268435455"),
    ],
)
def test_a_mistake_in_a_launch(launch, message):
    found = error_of(tinygcn.compile, wrap("ret", launch=launch))
    assert found[0] == 6 and message in found[1], found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no kernel"),
        ("kernel k() {\n ret\n", "the end of the file"),
        ("kernel k() {\n ret\nkernel j() { ret }", "expected '}'"),
        ("kernel k() group 257 { ret }", "1 to 256"),
        ("kernel k(b: bool) { ret }", "cannot take a bool"),
        ("kernel k(a: i32, a: i32) { ret }", "defined twice"),
        ("kernel k() { ret }\nfunc k() { ret }", "defined twice"),
        ("lds a: i32[1]\nkernel k(a: i32) { ret }", "LDS array"),
        (
            "kernel k() { ret }\nfunc f() {\n call f()\n ret }",
            "recursion is not allowed: f calls f",
        ),
        ("kernel k() { ret }\nlaunch j { }", "unknown kernel"),
    ],
)
def test_a_mistake_in_a_file(text, message):
    assert message in error_of(tinygcn.compile, text)[1]


def test_random_integers_are_floored_between_any_bounds():
    text = wrap("ret", launch="out = random 200, -0.5, 1.5  n = 0")
    assert set(tinygcn.interpret(text)[0].buffers["out"]) == {-1, 0, 1}

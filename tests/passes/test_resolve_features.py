import pytest

import tinygcn
from tests.support import assert_right, error_of, wrap

FAST = "func fast(a: i32) -> i32 {\n d = dot4 a, a, 0\n ret d\n}\n"
INDIRECT = "func outer(a: i32) -> i32 {\n a = call fast(a)\n ret a\n}\n"


@pytest.mark.parametrize("optimize", [False, True])
def test_a_surviving_call_is_named_though_it_was_inlined_and_its_result_is_unused(optimize):
    line, message = error_of(
        tinygcn.compile, wrap("x = call outer(i)", top=FAST + INDIRECT), optimize=optimize
    )
    assert line == 6
    assert all(word in message for word in ("call to 'fast'", "dot4 on line 2", "gfx803"))


def test_folding_sees_through_copies_not_arguments_and_returned_values():
    top = (
        FAST
        + """func lacks() -> bool {\n h = has_dot\n br h, yes, no\n yes: ret false\n no: ret true\n}
        func pick(slow: bool, a: i32) -> i32 {
          quick = not slow
          br quick, yes, no
          yes: a = call fast(a)
          br no
          no: ret a
        }\n"""
    )
    assert_right(
        wrap("a = call lacks(); b = a; x = call pick(b, i); store out[i], x", top=top),
        optimize=False,
    )


@pytest.mark.parametrize("optimize", [False, True])
def test_the_optimizer_does_not_decide_what_is_accepted(optimize):
    text = wrap("c = lt 2, 1; br c, a, b; a:; x = call fast(i); br b; b:", top=FAST)
    assert "can be reached" in error_of(tinygcn.compile, text, optimize=optimize)[1]

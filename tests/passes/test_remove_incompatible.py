import tinygcn
from tests.support import TARGETS, after, assert_right, error_of, wrap

FAST = "func fast(a: i32) -> i32 {\n d = dot4 a, a, 0\n ret d\n}\n"


def test_a_func_is_removed_only_where_the_target_lacks_its_instruction():
    text = wrap("x = call fast(i)", top=FAST)
    kept = [
        bool(after("remove_incompatible", text, target=t).functions["fast"].blocks) for t in TARGETS
    ]
    assert kept == [False, True]


def test_a_kernel_with_such_an_instruction_is_an_error_even_under_has_dot():
    text = wrap("c = has_dot; br c, a, b; a:; x = dot4 i, i, 0; br b; b:")
    assert error_of(tinygcn.compile, text)[0] == 7


def test_what_no_kernel_reaches_is_dropped():
    top = "lds a: i32[99999]\nfunc unused() {\n store a[0], 1\n ret\n}\n"
    program = after("remove_incompatible", wrap("ret", top=top))
    assert list(program.functions) == ["k"] and not program.arrays


def test_an_array_that_has_an_address_already_stays():
    top = "lds a: i32[9]\nfunc unused() {\n store a[0], 1\n ret\n}\n"
    assert_right(wrap("ret", top=top), passes=["lower_lds", "remove_incompatible"])

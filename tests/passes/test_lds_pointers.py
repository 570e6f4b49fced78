from tests.support import MINIMAL, after, assert_right, wrap


def test_the_entry_is_split_after_the_last_alloca_though_a_call_stands_between():
    top = (
        "lds big: i32[128]\nfunc echo(x: i32) -> i32 {\n store big[x], x\n"
        " x = load big[x]\n ret x\n}\n"
    )
    body = (
        "p = alloca i32[1]; x = call echo(i); q = alloca i32[1]; store p[0], x; "
        "store q[0], x; store out[i], x"
    )
    text = wrap(body, top=top, group=128, launch="out = zeros 128  n = 0")
    entry, rest, fill = after("lds_pointers", text).kernels[0].blocks
    assert [each.op for each in entry.instructions] == ["alloca", "alloca", "local_id", "eq", "br"]
    assert [each.op for each in fill.instructions] == ["lds_address", "store", "br"]
    assert rest.instructions[0].op == "barrier"
    assert_right(
        text, passes=["lds_pointers", "lower_lds", *(n for n in MINIMAL if n != "lower_lds")]
    )

from tests.support import after, assert_right, ops


def is_converted(then):
    return "select" in ops(
        after("if_convert", f"x = 0; c = lt i, n; br c, a, j; a: {then}; br j; j: store out[i], x")
    )


def test_only_short_and_harmless_sides_are_converted():
    assert is_converted("x = add i, 1")
    assert not is_converted("x = load out[i]")
    assert not is_converted("x = udiv n, i")
    assert not is_converted("; ".join(["x = add x, i"] * 20))


def test_nested_ifs_are_converted_from_the_inside():
    body = (
        "x = 0; c = lt i, 9; br c, a, j; a: d = lt i, n; br d, b, k; b: x = 1; "
        "br k; k: x = add x, 2; br j; j: store out[i], x"
    )
    assert "br" not in ops(after("if_convert", body))
    assert_right(body)

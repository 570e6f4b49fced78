from tests.support import after, ops


def is_copied(condition, inside="store out[i], k"):
    body = f"""{condition}; k = 0; br loop; loop: br c, then, latch; then: {inside}; br latch
        latch: k = add k, 1; more = lt k, n; br more, loop, done; done:"""
    return ops(after("unswitch", body)).count("add") > inside.count("add") + 1


def test_only_for_a_uniform_condition():
    assert is_copied("c = lt n, 5")
    assert not is_copied("c = lt i, 5")


def test_not_with_a_barrier_past_the_budget_or_on_what_may_be_undef():
    assert not is_copied("c = lt n, 5", "barrier")
    assert not is_copied("c = lt n, 5", "; ".join(["store out[i], k"] * 100))
    assert not is_copied("u = lt n, 0; br u, set, go; set: x = n; br go; go: c = lt x, 5")

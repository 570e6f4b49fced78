from tests.support import after, assert_right, ops


def test_lanes_that_return_early_do_not_end_the_wave():
    body = "c = lt i, n; br c, early, late; early: ret; late: store out[i], 0"
    assert ops(after("unify_exits", body)).count("ret") == 1
    assert_right(body, optimize=False)

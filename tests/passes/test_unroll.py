from tests.support import after, assert_right, ops


def stores(step, test):
    body = (
        f"k = 16; br loop; loop: store out[i], k; k = {step}; c = {test}; br c, loop, done; done:"
    )
    assert_right(body)
    return ops(after("unroll", body)).count("store")


def test_any_counter_will_do_if_it_is_constant():
    assert stores("lshr k, 1", "ne k, 0") == 5


def test_unknown_and_large_counts_are_left():
    assert stores("sub k, 1", "gt k, n") == stores("add k, 1", "lt k, 100") == 1

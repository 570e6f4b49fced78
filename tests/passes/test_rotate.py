import tinygcn
from tests.support import assert_right, ops, wrap


def test_a_while_loop_ends_in_its_only_branch():
    body = (
        "k = 0; br test; test: c = lt k, i; br c, body, done; "
        "body: k = add k, 3; br test; done: store out[i], k"
    )
    assert "s_branch" in ops(tinygcn.transform(wrap(body), skip=["rotate"]))
    assert "s_branch" not in ops(tinygcn.transform(wrap(body)))
    assert_right(body)

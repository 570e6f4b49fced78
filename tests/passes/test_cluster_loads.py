import tinygcn
from tests.support import after, ops, wrap


def test_a_load_waits_for_its_address_and_never_passes_a_store():
    body = (
        "a = load out[i]; b = add a, 1; c = load out[b]; d = add c, 1; "
        "store out[i], d; e = load out[n]"
    )
    assert ops(after("cluster_loads", body)) == ops(after("ssa", body))


def test_one_wait_covers_a_batch():
    text = wrap(
        "x = i; "
        + "".join(f"k = add i, {k}; y = load out[k]; x = xor x, y; " for k in range(4))
        + "sendmsg x"
    )
    assert tinygcn.compile(text).count("vmcnt") == 1
    assert tinygcn.compile(text, skip=["cluster_loads"]).count("vmcnt") == 4

from tests.support import after, ops


def test_a_cycle_of_unused_values_goes_and_an_atomic_stays():
    body = (
        "x = 0; br loop; loop: x = add x, 1; old = atomic_add out[0], 1; br true, done, loop; done:"
    )
    assert ops(after("dce", body)) == ["br", "atomic_add", "br", "ret"]

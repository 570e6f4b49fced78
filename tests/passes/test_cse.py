from tests.support import after, ops


def test_a_value_is_reused_only_where_it_dominates():
    body = "c = lt i, n; br c, a, j; a: x = mul i, n; br j; j: y = mul i, n; z = mul i, n"
    assert ops(after("cse", body)).count("mul") == 2


def test_loads_and_wave_operations_are_not_merged():
    found = ops(
        after("cse", "a = load out[i]; b = load out[i]; c = readfirstlane i; d = readfirstlane i")
    )
    assert found.count("load") == found.count("readfirstlane") == 2

from tests.support import after, assert_right, ops


def test_only_a_live_variable_gets_a_phi():
    program = after(
        "ssa", "x = 1; y = 1; c = lt i, n; br c, a, j; a: x = 2; y = 2; br j; j: store out[i], x"
    )
    assert ops(program).count("phi") == 1


def test_a_path_without_an_assignment_brings_undef():
    assert "phi [undef, entry], [2, a]" in str(
        after("ssa", "c = lt i, n; br c, a, j; a: x = 2; br j; j: store out[i], x")
    )


def test_written_phis_mix_with_assignments_unreachable_blocks_and_twin_targets():
    assert_right("""n = add n, i; c = lt n, 9; br c, j, j
        dead: br j
        j: x = phi [n, entry], [5, dead]; x = add x, 1; store out[i], x""")

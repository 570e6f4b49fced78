import pytest

import tinygcn
from tests.support import after, assert_right, example


def reasons(text):
    """Why each divergent value is divergent. A branch goes by its block's name and a colon."""
    blocks = after("divergence", text).kernels[0].blocks
    marked = [
        (b, i) for b in blocks for i in b.instructions if "divergent" in i.marks and i.op != "store"
    ]
    return {str(i.result or f"{b.name}:"): i.marks["divergent"] for b, i in marked}


def test_data_divergence_leads_back_to_a_lane_id():
    found = reasons("a = add n, 1; b = add a, i; c = load out[b]; d = load out[a]")
    assert found == {"i": "a lane id", "b": "uses i", "c": "uses b"}


def test_wave_operations_end_divergence_and_private_loads_and_atomics_start_it():
    found = reasons("""a = alloca i32[1]; first = readfirstlane i; c = lt i, n; some = any c
        x = load a[0]; old = atomic_add out[0], 1""")
    assert set(found) == {"i", "c", "x", "old"}


@pytest.mark.parametrize(("tested", "divergent"), [("i", True), ("n", False)])
def test_a_join_matters_only_behind_a_divergent_branch(tested, divergent):
    found = reasons(f"c = lt {tested}, 2; br c, a, j; a: br j; j: x = phi [1, entry], [2, a]")
    assert ("x" in found) == divergent


def test_a_uniform_if_inside_a_divergent_one_has_a_uniform_join():
    found = reasons("""c = lt i, 2; br c, outer, done
        outer: u = lt n, 2; br u, a, j; a: br j
        j: x = phi [1, outer], [2, a]; br done; done:""")
    assert "x" not in found


def test_a_counter_is_uniform_inside_a_divergent_loop_and_not_after_it():
    found = reasons(
        "k = 0; br loop; loop: k = add k, 1; c = lt k, i; br c, loop, done; done: store out[i], k"
    )
    assert [name for name in found if name.startswith("k")] == ["k.2"]
    assert found["k.2"] == "leaves loop loop, whose lanes part in loop"


def test_the_branch_is_asked_and_not_the_source_of_its_condition():
    text = """k = 0; br loop
        loop: k = add k, 1; odd = eq k, 3; c = lt k, i; br c, loop, after
        after: br odd, tag, done; tag: store out[i], 7; br done; done:"""
    found = reasons(text)
    assert "odd" not in found
    assert found["after:"] == "uses odd.1" and found["odd.1"].startswith("leaves")
    assert_right(text)


def test_a_uniform_exit_behind_a_divergent_branch_makes_the_loop_divergent():
    found = reasons("""k = 0; br loop
        loop: k = add k, 1; c = lt k, i; br c, latch, maybe
        maybe: u = gt k, n; br u, done, latch
        latch: br loop; done: store out[i], k""")
    assert "maybe:" not in found and found["k.2"].startswith("leaves")


def test_an_if_that_closes_inside_a_loop_leaves_the_loop_uniform():
    found = reasons("""k = 0; br loop
        loop: c = lt k, i; br c, then, latch; then: store out[i], k; br latch
        latch: k = add k, 1; u = lt k, n; br u, loop, done; done: store out[i], k""")
    assert set(found) == {"i", "c", "loop:"}


def test_a_phi_of_a_uniform_value_and_undef_stays_uniform_and_keeps_its_sgpr():
    text = example("decisions/uniform_or_undef")
    assert "scale" not in " ".join(reasons(text))
    users = [
        i
        for i in tinygcn.transform(text, stop_after="isel").machine["k"].instructions()
        if i.name.startswith("scale")
    ]
    assert users and all(each.writes[0].file == "s" for each in users)
    assert_right(text)

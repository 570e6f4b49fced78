import pytest

from tests.support import after, assert_right, example


def reasons(text):
    """Why each divergent value is divergent. A branch goes by its block's name and a colon."""
    kernel = after("divergence", text).kernels[0]
    found = {}
    for block in kernel.blocks:
        for instruction in block.instructions:
            if "divergent" in instruction.marks and instruction.op != "store":
                name = instruction.result.name if instruction.result else f"{block.name}:"
                found[name] = instruction.marks["divergent"]
    return found


def test_data_divergence_leads_back_to_a_lane_id():
    found = reasons("""
    kernel k(out: i32*, n: i32) {
      i = global_id
      a = add n, 1
      b = add a, i
      c = load out[b]
      d = load out[a]
      ret
    }
    """)
    assert found == {"i": "a lane id", "b": "uses i", "c": "uses b"}


def test_wave_operations_end_divergence():
    found = reasons("""
    kernel k(n: i32) {
      i = global_id
      c = lt i, n
      first = readfirstlane i
      some = any c
      how_many = count_lanes c
      ret
    }
    """)
    assert set(found) == {"i", "c"}


def test_private_loads_atomics_and_count_below_start_divergence():
    found = reasons("""
    kernel k(out: i32*) {
      a = alloca i32[1]
      x = load a[0]
      old = atomic_add out[0], 1
      rank = count_below true
      ret
    }
    """)
    assert set(found) == {"x", "old", "rank"}


@pytest.mark.parametrize(("tested", "is_divergent"), [("i", True), ("n", False)])
def test_a_join_matters_only_behind_a_divergent_branch(tested, is_divergent):
    found = reasons(f"""
    kernel k(n: i32) {{
    entry:
      i = global_id
      c = lt {tested}, 2
      br c, then, join
    then:
      br join
    join:
      x = phi [1, entry], [2, then]
      ret
    }}
    """)
    assert ("x" in found) == is_divergent


def test_a_uniform_if_inside_a_divergent_one_has_a_uniform_join():
    found = reasons("""
    kernel k(n: i32) {
    entry:
      i = global_id
      c = lt i, 2
      br c, outer, done
    outer:
      u = lt n, 2
      br u, inner, join
    inner:
      br join
    join:
      x = phi [1, outer], [2, inner]
      br done
    done:
      ret
    }
    """)
    assert set(found) == {"i", "c", "entry:"}


def test_a_counter_is_uniform_inside_a_divergent_loop_and_not_after_it():
    found = reasons("""
    kernel k(out: i32*) {
    entry:
      i = global_id
      count = 0
      br loop
    loop:
      count = add count, 1
      more = lt count, i
      br more, loop, done
    done:
      store out[i], count
      ret
    }
    """)
    assert set(found) == {"i", "more", "loop:", "count.2"}
    assert found["count.2"] == "leaves loop loop, which lanes exit at different times"


def test_the_branch_is_asked_and_not_the_source_of_its_condition():
    text = """
    kernel k(out: i32*) {
    entry:
      i = global_id
      count = 0
      br loop
    loop:
      count = add count, 1
      third = eq count, 3
      more = lt count, i
      br more, loop, after
    after:
      br third, tag, done
    tag:
      store out[i], 7
      br done
    done:
      ret
    }
    launch k { out = range 64 }
    """
    found = reasons(text)
    assert "third" not in found
    assert found["third.1"].startswith("leaves")
    assert found["after:"] == "uses third.1"
    assert_right(text)


def test_a_uniform_exit_behind_a_divergent_branch_makes_the_loop_divergent():
    found = reasons("""
    kernel k(out: i32*, n: i32) {
    entry:
      i = global_id
      count = 0
      br loop
    loop:
      count = add count, 1
      c = lt count, i
      br c, latch, maybe
    maybe:
      u = gt count, n
      br u, done, latch
    latch:
      br loop
    done:
      store out[i], count
      ret
    }
    """)
    assert "maybe:" not in found
    assert found["count.2"].startswith("leaves")


def test_an_if_that_closes_inside_a_loop_leaves_the_loop_uniform():
    found = reasons("""
    kernel k(out: i32*, n: i32) {
    entry:
      i = global_id
      count = 0
      br loop
    loop:
      c = lt count, i
      br c, then, latch
    then:
      store out[i], count
      br latch
    latch:
      count = add count, 1
      more = lt count, n
      br more, loop, done
    done:
      store out[i], count
      ret
    }
    """)
    assert set(found) == {"i", "c", "loop:"}


def test_a_phi_of_a_uniform_value_and_undef_stays_uniform_and_keeps_its_sgpr():
    text = example("decisions/uniform_or_undef")
    assert "scale" not in " ".join(reasons(text))

    code = after("isel", text).machine["k"].instructions()
    files = {each.writes[0].file for each in code if each.name.startswith("scale")}
    assert files == {"s"}
    assert_right(text)

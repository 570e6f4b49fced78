from tests.support import after, assert_right


def masks_and_branches(text):
    kernel = after("control_flow", text).machine["k"]
    return [each for each in kernel.instructions() if "_b64" in each.op or each.form == "branch"]


def test_a_loop_with_one_exit_just_narrows_exec():
    code = masks_and_branches("""
    kernel k() {
    entry:
      i = local_id
      count = 0
      br loop
    loop:
      count = add count, 1
      more = lt count, i
      br more, loop, done
    done:
      ret
    }
    """)
    assert [each.op for each in code] == ["s_mov_b64", "s_and_b64", "s_cbranch_execnz", "s_mov_b64"]


def test_a_uniform_if_leaves_exec_alone():
    code = masks_and_branches("""
    kernel k(n: i32) {
    entry:
      c = lt n, 2
      br c, yes, no
    yes:
      br join
    no:
      br join
    join:
      ret
    }
    """)
    assert [str(each) for each in code] == ["s_cbranch_scc0 no", "s_branch join"]


def test_a_lane_with_a_nan_takes_the_false_side():
    text = """
    kernel k(out: i32*, data: f32*) group 3 {
    entry:
      i = local_id
      x = load data[i]
      small = flt x, 1.0
      br small, yes, no
    yes:
      store out[i], 1
      br join
    no:
      store out[i], 2
      br join
    join:
      ret
    }
    launch k { out = zeros 3  data = [0.0, 2.0, nan] }
    """
    assert_right(text, optimize=False)

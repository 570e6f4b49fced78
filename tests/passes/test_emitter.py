import re

import pytest

import tinygcn
from tests.support import SMALLEST, TARGETS, lines, refusal

ASKS_FOR_SCRATCH = ".amdhsa_system_sgpr_private_segment_wavefront_offset 1"
ASKS_FOR_NO_SCRATCH = ".amdhsa_system_sgpr_private_segment_wavefront_offset 0"


def test_arguments_lie_in_order_and_aligned():
    assembly = tinygcn.compile("kernel k(a: f32*, b: i32, c: i32*, d: f32) { ret }")
    assert re.findall(r"\.offset: (\d+)", assembly) == ["0", "8", "16", "24"]
    assert ".amdhsa_kernarg_size 28" in lines(assembly)


def test_denormals_are_kept():
    [result] = tinygcn.run("""
    kernel k(x: f32*) group 1 {
      a = load x[0]
      a = fmul a, 0.5
      store x[0], a
      ret
    }
    launch k { x = [1e-39] }
    """)
    assert 4e-40 < result.buffers["x"][0] < 6e-40


@pytest.mark.parametrize("target", TARGETS)
def test_ieee_mode_is_off(target):
    assert ".amdhsa_ieee_mode 0" in lines(tinygcn.compile("kernel k() { ret }", target=target))


def test_a_private_array_asks_for_scratch_unless_it_becomes_variables():
    text = """
    kernel k(out: i32*) {
      i = local_id
      a = alloca i32[4]
      store a[1], i
      x = load a[1]
      store out[i], x
      ret
    }
    """
    assert ASKS_FOR_SCRATCH in lines(tinygcn.compile(text, optimize=False))
    assert ASKS_FOR_NO_SCRATCH in lines(tinygcn.compile(text))


def test_a_spill_asks_for_scratch():
    loads = "\n".join(f"x{number} = load out[i]" for number in range(12))
    sums = "\n".join(f"sum = add sum, x{number}" for number in range(12))
    text = f"""
    kernel k(out: i32*) {{
      i = local_id
      {loads}
      sum = 0
      {sums}
      store out[i], sum
      ret
    }}
    """
    assert ASKS_FOR_SCRATCH in lines(tinygcn.compile(text, optimize=False, **SMALLEST))
    assert ASKS_FOR_NO_SCRATCH in lines(tinygcn.compile(text, optimize=False))


def test_a_name_cannot_clash_with_a_descriptor():
    line, _ = refusal("""
    kernel k() { ret }
    kernel k.kd() { ret }
    """)
    assert line == "kernel k.kd() { ret }"


def test_a_branch_past_128_kib_is_refused():
    long_side = "x = mul x, x\n" * 16400  # 8 bytes each
    text = f"""
    kernel k(n: i32) {{
    entry:
      x = local_id
      c = lt x, n
      br c, long, done
    long:
      {long_side}
      br done
    done:
      ret
    }}
    """
    line, message = refusal(text, optimize=False)
    assert line == "br c, long, done"
    assert "128 KiB" in message


@pytest.mark.parametrize("name", ["_GLOBAL_OFFSET_TABLE_", "_DYNAMIC"])
def test_a_name_that_the_linker_keeps_for_itself_is_refused(name):
    line, message = refusal(f"kernel {name}() {{\n  ret\n}}\n")
    assert name in line
    assert "linker" in message

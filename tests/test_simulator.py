"""Where real hardware would give stale data in silence, the simulator stops and says why."""

import pytest

import tinygcn
from tests.support import wrap
from tinygcn.sim.launches import Options
from tinygcn.sim.simulator import simulate
from tinygcn.tools.running import read_assembly

ARGUMENTS = "s_load_dwordx2 s[2:3], s[0:1], 0; s_waitcnt lgkmcnt(0); v_lshlrev_b32 v1, 2, v0"
LOAD, STORE = "global_load_dword v2, v1, s[2:3]", "global_store_dword v1, v2, s[2:3]"


def run(body, target="gfx906"):
    """`out` after some assembly, which finds its address in s[2:3] and a lane's offset in v1."""
    descriptor = (
        "user_sgpr_kernarg_segment_ptr 1; next_free_vgpr 4; next_free_sgpr 8; "
        "group_segment_fixed_size 256"
    )
    fields = [f".amdhsa_{field}" for field in descriptor.split("; ")]
    text = "; ".join(["k:", ARGUMENTS, body, "s_endpgm", ".amdhsa_kernel k", *fields])
    program = tinygcn.transform(wrap("ret"), target=target, passes=[])
    kernel = read_assembly(program, text.replace("; ", "\n"))["k"]
    return simulate(kernel, program.launches[0], Options(1000)).buffers["out"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"{LOAD}; {STORE}", "has not finished"),
        (f"{LOAD}; s_waitcnt lgkmcnt(0); v_mov_b32 v2, 0", "has not finished"),
        (
            (
                "s_load_dword s4, s[0:1], 8; s_load_dword s5, s[0:1], 8; "
                "s_waitcnt lgkmcnt(1); s_not_b32 s4, s4"
            ),
            "has not finished",
        ),
        ("s_mov_b32 m0, 1; s_sendmsg sendmsg(MSG_INTERRUPT)", "1 wait state"),
        (f"v_mov_b32 v3, s2; v_readfirstlane_b32 s2, v3; s_nop 3; {LOAD}", "5 wait state"),
        ("ds_write_b32 v1, v0; s_barrier", "LDS write is pending"),
        (f"{STORE}; s_waitcnt vmcnt(0); s_load_dword s4, s[2:3], 0", "scalar cache"),
        ("v_mov_b32 v4, 0", "beyond the 4"),
        ("s_mov_b32 s8, 0", "beyond the 8"),
        (f"{LOAD} offset:4", "outside every buffer"),
        ("ds_read_b32 v2, v1 offset:4", "outside the kernel's LDS"),
        ("ds_read_b32 v2, v0", "multiple of 4"),
        ("buffer_load_dword v2, off, s[4:7], 0", "scratch descriptor"),
        ("spin:; s_branch spin", "still running"),
        ("v_sin_f32 v2, v0", "unknown opcode 'v_sin_f32'"),
        ("v_fma_f32 v2, s2, s3, v0", "constant bus"),
        ("v_mul_lo_u32 v2, 0x1234, v0", "no literal"),
        ("s_mov_b64 s[3:4], 0", "not aligned"),
        ("s_add_i32 s4, v0, 1", "operand 2 must be"),
        (f"{LOAD} offset:4096", "does not fit"),
    ],
)
def test_faults(body, message):
    with pytest.raises(tinygcn.ProgramError, match=message):
        run(body)


def test_the_same_with_its_wait_and_its_nop():
    assert run(
        f"v_mov_b32 v3, s2; v_readfirstlane_b32 s2, v3; s_nop 4; {LOAD}; "
        f"s_waitcnt vmcnt(0); {STORE}"
    ) == list(range(64))


def test_vector_loads_return_in_order():
    assert run(f"{LOAD}; global_load_dword v3, v1, s[2:3]; s_waitcnt vmcnt(1); {STORE}") == list(
        range(64)
    )


@pytest.mark.parametrize("start", ["s_nop 0", "s_mov_b32 m0, 100"])
def test_gfx803_needs_m0_for_lds(start):
    with pytest.raises(tinygcn.ProgramError, match="m0 is"):
        run(f"{start}; ds_write_b32 v1, v0", "gfx803")


@pytest.mark.parametrize(
    "source", ["s_nop 0", "v_mov_b32 v2, s6", "ds_read_b32 v2, v1; s_waitcnt lgkmcnt(0)"]
)
def test_what_is_unwritten_is_not_zero(source):
    assert 0 not in run(f"{source}; {STORE}")


def test_a_compare_writes_zero_for_inactive_lanes():
    body = "s_mov_b64 vcc, -1; s_mov_b64 exec, 5; v_cmp_eq_u32 vcc, v0, v0; s_mov_b64 exec, -1"
    assert run(f"{body}; v_cndmask_b32 v2, 0, 1, vcc; {STORE}")[:4] == [1, 0, 1, 0]

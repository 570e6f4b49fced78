import pytest

from tests.support import machine_after

LOAD = "flat_load_dword v2, v[0:1]"


@pytest.mark.parametrize("touch", ["v_not_b32 v3, v2", "v_mov_b32 v2, 0"])
def test_a_read_or_a_write_must_wait(touch):
    assert machine_after("waitcnt", f"{LOAD}; {touch}") == f"{LOAD}; s_waitcnt vmcnt(0); {touch}"


def test_a_load_is_still_pending_round_a_back_edge():
    result = machine_after(
        "waitcnt", f"loop:; v_not_b32 v3, v2; {LOAD}; s_cbranch_scc1 loop; done:"
    )
    assert result.startswith("loop:; s_waitcnt vmcnt(0)")


def test_a_load_from_before_a_loop_is_waited_for_once():
    assert "s_waitcnt vmcnt(0); loop:; v_not" in machine_after(
        "waitcnt", f"{LOAD}; loop:; v_not_b32 v3, v2; s_cbranch_scc1 loop; done:"
    )


def test_stores_finish_before_a_barrier():
    result = machine_after("waitcnt", "ds_write_b32 v0, v0; flat_store_dword v[0:1], v0; s_barrier")
    assert result.endswith("s_waitcnt lgkmcnt(0) vmcnt(0); s_barrier")


def test_a_store_does_not_overtake_a_scalar_load():
    assert "lgkmcnt(0); flat_store" in machine_after(
        "waitcnt", "s_load_dword s8, s[4:5], 0; flat_store_dword v[0:1], v0"
    )

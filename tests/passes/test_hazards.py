from tests.support import machine_after

WRITE, READ = "v_readlane_b32 s8, v1, 0", "global_load_dword v2, v0, s[8:9]"


def padded(body):
    return machine_after("hazards", body, "gfx906")


def test_instructions_between_count_as_wait_states():
    assert (
        padded(f"{WRITE}; v_mov_b32 v3, 0; {READ}") == f"{WRITE}; v_mov_b32 v3, 0; s_nop 3; {READ}"
    )


def test_the_shortest_path_counts():
    assert f"j:; s_nop 3; {READ}" in padded(f"{WRITE}; s_cbranch_scc1 j; a:; s_nop 7; j:; {READ}")


def test_a_hazard_round_a_back_edge():
    assert padded(f"loop:; {READ}; {WRITE}; s_cbranch_scc1 loop; done:").startswith(
        "loop:; s_nop 3"
    )

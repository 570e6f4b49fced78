import re

import pytest

import tinygcn
from tests.support import example, machine_after

SEND = "s_sendmsg sendmsg(MSG_INTERRUPT)"


def merged(body):
    """`m=7` stands for a write of m0, and `send` for a reader."""
    body = re.sub(r"m=(\S+?)(?=;|$)", r"s_mov_b32 m0, \1", body).replace("send", SEND)
    return machine_after("m0_merge", body).replace(SEND, "send").replace("s_mov_b32 m0, ", "m=")


def test_a_dominated_write_goes():
    assert merged("m=7; send; next:; m=7; send") == "m=7; send; next:; send"


def test_writes_in_siblings_meet_in_their_dominator():
    before = "s_cbranch_scc0 b; a:; m=7; send; s_branch j; b:; m=7; send; j:"
    assert merged(before) == "m=7; s_cbranch_scc0 b; a:; send; s_branch j; b:; send; j:"


@pytest.mark.parametrize(
    "body",
    [
        "m=7; send; s_cbranch_scc0 j; a:; m=8; send; j:; m=7; send",
        "m=7; send; loop:; m=7; send; m=s6; send; s_cbranch_scc1 loop; done:",
        "s_cbranch_scc0 j; a:; m=7; send; j:",
        (
            "m=8; s_cbranch_scc0 c; fork:; s_cbranch_scc1 b; a:; send; s_branch j; "
            "b:; m=7; send; s_branch j; c:; m=7; send; j:"
        ),
    ],
    ids=[
        "a clobber on one path",
        "a clobber round a loop",
        "a lone write",
        "m0 is live with another value",
    ],
)
def test_what_must_stay(body):
    assert merged(body) == body


def test_a_write_leaves_a_loop_that_holds_no_other():
    assert (
        merged("loop:; m=7; send; s_cbranch_scc1 loop; done:")
        == "m=7; loop:; send; s_cbranch_scc1 loop; done:"
    )


def test_a_write_moves_up_by_50_instructions_at_most():
    lines = merged("v_mov_b32 v1, 0; " * 60 + "m=7; send").split("; ")
    assert lines.index("m=7") == 10


@pytest.mark.parametrize(
    "stop", ["s_or_b64 exec, exec, vcc", "s_barrier", "m=8; send", "s_mov_b32 %s0, 1"]
)
def test_a_write_stops_at(stop):
    before = f"s_mov_b32 %s0, 2; {stop}; v_mov_b32 v1, 0; m=%s0; send"
    assert merged(before).endswith(f"{stop.split('; ')[-1]}; m=%s0; v_mov_b32 v1, 0; send")


def test_early_placement_removes_the_nop():
    text = example("decisions/m0_early")
    assert "s_nop" not in tinygcn.compile(text)
    assert "s_nop" in tinygcn.compile(text, skip=["m0_merge"])


@pytest.mark.parametrize(
    "name", ["bitonic_sort", "histogram", "matmul", "reduce", "scan", "transpose"]
)
def test_a_kernel_with_lds_and_no_message_sets_m0_once(name):
    text = example(f"kernels/{name}")
    waves = sum(len(result.messages) for result in tinygcn.interpret(text))
    assert tinygcn.compile(text).count("m0") == 1
    assert tinygcn.check(text).figures["m0_writes"] == waves

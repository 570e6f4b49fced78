"""Each classic GPU miscompile, planted in the pass where it would arise. `check` must name it."""

import inspect
import sys

import pytest

import tinygcn
from tests.support import SMALLEST, example, machine_stage, wrap
from tinygcn.gcn import flow
from tinygcn.ir import opcodes
from tinygcn.passes import regalloc
from tinygcn.passes.optional import fold
from tinygcn.tools.catalog import STOCK


def planted(name, old, new):
    """The pass, with a piece of its source text changed."""
    source = inspect.getsource(sys.modules[STOCK[name].__module__])
    assert old in source
    namespace = {"__name__": __name__}
    exec(source.replace(old, new), namespace)
    return namespace[name]


def culprit(text, *replaced, **settings):
    return tinygcn.check(text, replace=replaced, **settings).culprit.partition(":")[0]


BOTH_SIDES = wrap("""u = mul n, 7; c = lt i, 9; br c, a, b
    a: w = mul n, n; x = add i, w; br j; b: x = add i, u; br j; j: store out[i], x""")
GUARDED = wrap("k = mul i, 9; c = lt k, 64; x = 0; br c, a, j; a: x = {}; br j; j: sendmsg x")
LOOP_ON = """k = 0; br loop; loop: more = lt k, {}; k = add k, 1; br more, body, done
    body: br c, then, loop; then: {}; br loop; done:"""
MAYBE_UNDEF = wrap(
    "u = lt n, 0; br u, set, go; set: x = n; br go; go: c = lt x, 5; "
    + LOOP_ON.format("-1", "store out[i], k")
)
BY_WAVE = """w = readfirstlane i; c = lt w, 64; k = 0; br loop
    loop: barrier; br c, then, next; then: store out[i], k; br next
    next: k = add k, 1; m = lt k, n; br m, loop, done; done:"""
SCALARS = [f"u{k} = mul n, {k + 3}; y = add i, {k}; x = mul x, y" for k in range(30)]
SUM = [f"x = add x, u{k}" for k in range(30)]
ACROSS_BLOCKS = "s_mov_b32 m0, 7\nnext:\ns_sendmsg sendmsg(MSG_INTERRUPT)"
O0 = {"optimize": False}
BUGS = {
    "data divergence": (
        "divergence",
        "in users[instruction.result]]",
        "in []]",
        example("kernels/saxpy"),
        O0,
    ),
    "join divergence": (
        "divergence",
        "- {UNDEF}) > 1",
        "- {UNDEF}) > 9",
        example("traps/phi_constants"),
        O0,
    ),
    "temporal divergence": (
        "divergence",
        "if not escapes or",
        "if True or",
        example("traps/temporal_counter"),
        O0,
    ),
    "a branch judged by where its condition is computed": (
        "divergence",
        "in users[instruction.result]]",
        "in users[instruction.result] if user.op != 'br' or not reason.startswith('leaves')]",
        example("traps/temporal_bool"),
        O0,
    ),
    "the SGPR of a phi with undef is lost in the other arm": (
        "isel",
        'if carrier.file == "v":',
        "if True:",
        wrap(
            "c = lt i, 9; br c, a, b; a: x = add n, 1; br j; b: br j; "
            "j: br c, use, done; use: store out[i], x; br done; done:"
        ),
        O0,
    ),
    "a mask is copied and not merged": (
        "isel",
        "elif is_merged(phi) and",
        "elif False and",
        example("traps/temporal_bool"),
        O0,
    ),
    "a merge keeps the bits of inactive lanes": (
        "control_flow",
        '"s_and_b64", active, new, EXEC',
        '"s_mov_b64", active, new',
        example("traps/not_any"),
        O0,
    ),
    "any counts inactive lanes": (
        "isel",
        "VCC, sources[0], EXEC",
        "VCC, sources[0], ALL_LANES",
        example("traps/not_any"),
        O0,
    ),
    "a vector copy between narrowing exec and restoring it": (
        "control_flow",
        "        rejoin(state, block)\n",
        (
            "        if body and body[0].op == 'v_mov_b32': state.add(body.pop(0))\n"
            "        rejoin(state, block)\n"
        ),
        BOTH_SIDES,
        O0,
    ),
    "a uniform jump past waiting lanes": (
        "structurizer",
        "waiting[0] if waiting else len(position)",
        "len(position)",
        BOTH_SIDES,
        O0,
    ),
    "lanes that left in an earlier iteration are forgotten": (
        "structurizer",
        "in waiting_after[loop]:",
        "in ():",
        example("labs/earlier_iteration"),
        O0,
    ),
    "scalar code runs with exec empty": (
        "control_flow",
        "elif following not in state.masks:",
        "elif False:",
        example("traps/skipped_loop"),
        O0,
    ),
    "late code clobbers SCC": (
        "control_flow",
        "        leave(state, block, following)",
        "        state.emit('s_and_b64', EXEC, EXEC, EXEC)\n        leave(state, block, following)",
        example("traps/scc_clobber"),
        O0,
    ),
    "late code clobbers vcc": (
        "control_flow",
        "        leave(state, block, following)",
        (
            "        state.emit('v_add_co_u32', kernel.new_register('v'), VCC, 0, "
            "0)\n        leave(state, block, following)"
        ),
        example("kernels/saxpy"),
        O0,
    ),
    "a VGPR that holds SGPRs is handed out": (
        "regalloc",
        "spiller.lane_vgprs()",
        "[]",
        wrap("; ".join(["x = i", *SCALARS, *SUM, "store out[i], x"])),
        {**O0, **SMALLEST},
    ),
    "a scalar load after a vector store": (
        "annotate_uniform",
        " and not touched & written",
        "",
        example("traps/load_after_store"),
        {},
    ),
    "scalar loads taken to return in order": (
        "waitcnt",
        "sorted(counters), 0",
        "sorted(counters), 1",
        example("kernels/saxpy"),
        O0,
    ),
    "waits stop at a block's edge": (
        "waitcnt",
        "        result: list[MachineInstruction] = []\n",
        "        result = []; pending.clear()\n",
        example("kernels/reduce"),
        {},
    ),
    "hazards stop at a block's edge": (
        "hazards",
        "    result = []\n",
        "    result = []; recent.clear()\n",
        machine_stage(ACROSS_BLOCKS, ["waitcnt"]),
        {},
    ),
    "m0 merged across a clobber": (
        "m0_merge",
        " or block in tainted",
        "",
        example("traps/sendmsg_lds"),
        {},
    ),
    "a loop with a barrier is unswitched": (
        "unswitch",
        '== "barrier"',
        '== "none"',
        wrap(BY_WAVE, 128, "out = zeros 128  n = 2"),
        {},
    ),
    "a wave operation is made to depend on a divergent condition": (
        "unswitch",
        'if "divergent" not in branch.marks else ()',
        "",
        wrap(
            "c = lt i, 5; "
            + LOOP_ON.format("n", "store out[i], k").replace("body:", "body: sendmsg k;")
        ),
        {},
    ),
    "a load is speculated": (
        "if_convert",
        "is_speculatable(instruction.op)",
        "True",
        GUARDED.replace("{}", "load out[k]"),
        {},
    ),
    "a division is speculated": (
        "if_convert",
        "is_speculatable(instruction.op)",
        "True",
        GUARDED.replace("lt k, 64", "ne k, 0").replace("{}", "udiv n, k"),
        {},
    ),
    "an early branch on undef": ("unswitch", " and condition not in unsafe", "", MAYBE_UNDEF, {}),
}


@pytest.mark.parametrize("bug", BUGS)
def test_check_names_the_pass(bug):
    name, old, new, text, settings = BUGS[bug]
    assert culprit(text, planted(name, old, old), **settings) == ""
    assert culprit(text, planted(name, old, new), **settings) == name


def test_sgprs_allocated_as_if_the_wave_took_one_side(monkeypatch):
    def by_lanes(kernel, file):
        with monkeypatch.context() as patch:
            patch.setattr(flow, "wave_graph", flow.lane_graph)
            return flow.live_ranges(kernel, file)

    text = BOTH_SIDES.replace("u = mul n, 7", "g = group_id\nu = add g, 7")
    assert culprit(text, **O0) == ""
    monkeypatch.setattr(regalloc, "live_ranges", by_lanes)
    assert culprit(text, **O0) == "regalloc"


def test_an_fma_folded_in_doubles(monkeypatch):
    def twice_rounded(instruction, operands, right=fold.fold_constants):
        with monkeypatch.context() as patch:
            in_doubles = opcodes.OPCODES["fma"]._replace(compute=lambda a, b, c: a * b + c)
            patch.setitem(opcodes.OPCODES, "fma", in_doubles)
            return right(instruction, operands)

    a, b, c = 1 + 2**-23, 2**-24 * (1 - 2**-23), 1 + 2**-23
    text = f"kernel k(out: f32*) group 1 {{\n x = fma {a}, {b}, {c}\n store out[0], x\n ret\n}}\n"
    text += "launch k { out = [0] }"
    assert culprit(text) == ""
    monkeypatch.setattr(fold, "fold_constants", twice_rounded)
    report = tinygcn.check(text)
    assert report.culprit == "fold"
    assert "launch 1 (k), out[0] is 1.00000024, not 1.00000012" in report.message

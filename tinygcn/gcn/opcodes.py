"""Every GCN opcode that tinygcn emits, described once: its form, operands and meaning.

Operands are written a letter each, results before `=`:
    u, i, f   32 bits, read as unsigned, signed or float      q, l   64 bits, unsigned or signed
    m         a lane mask in an SGPR pair                     d      data moved to or from memory
    a         an address in VGPRs      b   a scalar base      o      a scalar offset
    x         a label or other text
Names are gfx906's; `spelling` gives gfx803's where they differ.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from tinygcn import numeric
from tinygcn.gcn.target import Target

VALU = ("vop1", "vop2", "vopc", "vop3", "lane")  # vop1, vop2 and vopc have a short encoding
VECTOR_MEMORY = ("flat", "global", "buffer")
COUNTERS = dict.fromkeys(VECTOR_MEMORY, "vmcnt") | {"ds": "lgkmcnt", "smem": "lgkmcnt"}
Compute = Callable[..., Any]


class Opcode(NamedTuple):
    form: str
    results: str
    sources: str
    compute: Compute  # one lane's result, before it is cut to size; an atomic's new value
    scc: str = ""  # what it leaves in SCC: "nonzero", "carry", "overflow" or "first" (won)
    reads_scc: bool = False  # as one more argument of `compute`
    accumulates: bool = False  # its result's old value is one more argument
    swapped: str = ""  # the opcode that does the same with its first two sources exchanged
    opposite: str = ""  # the compare or branch with the other outcome
    dwords: int = 1  # the size of its data
    only: int = 0  # the one generation that has it


OPCODES: dict[str, Opcode] = {}


def same(value: Any) -> Any:
    return value


def row(name: str, form: str, operands: str, compute: Compute = same, **more: Any) -> None:
    results, _, sources = operands.rpartition("=")
    OPCODES[name] = Opcode(form, results, sources, compute, **more)


def commutative(name: str, operands: str, compute: Compute, **more: Any) -> None:
    row(name, "vop2", operands, compute, swapped=name, **more)


# The scalar unit: one result for the whole wave.
for size, k in (("b32", "u"), ("b64", "q")):
    row(f"s_mov_{size}", "salu", f"{k}={k}")
    row(f"s_not_{size}", "salu", f"{k}={k}", operator.invert, scc="nonzero")
    row(f"s_and_{size}", "salu", f"{k}={k}{k}", operator.and_, scc="nonzero")
    row(f"s_or_{size}", "salu", f"{k}={k}{k}", operator.or_, scc="nonzero")
    row(f"s_xor_{size}", "salu", f"{k}={k}{k}", operator.xor, scc="nonzero")
    row(f"s_andn2_{size}", "salu", f"{k}={k}{k}", lambda a, b: a & ~b, scc="nonzero")
    row(f"s_cselect_{size}", "salu", f"{k}={k}{k}", lambda a, b, c: a if c else b, reads_scc=True)
row("s_add_i32", "salu", "u=ii", operator.add, scc="overflow")
row("s_sub_i32", "salu", "u=ii", operator.sub, scc="overflow")
row("s_add_u32", "salu", "u=uu", operator.add, scc="carry")
row("s_addc_u32", "salu", "u=uu", lambda a, b, c: a + b + c, scc="carry", reads_scc=True)
row("s_mul_i32", "salu", "u=uu", operator.mul)
row("s_mul_hi_u32", "salu", "u=uu", lambda a, b: a * b >> 32, only=9)
row("s_min_i32", "salu", "u=ii", min, scc="first")
row("s_min_u32", "salu", "u=uu", min, scc="first")
row("s_max_i32", "salu", "u=ii", max, scc="first")
row("s_lshl_b32", "salu", "u=uu", lambda a, n: a << (n & 31), scc="nonzero")
row("s_lshr_b32", "salu", "u=uu", lambda a, n: a >> (n & 31), scc="nonzero")
row("s_ashr_i32", "salu", "u=iu", lambda a, n: a >> (n & 31), scc="nonzero")
row("s_cmp_lg_u64", "salu", "qq", operator.ne, scc="nonzero")
row("s_and_saveexec_b64", "saveexec", "q=q", operator.and_, scc="nonzero")

# The vector unit: a result for each active lane. A mask result holds a test's outcome or a carry.
row("v_mov_b32", "vop1", "u=u")
row("v_not_b32", "vop1", "i=i", operator.invert)
row("v_cvt_f32_i32", "vop1", "f=i", float)
row("v_cvt_f32_u32", "vop1", "f=u", float)
row("v_cvt_i32_f32", "vop1", "i=f", numeric.to_signed)
row("v_cvt_u32_f32", "vop1", "u=f", numeric.to_unsigned)
row("v_rcp_f32", "vop1", "f=f", numeric.chip_reciprocal)
row("v_sqrt_f32", "vop1", "f=f", numeric.chip_root)
row("v_exp_f32", "vop1", "f=f", numeric.chip_exp2)
row("v_log_f32", "vop1", "f=f", numeric.chip_log2)
row("v_frexp_mant_f32", "vop1", "f=f", numeric.mantissa)
row("v_frexp_exp_i32_f32", "vop1", "i=f", numeric.exponent)
row("v_ldexp_f32", "vop3", "f=fi", numeric.scale)
row("s_bcnt1_i32_b64", "salu", "u=q", int.bit_count, scc="nonzero")
commutative("v_and_b32", "u=uu", operator.and_)
commutative("v_or_b32", "u=uu", operator.or_)
commutative("v_xor_b32", "u=uu", operator.xor)
commutative("v_min_i32", "i=ii", lambda a, b: a if a < b else b)
commutative("v_min_u32", "u=uu", min)
commutative("v_max_i32", "i=ii", lambda a, b: a if a > b else b)
commutative("v_add_f32", "f=ff", operator.add)
commutative("v_mul_f32", "f=ff", operator.mul)
commutative("v_min_f32", "f=ff", numeric.fmin)
commutative("v_max_f32", "f=ff", numeric.fmax)
commutative("v_add_u32", "u=uu", operator.add, only=9)
commutative("v_add_co_u32", "um=uu", operator.add)
for kind, shape, only in (("u32", "u=uu", 9), ("co_u32", "um=uu", 0), ("f32", "f=ff", 0)):
    row(f"v_sub_{kind}", "vop2", shape, operator.sub, swapped=f"v_subrev_{kind}", only=only)
    row(f"v_subrev_{kind}", "vop2", shape, lambda a, b: b - a, swapped=f"v_sub_{kind}", only=only)
row("v_lshlrev_b32", "vop2", "u=uu", lambda n, a: a << (n & 31))
row("v_lshrrev_b32", "vop2", "u=uu", lambda n, a: a >> (n & 31))
row("v_ashrrev_i32", "vop2", "i=ui", lambda n, a: a >> (n & 31))
row("v_cndmask_b32", "vop2", "u=uum", lambda no, yes, bit: yes if bit else no)
row("v_mul_lo_u32", "vop3", "u=uu", operator.mul)
row("v_mul_hi_u32", "vop3", "u=uu", lambda a, b: a * b >> 32)
row("v_mad_u64_u32", "vop3", "qm=uuq", lambda a, b, c: a * b + c)
row("v_fma_f32", "vop3", "f=fff", numeric.fma)
row("v_dot4_i32_i8", "vop3", "u=uuu", numeric.dot4, only=9)
row("v_mbcnt_lo_u32_b32", "vop3", "u=uu")
row("v_mbcnt_hi_u32_b32", "vop3", "u=uu")
row("v_readfirstlane_b32", "lane", "u=u")
row("v_readlane_b32", "lane", "u=uu")
row("v_writelane_b32", "lane", "u=uu")


def negated(test: Compute) -> Compute:
    return lambda a, b: not test(a, b)


# Each test, with its mirror image and its opposite. On floats the opposite of `lt` is not `ge`
# but `nlt`, which is true on a NaN.
TESTS = ("eq eq ne", "ne ne eq", "lt gt ge", "le ge gt", "gt lt le", "ge le lt")
for test, mirror, other in map(str.split, TESTS):
    holds = getattr(operator, test)
    for k in "iu":
        name, twin = f"s_cmp_{test}_{k}32".replace("_ne_", "_lg_"), f"v_cmp_{mirror}_{k}32"
        row(name, "salu", k + k, holds, scc="nonzero")
        name, opposite = f"v_cmp_{test}_{k}32", f"v_cmp_{other}_{k}32"
        row(name, "vopc", f"m={k}{k}", holds, swapped=twin, opposite=opposite)
    if test != "ne":
        yes, no = f"v_cmp_{test}_f32", f"v_cmp_n{test}_f32"
        row(yes, "vopc", "m=ff", holds, swapped=f"v_cmp_{mirror}_f32", opposite=no)
        row(no, "vopc", "m=ff", negated(holds), swapped=f"v_cmp_n{mirror}_f32", opposite=yes)

# Memory. An atomic with a result is `_rtn` here; in assembly a flat or global one says `glc`.
for dwords in (1, 2, 4, 8, 16):
    row(f"s_load_dwordx{dwords}".removesuffix("x1"), "smem", "d=bo", dwords=dwords)
for form, after in (("flat", ""), ("global", "b")):
    only = 9 if form == "global" else 0
    row(f"{form}_load_dword", form, f"d=a{after}", only=only)
    row(f"{form}_store_dword", form, f"ad{after}", only=only)
    for name, update in (("add", operator.add), ("smin", min), ("smax", max)):
        row(f"{form}_atomic_{name}", form, f"ad{after}", update, only=only)
        row(f"{form}_atomic_{name}_rtn", form, f"d=ad{after}", update, only=only)
row("buffer_load_dword", "buffer", "d=abo")
row("buffer_store_dword", "buffer", "dabo")
row("ds_read_b32", "ds", "d=a")
row("ds_write_b32", "ds", "ad")
for name, update in (("add_u32", operator.add), ("min_i32", min), ("max_i32", max)):
    row(f"ds_{name}", "ds", "ad", update)
    row(f"ds_{name.replace('_', '_rtn_')}", "ds", "d=ad", update)
row("ds_bpermute_b32", "ds", "d=ad")

# Control. A branch computes whether it is taken from SCC, exec and vcc.
row("s_branch", "branch", "x", lambda scc, exec, vcc: True)
row("s_cbranch_scc0", "branch", "x", lambda scc, exec, vcc: not scc, opposite="s_cbranch_scc1")
row("s_cbranch_scc1", "branch", "x", lambda scc, exec, vcc: scc, opposite="s_cbranch_scc0")
row("s_cbranch_execz", "branch", "x", lambda scc, exec, vcc: not exec)
row("s_cbranch_execnz", "branch", "x", lambda scc, exec, vcc: exec)
for name in ("s_endpgm", "s_barrier", "s_waitcnt"):
    row(name, "control", "")
row("s_nop", "control", "u")
row("s_sendmsg", "control", "x")

# Pseudo-instructions, from isel. control_flow replaces all but the last, which regalloc drops.
PSEUDO_BRANCHES = {"jump", "branch_scc", "branch_lanes"}
row("jump", "pseudo", "x")  # the active lanes go to a block
row("branch_scc", "pseudo", "xx")  # all of them to the first block if SCC is set, else the second
row("branch_lanes", "pseudo", "qxx")  # those in the mask to the first, the others to the second
row("merge_mask", "pseudo", "q=qq")  # the second mask's bits for active lanes, else the first's
row("implicit_def", "pseudo", "d=")  # the register now holds junk: its live range starts here


def spelling(name: str, target: Target) -> str:
    """An opcode as the target's assembler writes it."""
    name = name.removesuffix("_rtn")
    return name.replace("_co_", "_") if target.generation == 8 else name


def exists(name: str, target: Target) -> bool:
    return name in OPCODES and OPCODES[name].only in (0, target.generation)

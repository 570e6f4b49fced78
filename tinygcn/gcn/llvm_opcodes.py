"""More rows for the opcode table: what LLVM's code uses and ours does not.

The reader adds them, so that the simulator can run `llc`'s output.
"""

import math
import operator
from functools import cache

from tinygcn import numeric
from tinygcn.gcn.opcodes import OPCODES, Compute, commutative, negated, row
from tinygcn.numeric import signed

U24 = 0xFFFFFF


def reverse_bits(a: int) -> int:
    return int(f"{a:032b}"[::-1], 2)


def bit_field(a: int, start: int, width: int) -> int:
    return a >> (start & 31) & (1 << width) - 1


def signed_field(a: int, start: int, width: int) -> int:
    return signed(bit_field(a, start, width), width) if width else 0


def with_16_bits(test: Compute, kind: str) -> Compute:
    return lambda a, k: test(a, signed(k, 16) if kind == "i" else k & 0xFFFF)


@cache
def add_llvm_opcodes() -> None:
    add_scalar_rows()
    add_vector_rows()
    row("s_cbranch_vccz", "branch", "x", lambda scc, exec, vcc: not vcc)
    row("s_cbranch_vccnz", "branch", "x", lambda scc, exec, vcc: vcc)
    for form, after, only in (("flat", "", 0), ("global", "b", 9)):
        for dwords in (2, 3, 4):
            row(f"{form}_load_dwordx{dwords}", form, f"d=a{after}", dwords=dwords, only=only)
            row(f"{form}_store_dwordx{dwords}", form, f"ad{after}", dwords=dwords, only=only)
    for dwords in (2, 3, 4):
        row(f"ds_read_b{32 * dwords}", "ds", "d=a", dwords=dwords)
        row(f"ds_write_b{32 * dwords}", "ds", "ad", dwords=dwords)
    for stride in ("", "st64"):
        row(f"ds_read2{stride}_b32", "ds", "d=a", dwords=2)
        row(f"ds_write2{stride}_b32", "ds", "add")


def add_scalar_rows() -> None:
    for size, k in (("b32", "u"), ("b64", "q")):
        row(f"s_orn2_{size}", "salu", f"{k}={k}{k}", lambda a, b: a | ~b, scc="nonzero")
        row(f"s_nor_{size}", "salu", f"{k}={k}{k}", lambda a, b: ~(a | b), scc="nonzero")
    row("s_or_saveexec_b64", "saveexec", "q=q", operator.or_, scc="nonzero")
    row("s_andn2_saveexec_b64", "saveexec", "q=q", lambda a, exec: a & ~exec, scc="nonzero")
    row("s_movk_i32", "salu", "u=u", lambda k: signed(k, 16))
    row(
        "s_addk_i32",
        "salu",
        "u=u",
        lambda k, d: signed(d) + signed(k, 16),
        scc="overflow",
        accumulates=True,
    )
    row("s_mulk_i32", "salu", "u=u", lambda k, d: d * signed(k, 16), accumulates=True)
    for n in (1, 2, 3, 4):
        row(
            f"s_lshl{n}_add_u32",
            "salu",
            "u=uu",
            lambda a, b, n=n: (a << n) + b,
            scc="carry",
            only=9,
        )
    row("s_mul_hi_i32", "salu", "u=ii", lambda a, b: a * b >> 32, only=9)
    row("s_max_u32", "salu", "u=uu", max, scc="first")
    row("s_abs_i32", "salu", "u=i", abs, scc="nonzero")
    row("s_brev_b32", "salu", "u=u", reverse_bits)
    row("s_sext_i32_i8", "salu", "u=u", lambda a: signed(a, 8))
    row("s_bfm_b32", "salu", "u=uu", lambda n, start: (1 << (n & 31)) - 1 << (start & 31))
    row("s_bfe_u32", "salu", "u=uu", lambda a, f: bit_field(a, f, f >> 16 & 127), scc="nonzero")
    row("s_bfe_i32", "salu", "u=iu", lambda a, f: signed_field(a, f, f >> 16 & 127), scc="nonzero")
    row("s_lshl_b64", "salu", "q=qu", lambda a, n: a << (n & 63), scc="nonzero")
    row("s_bitcmp0_b32", "salu", "uu", lambda a, n: not a >> (n & 31) & 1, scc="nonzero")
    row("s_bitcmp1_b32", "salu", "uu", lambda a, n: a >> (n & 31) & 1, scc="nonzero")
    row("s_bitset0_b32", "salu", "u=u", lambda n, d: d & ~(1 << (n & 31)), accumulates=True)
    row("s_bitset1_b32", "salu", "u=u", lambda n, d: d | 1 << (n & 31), accumulates=True)
    row("s_cmp_eq_u64", "salu", "qq", operator.eq, scc="nonzero")
    for test in ("eq", "lg", "lt", "le", "gt", "ge"):
        for k in "iu":
            holds = with_16_bits(OPCODES[f"s_cmp_{test}_{k}32"].compute, k)
            row(f"s_cmpk_{test}_{k}32", "salu", k + k, holds, scc="nonzero")


def add_vector_rows() -> None:
    row("v_bfrev_b32", "vop1", "u=u", reverse_bits)
    row("v_rcp_iflag_f32", "vop1", "f=f", numeric.chip_reciprocal)
    for byte in range(4):
        row(f"v_cvt_f32_ubyte{byte}", "vop1", "f=u", lambda a, at=8 * byte: float(a >> at & 255))
    row("v_trunc_f32", "vop1", "f=f", lambda a: math.modf(a)[1])
    commutative("v_max_u32", "u=uu", max)
    commutative("v_xnor_b32", "u=uu", lambda a, b: ~(a ^ b), only=9)
    commutative("v_mul_u32_u24", "u=uu", lambda a, b: (a & U24) * (b & U24))
    commutative("v_mul_i32_i24", "u=uu", lambda a, b: signed(a, 24) * signed(b, 24))
    row("v_addc_co_u32", "vop2", "um=uum", lambda a, b, c: a + b + c)
    row("v_subb_co_u32", "vop2", "um=uum", lambda a, b, c: a - b - c)
    row("v_subbrev_co_u32", "vop2", "um=uum", lambda a, b, c: b - a - c)
    row("v_fmac_f32", "vop2", "f=ff", numeric.fma, accumulates=True, only=9)
    row("v_mul_hi_i32", "vop3", "u=ii", lambda a, b: a * b >> 32)
    row("v_mad_u32_u24", "vop3", "u=uuu", lambda a, b, c: (a & U24) * (b & U24) + c)
    row("v_mad_i32_i24", "vop3", "u=uuu", lambda a, b, c: signed(a, 24) * signed(b, 24) + c)
    row("v_mad_i64_i32", "vop3", "qm=iil", lambda a, b, c: a * b + c)
    row("v_bfe_u32", "vop3", "u=uuu", lambda a, start, n: bit_field(a, start, n & 31))
    row("v_bfe_i32", "vop3", "u=iuu", lambda a, start, n: signed_field(a, start, n & 31))
    row("v_bfi_b32", "vop3", "u=uuu", lambda mask, a, b: mask & a | ~mask & b)
    row("v_lshlrev_b64", "vop3", "q=uq", lambda n, a: a << (n & 63))
    row("v_ashrrev_i64", "vop3", "q=ul", lambda n, a: a >> (n & 63))
    for k in "iu":
        row(f"v_min3_{k}32", "vop3", f"{k}={k * 3}", min)
        row(f"v_max3_{k}32", "vop3", f"{k}={k * 3}", max)
        row(f"v_med3_{k}32", "vop3", f"{k}={k * 3}", lambda *three: sorted(three)[1])
    row("v_min3_f32", "vop3", "f=fff", lambda a, b, c: numeric.fmin(numeric.fmin(a, b), c))
    row("v_max3_f32", "vop3", "f=fff", lambda a, b, c: numeric.fmax(numeric.fmax(a, b), c))
    row("v_add3_u32", "vop3", "u=uuu", lambda a, b, c: a + b + c, only=9)
    row("v_lshl_add_u32", "vop3", "u=uuu", lambda a, n, c: (a << (n & 31)) + c, only=9)
    row("v_add_lshl_u32", "vop3", "u=uuu", lambda a, b, n: (a + b) << (n & 31), only=9)
    row("v_or3_b32", "vop3", "u=uuu", lambda a, b, c: a | b | c, only=9)
    row("v_and_or_b32", "vop3", "u=uuu", lambda a, b, c: a & b | c, only=9)
    row("v_xad_u32", "vop3", "u=uuu", lambda a, b, c: (a ^ b) + c, only=9)
    row("v_lshl_or_b32", "vop3", "u=uuu", lambda a, n, c: a << (n & 31) | c, only=9)
    row("v_cmp_lg_f32", "vopc", "m=ff", lambda a, b: a < b or a > b)
    row("v_cmp_nlg_f32", "vopc", "m=ff", negated(OPCODES["v_cmp_lg_f32"].compute))
    row("v_cmp_o_f32", "vopc", "m=ff", lambda a, b: a == a and b == b)
    row("v_cmp_u_f32", "vopc", "m=ff", lambda a, b: a != a or b != b)

"""Divides by a constant with a shift, or with a multiplication by its scaled reciprocal.

A general division costs some twenty instructions. But x / d equals x * ceil(2^k / d) >> k for all
32-bit x, if k is large enough (Granlund and Montgomery).

In `kernel k(n: i32)`:

    before              after
    entry:              entry:
      q = udiv n, 10      q.1 = umulh n, -858993459
      ret                 q = lshr q.1, 3
                          ret

Expects: SSA form. Leaves: no integer division by a constant other than zero.
In LLVM: BuildUDIV and BuildSDIV, in TargetLowering. They have a signed multiplier too.
"""

from tinygcn.ir.data import Constant, Function, Instruction, Value
from tinygcn.ir.edit import Builder
from tinygcn.ir.opcodes import DIVISIONS
from tinygcn.ir.simplify import simplify
from tinygcn.numeric import signed


def divide_by_constants(kernel: Function) -> None:
    simplify(kernel, expand)


def expand(instruction: Instruction, builder: Builder) -> Value | None:
    op = instruction.op
    if op not in DIVISIONS:
        return None
    x, divisor = instruction.operands
    if not isinstance(divisor, Constant) or divisor.bits == 0:
        return None

    if op == "urem" and divisor.bits.bit_count() == 1:
        return builder.emit("and", x, divisor.bits - 1)
    if op in ("udiv", "urem"):
        quotient = unsigned_quotient(builder, x, divisor.bits, bits=32)
    else:
        quotient = signed_quotient(builder, x, signed(divisor.bits))

    if op in ("udiv", "sdiv"):
        return quotient
    product = builder.emit("mul", quotient, divisor)
    return builder.emit("sub", x, product)


def signed_quotient(builder: Builder, x: Value, divisor: int) -> Value:
    """Divide the magnitudes. `sign` is 0 or -1, and (q ^ sign) - sign negates q if it is -1."""
    negated = builder.emit("sub", 0, x)
    magnitude = builder.emit("max", x, negated)
    quotient = unsigned_quotient(builder, magnitude, abs(divisor), bits=31)

    sign = builder.emit("ashr", x, 31)
    flipped = builder.emit("xor", quotient, sign)
    if divisor > 0:
        return builder.emit("sub", flipped, sign)
    return builder.emit("sub", sign, flipped)


def unsigned_quotient(builder: Builder, x: Value, divisor: int, bits: int) -> Value:
    """x / divisor, for an unsigned x of at most 2^bits."""
    shift = divisor.bit_length() - 1
    if divisor.bit_count() == 1:
        return builder.emit("lshr", x, shift)

    scale = 2 ** (32 + shift)
    multiplier = scale // divisor + 1
    excess = multiplier * divisor - scale
    if excess << bits < scale:  # then even the largest x does not make the error reach 1
        high = builder.emit("umulh", x, multiplier)
        return builder.emit("lshr", high, shift)

    # One more bit of precision makes the multiplier 33 bits long. Its top bit adds x to the high
    # word, and that sum could overflow, so it is halved on the way: (x - high) / 2 + high.
    high = builder.emit("umulh", x, 2 * scale // divisor + 1)
    difference = builder.emit("sub", x, high)
    half_difference = builder.emit("lshr", difference, 1)
    half_sum = builder.emit("add", half_difference, high)
    return builder.emit("lshr", half_sum, shift)

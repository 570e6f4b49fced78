"""Divides by a constant with a shift, or with a multiplication by its scaled reciprocal.

A general division costs some twenty instructions. But x / d equals x * ceil(2^k / d) >> k for all
32-bit x, if k is large enough (Granlund and Montgomery).

    before                  after
    q = udiv i, 10          q.1 = umulh i, -858993459
    store out[q], 0         q = lshr q.1, 3
                            store out[q], 0

Expects: SSA form. Leaves: no integer division by a constant other than zero.
In LLVM: BuildUDIV and BuildSDIV, in TargetLowering. They have a signed multiplier too.
"""

from tinygcn.ir.data import Constant, Function, Instruction, Value
from tinygcn.ir.edit import Builder, simplify
from tinygcn.ir.opcodes import DIVISIONS


def divide_by_constants(kernel: Function) -> None:
    simplify(kernel, expand)


def expand(instruction: Instruction, builder: Builder) -> Value | None:
    op, emit = instruction.op, builder.emit
    divisor = instruction.operands[1] if op in DIVISIONS else None
    if not isinstance(divisor, Constant) or not divisor.bits:
        return None
    x = instruction.operands[0]
    if op == "urem" and divisor.bits.bit_count() == 1:
        return emit("and", x, divisor.bits - 1)
    if op in ("udiv", "urem"):
        quotient = divide(builder, x, divisor.bits, 32)
    else:  # divide the magnitude; (q ^ sign) - sign negates q if sign is -1
        magnitude = divide(builder, emit("max", x, emit("sub", 0, x)), abs(int(divisor.value)), 31)
        sign = emit("ashr", x, 31)
        flipped = emit("xor", magnitude, sign)
        quotient = emit("sub", flipped, sign) if divisor.value > 0 else emit("sub", sign, flipped)
    return quotient if op.endswith("div") else emit("sub", x, emit("mul", quotient, divisor))


def divide(builder: Builder, x: Value, divisor: int, bits: int) -> Value:
    """x / divisor, for an unsigned x of at most 2^bits."""
    emit, shift = builder.emit, divisor.bit_length() - 1
    if divisor.bit_count() == 1:
        return emit("lshr", x, shift)
    scale = 2 ** (32 + shift)
    multiplier = scale // divisor + 1
    if multiplier * divisor - scale < scale >> bits:
        return emit("lshr", emit("umulh", x, multiplier), shift)
    # That was not precise enough. One more bit makes the multiplier 33 bits long: add x for it.
    high = emit("umulh", x, 2 * scale // divisor + 1)
    return emit("lshr", emit("add", emit("lshr", emit("sub", x, high), 1), high), shift)

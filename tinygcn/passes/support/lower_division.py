"""Expands division, for which GCN has no instruction.

There is a float reciprocal. For integers, we scale it to a fixed-point estimate of 2^32 / y,
sharpen that by one Newton step, and multiply. The quotient is then at most 2 too small, which two
conditional steps mend. Doing this in the IR lets a quotient and a remainder share the work, and
lets a loop's reciprocal be hoisted.

    before                  after
    y = itof n              y = itof n
    q = fdiv 3.0, y         q.1 = frcp y
                            q = fmul 3.0, q.1

Expects: SSA form. Leaves: no sdiv, srem, udiv, urem or fdiv.
In LLVM: AMDGPUCodeGenPrepare. It has a shorter way for 24-bit operands, and an exact fdiv.
"""

from tinygcn.ir.data import Function, Instruction, Value
from tinygcn.ir.edit import Builder, simplify
from tinygcn.ir.opcodes import DIVISIONS

JUST_UNDER_2_TO_32 = 4294966784.0  # keeps the estimate from ever being too large


def lower_division(kernel: Function) -> None:
    simplify(kernel, expand)


def expand(instruction: Instruction, builder: Builder) -> Value | None:
    op, emit = instruction.op, builder.emit
    if op not in (*DIVISIONS, "fdiv"):
        return None
    x, y = instruction.operands
    if op == "fdiv":
        return emit("fmul", x, emit("frcp", y))
    if op in ("udiv", "urem"):
        return divide(builder, x, y, op == "udiv")
    # Divide the magnitudes. `sign` is 0 or -1, and (r ^ sign) - sign negates r if it is -1.
    magnitudes = [emit("max", each, emit("sub", 0, each)) for each in (x, y)]
    result = divide(builder, magnitudes[0], magnitudes[1], op == "sdiv")
    sign = emit("ashr", emit("xor", x, y) if op == "sdiv" else x, 31)
    return emit("sub", emit("xor", result, sign), sign)


def divide(builder: Builder, x: Value, y: Value, wants_quotient: bool) -> Value:
    emit = builder.emit
    inverse = emit("ftou", emit("fmul", emit("frcp", emit("utof", y)), JUST_UNDER_2_TO_32))
    error = emit("mul", emit("sub", 0, y), inverse)
    inverse = emit("add", inverse, emit("umulh", inverse, error))
    quotient = emit("umulh", x, inverse)
    remainder = emit("sub", x, emit("mul", quotient, y))
    for is_last in (False, True):
        if wants_quotient:
            quotient = emit("select", emit("uge", remainder, y), emit("add", quotient, 1), quotient)
        if not (wants_quotient and is_last):  # if y is the larger, the difference wraps and loses
            remainder = emit("umin", remainder, emit("sub", remainder, y))
    return quotient if wants_quotient else remainder

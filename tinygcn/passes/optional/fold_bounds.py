"""Drops the tests and masks that a value's bounds make needless, and divides without signs.

Kernels are full of guards for cases that a lane's id rules out. bounds.py finds the bounds.

In `kernel k(n: i32)`, whose groups have 64 lanes:

    before                           after
    entry:                           entry:
      i = local_id                     i = local_id
      low = and i, 255                 row = udiv i, 8
      row = sdiv low, 8                x = select false, 0, row
      negative = lt row, 0             ret
      x = select negative, 0, row
      ret

Expects: kernels in SSA form. Leaves: the same, and work for fold.
In LLVM: CorrelatedValuePropagation, and InstCombine with known bits. They also learn from the
branches that lead to a block.
"""

from tinygcn.ir.data import FALSE, TRUE, Function, Instruction, Value, constant
from tinygcn.ir.edit import Builder
from tinygcn.ir.opcodes import is_speculatable
from tinygcn.ir.simplify import simplify
from tinygcn.numeric import is_low_ones
from tinygcn.passes.optional.bounds import Bounds, Known, bounds_of, find_bounds

UNSIGNED = {"sdiv": "udiv", "srem": "urem"}


def fold_bounds(kernel: Function) -> None:
    known = find_bounds(kernel)

    def rule(instruction: Instruction, builder: Builder) -> Value | None:
        return known_value(instruction, known)

    simplify(kernel, rule)


def known_value(instruction: Instruction, known: Known) -> Value | None:
    op = instruction.op
    if instruction.result in known and is_speculatable(op):
        low, high = known[instruction.result]
        if low == high:
            return constant(low)
    if len(instruction.operands) != 2:
        return None

    x, y = instruction.operands
    a, b = bounds_of(x, known), bounds_of(y, known)
    if op in UNSIGNED and a.low >= 0 and b.low >= 0:
        instruction.op = UNSIGNED[op]
    if op == "and" and is_low_mask(b) and a.within(0, b.high):
        return x
    if op == "urem" and a.within(0, b.low - 1):
        return x
    if op in ("min", "max") and a.high <= b.low:
        return x if op == "min" else y
    if op in ("min", "max") and b.high <= a.low:
        return y if op == "min" else x
    return known_outcome(op, a, b)


def is_low_mask(mask: Bounds) -> bool:
    """Is it one of the constants 1, 3, 7, 15, ...?"""
    return mask.low == mask.high > 0 and is_low_ones(mask.high)


def known_outcome(op: str, a: Bounds, b: Bounds) -> Value | None:
    if op in ("gt", "le"):  # a > b is b < a, and a <= b is b >= a
        a, b = b, a
    is_less = a.high < b.low
    is_not_less = a.low >= b.high
    differ = is_less or b.high < a.low

    if op in ("lt", "gt") and (is_less or is_not_less):
        return constant(is_less)
    if op in ("ge", "le") and (is_less or is_not_less):
        return constant(is_not_less)
    if op in ("eq", "ne") and differ:
        return TRUE if op == "ne" else FALSE
    return None

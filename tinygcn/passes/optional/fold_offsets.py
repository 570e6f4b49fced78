"""Moves the constant part of an address into the memory instruction.

Most memory instructions add a constant for free. Even where they cannot (gfx803's flat_), accesses
that differ only by a constant then share one offset, and later passes see that they are neighbours.

In `kernel k(out: i32*, n: i32)`:

    before                                     after
    entry:                                     entry:
      p = shl n, 2                               p = shl n, 2
      q = add p, 4                               q = add p, 4
      a = load out[p bytes]  !space(global)      offset = mul n, 4
      b = load out[q bytes]  !space(global)      a = load out[offset bytes]  !space(global)
      ret                                        offset.1 = mul n, 4
                                                 b = load out[offset.1 + 4 bytes]  !space(global)
                                                 ret

cse then makes one of the two `mul`s, and dce drops `p` and `q`.

For global and private memory, the hardware reads the register as unsigned. So it must not be
negative, and all that we know to be in bounds is what the block accesses. For `a[i + 1]` and
`a[i + 2]`, i may be -1: the register gets 4 * i + 4, the lower of the two, and the constants are 0
and 4. LDS addresses just wrap, so there the register gets 4 * i.

Expects: SSA form, with pointers lowered. Leaves: the same, and work for fold, cse and dce.
In LLVM: SeparateConstOffsetFromGEP, with known-bits analysis for the sign.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from tinygcn.ir.data import Block, Constant, Function, Instruction, Value, constant
from tinygcn.ir.edit import Builder
from tinygcn.ir.opcodes import ACCESSES
from tinygcn.numeric import signed

MAX_DEPTH = 6  # of the expressions that are searched
MAX_OFFSET = 65535
ZERO = constant(0)


@dataclass(frozen=True)
class Operation:
    """One that is yet to be emitted. Equal ones compare equal."""

    op: str
    left: Term
    right: Term

    def __repr__(self) -> str:
        return f"({self.left} {self.op} {self.right})"


Term = Value | Operation
Definitions = dict[Value, Instruction]


def fold_offsets(kernel: Function) -> None:
    definition = kernel.definitions()
    for block in kernel.blocks:
        fold_in(kernel, block, definition)


def fold_in(kernel: Function, block: Block, definition: Definitions) -> None:
    parts = {}
    unsigned_amounts: dict[Term, list[int]] = defaultdict(list)
    for access in block.instructions:
        if access.op in ACCESSES and not access.offset:
            term, amount = split(access.operands[1], definition, MAX_DEPTH)
            parts[access] = (term, amount)
            if access.marks["space"] != "lds":
                unsigned_amounts[term].append(amount)
    lowest = {term: min(amounts) for term, amounts in unsigned_amounts.items()}

    builder = Builder(kernel, block.terminator)
    for instruction in block.instructions:
        if instruction in parts:
            term, amount = parts[instruction]
            in_register = 0 if instruction.marks["space"] == "lds" else lowest[term]
            offset = amount - in_register
            has_neighbours = len(unsigned_amounts[term]) > 1  # which are to share its register
            gains = offset > 0 or has_neighbours
            if gains and 0 <= offset <= MAX_OFFSET and not isinstance(term, Constant):
                builder.origin = instruction
                if in_register:
                    term = Operation("add", term, constant(in_register))
                instruction.operands[1] = build(builder, term)
                instruction.offset = offset
        builder.instructions.append(instruction)
    block.instructions = builder.instructions


def split(value: Value, definition: Definitions, depth: int) -> tuple[Term, int]:
    """A term and a constant whose sum is the value."""
    if isinstance(value, Constant):
        return ZERO, signed(value.bits)
    source = definition.get(value)
    if not source or depth == 0 or source.op not in ("add", "sub", "shl", "mul"):
        return value, 0
    left, left_amount = split(source.operands[0], definition, depth - 1)
    right, right_amount = split(source.operands[1], definition, depth - 1)

    if source.op in ("add", "sub"):
        term = left if right == ZERO else Operation(source.op, left, right)
        sign = 1 if source.op == "add" else -1
        return term, signed(left_amount + sign * right_amount)

    if right != ZERO:  # the factor is not a constant
        return value, 0
    factor = right_amount if source.op == "mul" else 1 << (right_amount & 31)
    return scaled(left, factor), signed(left_amount * factor)


def scaled(term: Term, factor: int) -> Term:
    """(x * 4) * 4 and x * 16 are to be the same term."""
    match term:
        case Operation("mul", inner, Constant(bits=inner_factor)):
            return Operation("mul", inner, constant(inner_factor * factor))
    return Operation("mul", term, constant(factor))


def build(builder: Builder, term: Term) -> Value:
    if not isinstance(term, Operation):
        return term
    left = build(builder, term.left)
    right = build(builder, term.right)
    return builder.emit(term.op, left, right, name="offset")

"""Moves the constant part of an address into the memory instruction, which adds it for free.

Accesses that differ only by a constant then share one address register.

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

For global and private memory the register must not be negative, although only the sum is known to
be in bounds. So there the register holds the lowest address that the block itself accesses. LDS
addresses just wrap.

Expects: SSA form, with pointers lowered. Leaves: the same, and work for fold, cse and dce.
In LLVM: SeparateConstOffsetFromGEP, with known-bits analysis for the sign.
"""

from collections import defaultdict

from tinygcn.ir.data import Constant, Function, Instruction, Value, constant
from tinygcn.ir.edit import Builder
from tinygcn.ir.opcodes import ACCESSES
from tinygcn.numeric import signed

MAX_DEPTH = 6  # of the expressions that are searched
MAX_OFFSET = 65535
Term = Value | tuple[str, "Term", "Term"]  # a value, or an operation yet to be emitted


def fold_offsets(kernel: Function) -> None:
    definition = kernel.definitions()
    for block in kernel.blocks:
        parts = {}
        constants: dict[Term, list[int]] = defaultdict(list)
        for access in block.instructions:
            if access.op in ACCESSES and not access.offset:
                term, amount = parts[access] = split(access.operands[1], definition, MAX_DEPTH)
                if access.marks["space"] != "lds":
                    constants[term].append(amount)
        lowest = {term: min(amounts) for term, amounts in constants.items()}
        builder = Builder(kernel, block.terminator)
        for instruction in block.instructions:
            builder.origin = instruction
            if instruction in parts:
                term, amount = parts[instruction]
                kept = 0 if instruction.marks["space"] == "lds" else lowest[term]
                offset, is_shared = amount - kept, amount > kept or len(constants[term]) > 1
                if is_shared and 0 <= offset <= MAX_OFFSET and not isinstance(term, Constant):
                    term = ("add", term, constant(kept)) if kept else term
                    instruction.operands[1], instruction.offset = build(term, builder), offset
            builder.instructions.append(instruction)
        block.instructions = builder.instructions


def split(value: Value, definition: dict[Value, Instruction], depth: int) -> tuple[Term, int]:
    """A term and a constant whose sum is the value."""
    if isinstance(value, Constant):
        return constant(0), signed(value.bits)
    source = definition.get(value)
    if not source or not depth or source.op not in ("add", "sub", "shl", "mul"):
        return value, 0
    (left, a), (right, b) = (split(each, definition, depth - 1) for each in source.operands)
    if source.op in ("add", "sub"):
        term = left if right == constant(0) else (source.op, left, right)
        return term, signed(a + b if source.op == "add" else a - b)
    if right == constant(0):
        factor = b if source.op == "mul" else 1 << (b & 31)
        match left:  # (x * 4) * 4 and x * 16 are to be the same term
            case ("mul", inner, Constant(bits=inner_factor)):
                return ("mul", inner, constant(inner_factor * factor)), signed(a * factor)
        return ("mul", left, constant(factor)), signed(a * factor)
    return value, 0


def build(term: Term, builder: Builder) -> Value:
    if isinstance(term, Constant) or not isinstance(term, tuple):  # a Constant is a tuple too
        return term
    op, left, right = term
    return builder.emit(op, build(left, builder), build(right, builder), name="offset")

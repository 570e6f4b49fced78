"""Splits each pointer into its array and an offset, and makes accesses count in bytes.

A global address has 64 bits, and the vector unit adds 32 at a time. But an array holds fewer than
2^28 elements, so the offset of any legal access fits in 32 bits, however far the pointer strayed
on the way. Pointer arithmetic thus becomes plain i32 arithmetic, which other passes can fold,
share and hoist, and the array's address stays in scalar registers.

    before                  after
    row = addr out[n]       row.index = add 0, n
    store row[i], 7         index = add row.index, i
                            offset = shl index, 2
                            store out[offset bytes], 7

Expects: SSA form, with address spaces. Leaves: no `addr`; every pointer is the start of an array.
In LLVM: SeparateConstOffsetFromGEP, and address matching in AMDGPUISelDAGToDAG. LLVM may not
assume small arrays, so it often needs the 64-bit sums.
"""

from dataclasses import replace

from tinygcn.ir.data import Function, Instruction, Value, Variable, constant
from tinygcn.ir.edit import Builder
from tinygcn.ir.opcodes import ACCESSES
from tinygcn.ir.ssa import build_ssa

ZERO = constant(0)


def lower_pointers(kernel: Function) -> None:
    index: dict[Value, Variable] = {}  # how far each derived pointer is from its array's start
    for pointer, instruction in kernel.definitions().items():
        if pointer.type.endswith("*") and instruction.op in ("addr", "phi", "select"):
            index[pointer] = Variable(kernel.fresh(f"{pointer}.index"), "i32")
    for block in kernel.blocks:
        builder = Builder(kernel, block.terminator)
        for instruction in block.instructions:
            builder.origin, operands = instruction, instruction.operands
            if instruction.result in index:
                builder.instructions.append(index_twin(instruction, index))
                if instruction.op == "addr":
                    instruction.op, instruction.operands = "copy", operands[:1]
            elif instruction.op in ACCESSES:
                start = index.get(operands[0])
                if instruction.offset is None:
                    total = builder.emit("add", start, operands[1], name="index") if start else None
                    operands[1] = builder.emit("shl", total or operands[1], 2, name="offset")
                    instruction.offset = 0
                elif start:
                    operands[1] = builder.emit("add", builder.emit("shl", start, 2), operands[1])
            builder.instructions.append(instruction)
        block.instructions = builder.instructions
    if index:
        build_ssa(kernel)  # drops the copies


def index_twin(instruction: Instruction, index: dict[Value, Variable]) -> Instruction:
    """The instruction that does to the indices what this one does to the pointers."""
    assert instruction.result
    twin = replace(instruction, result=index[instruction.result], marks={})
    twin.op, twin.labels = "add" if twin.op == "addr" else twin.op, list(twin.labels)
    twin.operands = [index.get(v, ZERO) if v.type.endswith("*") else v for v in twin.operands]
    return twin

"""Splits each pointer into its array and an index, and makes accesses count in bytes.

A global address has 64 bits, and the vector unit adds 32 at a time. But an array holds fewer than
2^28 elements, so the offset of any legal access fits in 32 bits, however far the pointer strayed
on the way. Pointer arithmetic thus becomes plain i32 arithmetic, which other passes can fold,
share and hoist, and the array's address stays in scalar registers.

In `kernel k(out: i32*, n: i32)`:

    before                               after
    entry:                               entry:
      row = addr out[n]                    row.index = add 0, n
      store row[3], 7  !space(global)      index = add row.index, 3
      ret                                  offset = shl index, 2
                                           store out[offset bytes], 7  !space(global)
                                           ret

Expects: SSA form, with address spaces. Leaves: no `addr`; every pointer is the start of an array.
In LLVM: SeparateConstOffsetFromGEP, and address matching in AMDGPUISelDAGToDAG. LLVM may not
assume small arrays, so it often needs the 64-bit sums.
"""

from tinygcn.ir.data import Function, Instruction, Value, Variable, constant, is_pointer
from tinygcn.ir.edit import Builder
from tinygcn.ir.opcodes import ACCESSES
from tinygcn.ir.ssa import build_ssa

Indices = dict[Value, Variable]  # how far each derived pointer is from its array's start


def lower_pointers(kernel: Function) -> None:
    indices: Indices = {}
    for pointer, instruction in kernel.definitions().items():
        if is_pointer(pointer) and instruction.op in ("addr", "phi", "select"):
            indices[pointer] = Variable(kernel.fresh(f"{pointer}.index"), "i32")

    for block in kernel.blocks:
        builder = Builder(kernel, block.terminator)
        for instruction in block.instructions:
            builder.origin = instruction
            if instruction.result in indices:
                builder.instructions.append(index_twin(instruction, indices))
            if instruction.op == "addr":  # the pointer itself stays at the start
                instruction.op = "copy"
                del instruction.operands[1]
            if instruction.op in ACCESSES:
                count_in_bytes(builder, instruction, indices)
            builder.instructions.append(instruction)
        block.instructions = builder.instructions

    if indices:
        build_ssa(kernel)  # drops the copies


def index_twin(instruction: Instruction, indices: Indices) -> Instruction:
    """The instruction that does to the indices what this one does to the pointers."""
    assert instruction.result
    operands = []
    for operand in instruction.operands:
        operands.append(indices.get(operand, constant(0)) if is_pointer(operand) else operand)

    op = "add" if instruction.op == "addr" else instruction.op
    index = indices[instruction.result]
    return Instruction(op, index, operands, list(instruction.labels), instruction.line)


def count_in_bytes(builder: Builder, access: Instruction, indices: Indices) -> None:
    pointer, index = access.operands[:2]
    if access.offset is None:
        if pointer in indices:
            index = builder.emit("add", indices[pointer], index, name="index")
        access.operands[1] = builder.emit("shl", index, 2, name="offset")
        access.offset = 0
    elif pointer in indices:  # it was written in bytes, but through a derived pointer
        start = builder.emit("shl", indices[pointer], 2, name="offset")
        access.operands[1] = builder.emit("add", start, index, name="offset")

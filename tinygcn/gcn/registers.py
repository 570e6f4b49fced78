"""The bookkeeping of register allocation, whatever the algorithm."""

from collections.abc import Callable

from tinygcn.gcn.abi import SCRATCH_OFFSET
from tinygcn.gcn.machine import VCC, MachineInstruction, MachineKernel, Register

COPIES = ("s_mov_b32", "s_mov_b64", "v_mov_b32")


def copy_sides(instruction: MachineInstruction, file: str) -> tuple[Register, Register] | None:
    if instruction.op in COPIES:
        result, source = instruction.operands
        if isinstance(result, Register) and isinstance(source, Register):
            return (result, source) if result.file == source.file == file else None
    return None


def find_tuples(kernel: MachineKernel, file: str) -> dict[int, Register]:
    """For each virtual 32-bit register, the widest operand that holds it. These stay together."""
    widest: dict[int, Register] = {}
    for instruction in kernel.instructions():
        for operand in instruction.reads + instruction.writes:
            is_wider = operand.first not in widest or widest[operand.first].size < operand.size
            if is_wider and operand.file == file and operand.virtual:
                widest.update(dict.fromkeys(operand.numbers, operand))
    return widest


def renumber(kernel: MachineKernel, file: str, new_number: Callable[[int], int]) -> None:
    """Rename the registers of a file, and drop the copies that then do nothing."""
    for block in kernel.blocks:
        kept = []
        for instruction in block.instructions:
            for k, operand in enumerate(instruction.operands):
                if isinstance(operand, Register) and operand.file == file and operand.virtual:
                    first = new_number(operand.first)
                    instruction.operands[k] = Register(file, first, operand.size)
            if instruction.op not in COPIES or instruction.operands[0] != instruction.operands[1]:
                kept.append(instruction)
        block.instructions = kept


def record_allocation(kernel: MachineKernel) -> None:
    """Once all registers are physical: count them in the descriptor, and drop `implicit_def`."""
    registers = [register for i in kernel.instructions() for register in i.reads + i.writes]
    vgprs = [r.first + r.size for r in registers if r.file == "v"]
    sgprs = [r.first + r.size for r in registers if r.file == "s" and r.first < VCC.first]
    kernel.descriptor["next_free_vgpr"] = max([1, *vgprs])
    kernel.descriptor["next_free_sgpr"] = max([SCRATCH_OFFSET.first + 1, *sgprs])
    for block in kernel.blocks:
        block.instructions = [each for each in block.instructions if each.op != "implicit_def"]

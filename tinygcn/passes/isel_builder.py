"""Appends machine instructions to a block, moving operands until they can be encoded."""

from dataclasses import dataclass

from tinygcn.gcn.encoding import encoding_fault
from tinygcn.gcn.machine import (
    VCC,
    MachineBlock,
    MachineInstruction,
    MachineKernel,
    Operand,
    Register,
    is_literal,
    is_vgpr,
)
from tinygcn.gcn.opcodes import OPCODES, exists


def halves(operand: Operand) -> list[Operand]:
    """The low and high words. An LDS or private address has only a low one."""
    if isinstance(operand, Register) and operand.size == 2:
        return [operand.part(0), operand.part(1)]
    return [operand, 0]


@dataclass
class MachineBuilder:
    kernel: MachineKernel
    block: MachineBlock
    line: int = 0
    name: str = ""

    def emit(self, op: str, *operands: Operand, **modifiers: int) -> None:
        instruction = MachineInstruction(op, list(operands), modifiers, self.line, self.name)
        self.block.instructions.append(instruction)

    def emit_legal(self, op: str, results: list[Operand], sources: list[Operand]) -> None:
        """Emit an ALU instruction. Sources that do not fit are first copied to registers."""
        instruction = MachineInstruction(op, [*results, *sources], {}, self.line, self.name)
        operands, first = instruction.operands, len(results)
        while True:
            swapped, pair = OPCODES[instruction.op].swapped, operands[first : first + 2]
            if swapped and is_vgpr(pair[0]) and not is_vgpr(pair[1]):  # the VGPR should be second
                instruction.op, operands[first : first + 2] = swapped, pair[::-1]
            if not encoding_fault(instruction):
                break
            # Move a literal if there is one, as only the short encodings can hold it.
            movable = [k for k in range(first, len(operands)) if takes_bus(operands[k])]
            k = max(movable, key=lambda k: (is_literal(operands[k]), k))
            file = "s" if instruction.form == "salu" else "v"
            operands[k] = self.copy(self.kernel.new_register(file), operands[k])
        self.block.instructions.append(instruction)

    def compute(self, op: str, *sources: Operand) -> Register:
        """Emit an instruction into a new register, and return that."""
        if not exists(op, self.kernel.target):
            op = op.replace("_u32", "_co_u32")  # on gfx803 every vector add writes a carry
        kinds = OPCODES[op].results
        file = "s" if OPCODES[op].form in ("salu", "lane") else "v"
        result = self.kernel.new_register(file, 2 if kinds[0] == "q" else 1)
        self.emit_legal(op, [result, VCC] if kinds[1:] else [result], list(sources))
        return result

    def copy(self, result: Register, source: Operand) -> Register:
        """Copy a value. If it goes from a VGPR to an SGPR, it must be uniform."""
        is_wide = source.size == 2 if isinstance(source, Register) else not is_literal(source)
        if result.file == "s" and result.size == 2 and is_wide and not is_vgpr(source):
            self.emit("s_mov_b64", result, source)
            return result
        scalar_op = "v_readfirstlane_b32" if is_vgpr(source) else "s_mov_b32"
        for part, source_part in zip(result.parts(), halves(source)):
            self.emit("v_mov_b32" if result.file == "v" else scalar_op, part, source_part)
        return result

    def in_vgpr(self, operand: Operand) -> Operand:
        return operand if is_vgpr(operand) else self.compute("v_mov_b32", operand)

    def in_sgpr(self, operand: Operand) -> Operand:
        return self.compute("v_readfirstlane_b32", operand) if is_vgpr(operand) else operand


def takes_bus(operand: Operand) -> bool:
    """Is it a 32-bit source that comes over the constant bus? A mask has to stay there."""
    is_sgpr = isinstance(operand, Register) and operand.file == "s" and operand.size == 1
    return is_sgpr or is_literal(operand)

"""Checks what the assembler or the hardware would object to: operands and encodings."""

from tinygcn.errors import ProgramError, unknown
from tinygcn.gcn.encoding import encoding_fault, offset_range
from tinygcn.gcn.machine import (
    M0,
    MachineInstruction,
    MachineKernel,
    Operand,
    Register,
    alignment,
    is_literal,
)
from tinygcn.gcn.opcodes import COUNTERS, OPCODES, exists
from tinygcn.gcn.target import LDS_BYTES, SCRATCH_BYTES


def verify_code(kernel: MachineKernel) -> None:
    """Check what the assembler or the hardware would object to, in anyone's code."""
    labels = {block.label for block in kernel.blocks}
    for key, most in (("group", LDS_BYTES), ("private", SCRATCH_BYTES)):
        if not 0 <= kernel.descriptor.get(f"{key}_segment_fixed_size", 0) <= most:
            raise ProgramError(0, f"{key}_segment_fixed_size can be {most} at most")
    for instruction in kernel.instructions():
        if not exists(instruction.op, kernel.target):
            raise ProgramError(instruction.line, f"{kernel.target.name} has no {instruction.op}")
        opcode = OPCODES[instruction.op]
        kinds = opcode.results + opcode.sources
        if len(kinds) != len(instruction.operands):
            raise fault(instruction, f"it takes {len(kinds)} operand(s)")
        for position, (kind, operand) in enumerate(zip(kinds, instruction.operands)):
            allowed = operand_classes(instruction, kind, position)
            if operand_class(operand) not in allowed:
                raise fault(instruction, f"operand {position + 1} must be {' or '.join(allowed)}")
            if kind == "x" and opcode.form != "control" and operand not in labels:
                raise fault(instruction, unknown("label", str(operand), labels))
            if isinstance(operand, Register):
                verify_register(kernel, instruction, operand)
        if problem := encoding_fault(instruction):
            raise fault(instruction, problem)
        if opcode.form in COUNTERS:
            offsets = offset_range(opcode.form, kernel.target.generation)
            immediate = instruction.operands[-1] if opcode.form == "smem" else 0
            too_far = isinstance(immediate, int) and immediate >= 1 << 20
            if too_far or instruction.modifiers.get("offset", 0) not in offsets:
                raise fault(instruction, "the offset does not fit in its field")


def verify_register(
    kernel: MachineKernel, instruction: MachineInstruction, register: Register
) -> None:
    if register.first % alignment(register.file, register.size):
        raise fault(instruction, f"{register} is not aligned")
    if register == M0 and register in instruction.writes and instruction.form != "salu":
        raise fault(instruction, "only the scalar unit can write m0")
    count = kernel.descriptor.get(f"next_free_{register.file}gpr")
    is_special = register.file == "s" and register.first >= 102
    if count is not None and not is_special and register.first + register.size > count:
        raise fault(instruction, f"{register} is beyond the {count} that the descriptor asks for")


def operand_class(operand: Operand) -> str:
    if isinstance(operand, Register):
        return f"{operand.size} {operand.file.upper()}GPR"
    if isinstance(operand, str):
        return "text"
    return "literal" if is_literal(operand) else "inline constant"


def operand_classes(instruction: MachineInstruction, kind: str, position: int) -> list[str]:
    """What may stand in a place of an instruction."""
    opcode, op = OPCODES[instruction.op], instruction.op
    form, is_result = opcode.form, position < len(opcode.results)
    size = 2 if kind in "qlm" else 1
    constants = [] if is_result or kind == "m" else ["inline constant", "literal"][: 3 - size]
    if op == "implicit_def":
        return ["1 SGPR", "2 SGPR", "1 VGPR", "2 VGPR"]
    if kind == "x":
        return ["text"]
    if kind == "d":
        return [f"{opcode.dwords} {'S' if form == 'smem' else 'V'}GPR"]
    if kind == "a":
        is_wide = form == "flat" or (form == "global" and instruction.operands[-1] == "off")
        return ["2 VGPR"] if is_wide else ["1 VGPR", "text"] if form == "buffer" else ["1 VGPR"]
    if kind == "b":
        return {"buffer": ["4 SGPR"], "global": ["2 SGPR", "text"], "smem": ["2 SGPR"]}[form]
    if kind == "o":
        return ["1 SGPR", *constants[: 2 if form == "smem" else 1]]
    if form == "control":
        return ["inline constant"]
    if form == "lane":
        is_vector = position == (0 if op == "v_writelane_b32" else 1)
        return ["1 VGPR"] if is_vector else ["1 SGPR", *constants]
    if kind == "m" or not form.startswith("vop"):
        return [f"{size} SGPR", *constants]
    return [f"{size} VGPR"] if is_result else [f"{size} VGPR", f"{size} SGPR", *constants]


def fault(instruction: MachineInstruction, message: str) -> ProgramError:
    return ProgramError(instruction.line, f"in '{instruction}': {message}")

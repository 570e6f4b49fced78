"""Which operands an ALU instruction can be encoded with, and how large it then is."""

from tinygcn.gcn.machine import VCC, MachineInstruction, Register, is_literal, is_vgpr
from tinygcn.gcn.opcodes import OPCODES, VALU


def is_short(instruction: MachineInstruction) -> bool:
    """Does a vector instruction fit in 4 bytes? Its masks must be vcc, its second source a VGPR."""
    opcode = OPCODES[instruction.op]
    if opcode.form not in ("vop1", "vop2", "vopc"):
        return False
    operands = zip(opcode.results + opcode.sources, instruction.operands)
    masks_in_vcc = all(operand == VCC for kind, operand in operands if kind == "m")
    return masks_in_vcc and (opcode.form == "vop1" or is_vgpr(instruction.sources[1]))


def encoding_fault(instruction: MachineInstruction) -> str:
    """Why the hardware has no encoding for these sources, or "" if it has one."""
    form, sources = instruction.form, instruction.sources
    literals = {source for source in sources if is_literal(source)}
    if form == "salu" and len(literals) > 1:
        return "a scalar instruction holds one literal at most"
    if form in VALU:
        scalars = {s for s in sources if isinstance(s, Register) and s.file == "s"}
        if len(scalars) + len(literals) > 1:
            return "the constant bus carries one scalar register or literal at most"
        if literals and not is_short(instruction):
            return "the 8-byte vector encoding holds no literal"
    return ""


def size_in_bytes(instruction: MachineInstruction) -> int:
    if instruction.form in ("salu", "saveexec", "branch", "control") or is_short(instruction):
        return 8 if any(map(is_literal, instruction.operands)) else 4
    return 4 if instruction.op == "v_readfirstlane_b32" else 8


def offset_range(form: str, generation: int) -> range:
    """The constants that a memory instruction can add to its address."""
    if form == "flat":
        return range(4096 if generation == 9 else 1)
    if form == "smem":  # beside an offset in an SGPR
        return range(1 << 20 if generation == 9 else 1)
    return {"global": range(-4096, 4096), "buffer": range(4096), "ds": range(65536)}[form]

"""Hazards: pairs of instructions that the hardware gets wrong if they come too close.

The first of a pair causes an event: (what happened, to which 32-bit register). The second needs
some wait states since that event. Any instruction is one wait state, and `s_nop N` is N + 1.
"""

from tinygcn.gcn.machine import EXEC, M0, MachineInstruction, Register
from tinygcn.gcn.opcodes import OPCODES, VALU, VECTOR_MEMORY

Event = tuple[str, Register]
VECTOR_WRITE, SCALAR_WRITE, WIDE_STORE = "a vector write of", "a write of", "a wide store of"
LONGEST_HAZARD = 5


def events(what: str, registers: list[Register], file: str) -> list[Event]:
    return [(what, part) for each in registers if each.file == file for part in each.parts()]


def caused(instruction: MachineInstruction) -> list[Event]:
    opcode = OPCODES[instruction.op]
    if opcode.form in VALU:
        return events(VECTOR_WRITE, instruction.writes, "s")
    if opcode.form in VECTOR_MEMORY and opcode.dwords > 2 and not opcode.results:
        return events(WIDE_STORE, instruction.reads[1:], "v")
    return [(SCALAR_WRITE, M0)] if instruction.operands[:1] == [M0] else []


def needed(instruction: MachineInstruction) -> dict[Event, int]:
    """The wait states that must lie between each event and this instruction."""
    if instruction.form in VECTOR_MEMORY:
        return dict.fromkeys(events(VECTOR_WRITE, [EXEC, *instruction.reads], "s"), 5)
    if instruction.op == "s_sendmsg":
        return {(SCALAR_WRITE, M0): 1}
    if instruction.form not in VALU:
        return {}
    result = dict.fromkeys(events(WIDE_STORE, instruction.writes, "v"), 1)
    lane = instruction.operands[-1]
    if instruction.op in ("v_readlane_b32", "v_writelane_b32") and isinstance(lane, Register):
        result[VECTOR_WRITE, lane] = 4
    return result


def wait_states(instruction: MachineInstruction) -> int:
    return int(str(instruction.operands[0])) + 1 if instruction.op == "s_nop" else 1

"""Prepares a kernel for running: each instruction is looked at once, not at every issue."""

from array import array
from dataclasses import dataclass

from tinygcn.gcn import hazard_rules
from tinygcn.gcn.machine import FIRST_VIRTUAL, M0, MachineKernel, Register
from tinygcn.gcn.opcodes import COUNTERS, OPCODES, VALU, VECTOR_MEMORY
from tinygcn.numeric import WORD, round_up, signed
from tinygcn.sim.execute import BY_FORM, count_below, vector_alu_with_carry
from tinygcn.sim.modifiers import arithmetic
from tinygcn.sim.state import JUNK, Slot, Step


@dataclass
class Code:
    steps: list[Step]
    scalars: "array[int]"  # the SGPRs as a wave finds them: junk, and after them the constants
    vgprs: list[int]  # those that the code names


def decode(kernel: MachineKernel, check_waits: bool, check_hazards: bool) -> Code:
    address, count = {}, 0
    for block in kernel.blocks:
        address[block.label], count = count, count + len(block.instructions)
    scalars = array("I", [JUNK]) * round_up(max(kernel.next_virtual, FIRST_VIRTUAL), 2)
    scalars[M0.first] = 0  # junk that is too small a bound for LDS
    steps, vgprs = [], {0}
    for instruction in kernel.instructions():
        opcode = OPCODES[instruction.op]
        slots, targets = [], []
        for kind, operand in zip(opcode.results + opcode.sources, instruction.operands):
            if isinstance(operand, str):
                targets += [address[operand]] if kind == "x" and opcode.form != "control" else []
                continue
            if isinstance(operand, int):
                scalars.extend([operand, signed(operand) >> 32 & WORD])
                operand = Register("s", len(scalars) - 2)
            if kind in "abdohs":
                kind = "q" if kind in "ab" and operand.size == 2 else "u"
            is_pair = operand.file == "s" and kind in "qlm"
            place = operand.first // 2 if is_pair else operand.first
            slots.append(Slot(operand.file == "v", kind, place))
            vgprs.update(operand.numbers if operand.file == "v" else ())
        split = len(opcode.results)
        slots += slots[:1] if opcode.accumulates else []
        run = vector_alu_with_carry if split == 2 else BY_FORM[opcode.form]
        run = count_below if "mbcnt" in instruction.op else run
        is_vector = opcode.form in (*VALU, *VECTOR_MEMORY, "ds")
        compute = arithmetic(instruction, kernel.descriptor)
        results, sources = slots[:split], slots[split:]
        step = Step(instruction, opcode, run, compute, results, sources, targets, is_vector)
        if check_waits:
            add_waits(step)
        if check_hazards:
            step.causes = hazard_rules.caused(instruction)
            step.needs = list(hazard_rules.needed(instruction).items())
        steps.append(step)
    return Code(steps, scalars, sorted(vgprs))


def register_bits(registers: list[Register], counter: str) -> int:
    """A bit for each 32-bit register, in a separate set for each counter."""
    bits = 0
    for file, first, size in registers:
        bits |= (1 << size) - 1 << first + (256 if file == "v" else 0)
    return bits << 512 if counter == "vmcnt" else bits


def add_waits(step: Step) -> None:
    reads, writes, form = step.instruction.reads, step.instruction.writes, step.opcode.form
    if form in COUNTERS:
        step.fills = register_bits(writes, COUNTERS[form]) | 1 << 1024  # never 0, even for a store
    # Buffer and global loads return in order, so one of them may overwrite another.
    may_overtake = [] if form in ("buffer", "global") else writes
    step.touches = register_bits(reads + writes, "lgkmcnt")
    step.touches |= register_bits(reads + may_overtake, "vmcnt")

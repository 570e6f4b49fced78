"""Prepares a kernel for running: each instruction is looked at once, not at every issue."""

from array import array
from dataclasses import dataclass
from typing import Any

from tinygcn.gcn import hazard_rules
from tinygcn.gcn.machine import FIRST_VIRTUAL, M0, MachineInstruction, MachineKernel, Register
from tinygcn.gcn.opcodes import COUNTERS, OPCODES, VALU, VECTOR_MEMORY, Compute
from tinygcn.numeric import WORD, round_up, signed
from tinygcn.sim.execute import BY_FORM, count_below, vector_alu_with_carry
from tinygcn.sim.state import JUNK, Slot, Step

SMALLEST_NORMAL = 2.0**-126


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
            if kind in "abdo":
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
        compute = with_float_modes(instruction, kernel)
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


def with_float_modes(instruction: MachineInstruction, kernel: MachineKernel) -> Compute:
    """The opcode's arithmetic, with `-x` and `|x|` sources and the descriptor's denormal mode."""
    opcode, modifiers = OPCODES[instruction.op], instruction.modifiers
    if "f" not in opcode.results + opcode.sources:
        return opcode.compute
    flushes = kernel.descriptor.get("float_denorm_mode_32", 0) != 3
    if not flushes and not modifiers:
        return opcode.compute

    def flush(value: Any) -> Any:
        is_tiny = flushes and isinstance(value, float) and abs(value) < SMALLEST_NORMAL
        return value * 0.0 if is_tiny else value

    def compute(*values: Any) -> Any:
        values = tuple(abs(v) if f"abs{k}" in modifiers else v for k, v in enumerate(values))
        values = tuple(-v if f"neg{k}" in modifiers else v for k, v in enumerate(values))
        return flush(opcode.compute(*map(flush, values)))

    return compute

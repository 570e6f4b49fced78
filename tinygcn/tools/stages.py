"""Reads a program from text, at whatever stage it was printed, and verifies any stage."""

from tinygcn.errors import ProgramError, UsageError, unknown
from tinygcn.gcn.registers import record_allocation
from tinygcn.gcn.target import TARGETS
from tinygcn.ir.parser import parse
from tinygcn.ir.program import Program
from tinygcn.ir.resolve import resolve
from tinygcn.tools.ordering import check_order, facts_after, needed_before

MAX_CHARACTERS = 2**24


def read(text: str, target: str | None = None) -> Program:
    """Read source or a printed stage. The target is gfx803, unless it or the stage says not."""
    if target is not None and target not in TARGETS:
        raise UsageError(unknown("target", target, TARGETS))
    lines = split_lines(text)
    end = next((k for k, line in enumerate(lines) if line.strip() == ".machine"), len(lines))
    program = parse(lines[:end], TARGETS[target or "gfx803"])
    if target not in (None, program.target.name):
        raise ProgramError(1, f"this stage is for {program.target.name}, not {target}")
    resolve(program)
    if program.history or end < len(lines):
        read_stage(program, [""] * (end + 1) + lines[end + 1 :] if end < len(lines) else [])
    return program


def split_lines(text: str) -> list[str]:
    if len(text) > MAX_CHARACTERS:
        raise ProgramError(0, f"a file holds at most {MAX_CHARACTERS:,} characters")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def read_stage(program: Program, machine_lines: list[str]) -> None:
    from tinygcn.sim.reader import read_kernels  # source files need neither reader nor verifier

    if not program.history:
        raise ProgramError(1, "machine code needs a first line such as 'stage gfx803 after isel'")
    program.history[:0] = needed_before(program.history[0])  # these may go unsaid
    try:
        check_order([], program.history)
    except UsageError as error:
        raise ProgramError(1, f"in the stage's list of passes: {error}") from None
    if ("isel" in program.history) != bool(machine_lines):
        raise ProgramError(1, "a stage has a '.machine' part if, and only if, it is after isel")
    if machine_lines:
        sizes = {kernel.name: kernel.group_size for kernel in program.kernels}
        program.machine = read_kernels(machine_lines, program.target, sizes)
        read_label_marks(program, machine_lines)
        for kernel in program.machine.values():
            kernel.descriptor.setdefault("group_segment_fixed_size", 0)
            kernel.descriptor.setdefault("private_segment_fixed_size", 0)
            if "regalloc" in program.history and "emitter" not in program.history:
                record_allocation(kernel)
    if "emitter" in program.history:
        program.assembly = "\n".join(machine_lines).strip() + "\n"
    verify(program)


def read_label_marks(program: Program, lines: list[str]) -> None:
    import re

    blocks = iter(
        [b for kernel in program.machine.values() for b in kernel.blocks if b.label != "$"]
    )
    block = next(blocks, None)
    for line in lines:
        if block and line.strip().startswith(block.label + ":"):
            block.marks = dict(re.findall(r"!(\w+)\(([^)]*)\)", line))
            block = next(blocks, None)


def verify(program: Program) -> None:
    from tinygcn.sim.verify_code import verify_code
    from tinygcn.tools.verify_ir import verify_function
    from tinygcn.tools.verify_machine import verify_kernel

    for kernel in program.machine.values():
        if program.assembly:
            verify_code(kernel)
        else:
            verify_kernel(kernel, program.history)
    for function in program.functions.values() if not program.machine else ():
        verify_function(function, program, facts_after(program.history))

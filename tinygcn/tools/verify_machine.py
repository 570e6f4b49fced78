"""Checks that machine IR still has what earlier passes have established."""

from tinygcn.errors import ProgramError, unknown
from tinygcn.gcn.flow import live_ranges
from tinygcn.gcn.machine import MachineBlock, MachineKernel
from tinygcn.gcn.opcodes import PSEUDO_BRANCHES
from tinygcn.sim.verify_code import fault, verify_code

BLOCK_ENDS = {*PSEUDO_BRANCHES, "s_endpgm"}


def verify_kernel(kernel: MachineKernel, history: list[str]) -> None:
    """Check a kernel of ours, on which the passes in `history` have run."""
    verify_code(kernel)
    named = {block.label: block for block in kernel.blocks}
    for block in kernel.blocks:
        for instruction in block.instructions[: block.body_size]:
            lowered_by = "regalloc" if instruction.op == "implicit_def" else "control_flow"
            is_last = instruction is block.instructions[-1]
            if instruction.form == "branch" or (instruction.op in BLOCK_ENDS and not is_last):
                raise fault(instruction, "a branch must come at the end of its block")
            if instruction.form == "pseudo" and lowered_by in history:
                raise fault(instruction, f"a pseudo-instruction is left after {lowered_by}")
        for label in " ".join(v for key, v in block.marks.items() if key != "waits").split():
            if label not in named:
                raise ProgramError(0, f"marks of {block.label}: {unknown('label', label, named)}")
        if "control_flow" not in history:
            verify_plan(block, named)
    ranges = {file: live_ranges(kernel, file) for file in "sv" if "regalloc" not in history}
    for instruction in kernel.instructions():
        for register in instruction.reads + instruction.writes:
            if register.virtual and not ranges:
                raise fault(instruction, "a virtual register is left after regalloc")
            if register.virtual and any(ranges[register.file][n][0] == 0 for n in register.numbers):
                raise fault(instruction, f"{register} can be read before it is written")


def verify_plan(block: MachineBlock, named: dict[str, MachineBlock]) -> None:
    """What control_flow relies on: a pseudo-branch, and a mask for the lanes that it parks."""
    if not block.instructions or block.instructions[-1].op not in BLOCK_ENDS:
        raise ProgramError(0, f"the block {block.label} must end in a pseudo-branch or s_endpgm")
    branch, marks = block.instructions[-1], block.marks
    targets = [operand for operand in branch.operands if isinstance(operand, str)]
    parked = marks.get("parks", "").split()
    if marks.get("lanes", "").split() != targets or ("waits" in marks and "parent" not in marks):
        raise fault(branch, "the block's marks do not agree with its branch")
    has_masks = all(label in targets and "waits" in named[label].marks for label in parked)
    if (
        not has_masks
        or (parked and "then" not in marks)
        or (branch.op == "branch_lanes" and not parked)
    ):
        raise fault(branch, "lanes that part must be parked, in a block that has a mask")

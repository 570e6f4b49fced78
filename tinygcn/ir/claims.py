"""Tests what the analyses have claimed against what lanes do in the interpreter.

A wrong mark changes nothing until isel believes it. Catching it here blames the right pass.
"""

from tinygcn.ir.data import Block, Instruction
from tinygcn.ir.interpreter import Frame, branch_sides


def check_uniformity(frame: Frame, instruction: Instruction) -> None:
    """Lanes that run together must agree on whatever is not marked divergent."""
    value = (
        instruction.operands[0]
        if instruction.op == "br" and instruction.operands
        else instruction.result
    )
    if value is None or "divergent" in instruction.marks:
        return
    column = frame.read(value, frame.lanes)
    if column.count(column[0]) == len(column):
        return
    # A private array has one address in all lanes. undef agrees with anything, as do two NaNs.
    shown = [(lane, repr(each)) for lane, each in zip(frame.lanes, column) if each is not None]
    if others := [(lane, text) for lane, text in shown if text != shown[0][1]]:
        lanes, values = [shown[0][0], others[0][0]], f"{shown[0][1]} and {others[0][1]}"
        raise frame.error(
            instruction, lanes, f"'{instruction}' is marked uniform, but has {values}"
        )


def check_plan(frame: Frame, instruction: Instruction) -> None:
    """The wave, going by the structurizer's marks, must come by every lane that waits."""
    if instruction.op != "br":
        return
    block, blocks = frame.block, frame.function.blocks
    named = {each.name: each for each in blocks}
    frame.visitors[block] = frame.lanes
    if (
        block.marks.get("waits") == "all"
        and frame.visitors.get(named[block.marks["parent"]]) != frame.lanes
    ):
        raise frame.error(
            instruction, frame.lanes, f"not all lanes of its parent reach '{block.name}'"
        )

    def require_no_one_before(goal: Block, how: str) -> None:
        for other, lanes in waiting.items():
            if blocks.index(block) < blocks.index(other) < blocks.index(goal):
                message = f"{how} '{goal.name}', past lanes that wait at '{other.name}'"
                raise frame.error(instruction, lanes, message)

    parked = instruction.marks.get("parks", "").split()
    sides = zip(instruction.labels, branch_sides(frame, instruction))
    taken = {target: lanes for target, lanes in sides if lanes}
    waiting = {**taken, **frame.waiting}
    staying = [target for target in taken if target.name not in parked]
    if len(staying) > 1:
        raise frame.error(instruction, frame.lanes, "the lanes part here, but neither side parks")
    if staying:
        require_no_one_before(staying[0], "the wave jumps to")
        return
    # exec is empty. Follow the skips to the first block where lanes wait.
    first = min(waiting, key=blocks.index)
    goal = named[instruction.marks["then"]]
    while goal is not first:
        require_no_one_before(goal, "the wave skips to")
        if "if_empty" not in goal.marks or blocks.index(
            named[goal.marks["if_empty"]]
        ) <= blocks.index(goal):
            raise frame.error(
                instruction, frame.lanes, f"the wave runs '{goal.name}' with no lanes"
            )
        goal = named[goal.marks["if_empty"]]

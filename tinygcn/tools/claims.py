"""Tests what the analyses have claimed against what lanes do in the interpreter.

A wrong mark changes nothing until isel believes it. Catching it here blames the right pass.
"""

from tinygcn.ir.data import Block, Instruction
from tinygcn.sim.interpreter import Frame, branch_sides

Visitors = dict[tuple[int, Block], list[int]]  # for a wave and a block, the lanes that ran it last


def check_uniformity(frame: Frame, instruction: Instruction) -> None:
    """Lanes that run together must agree on whatever is not marked divergent."""
    is_choice = instruction.op == "br" and instruction.operands
    value = instruction.operands[0] if is_choice else instruction.result
    if value is None or "divergent" in instruction.marks:
        return
    column = frame.read(value, frame.lanes)
    # A private array has one address in all lanes. undef agrees with anything, as do two NaNs.
    shown = [(lane, repr(each)) for lane, each in zip(frame.lanes, column) if each is not None]
    for lane, text in shown:
        if text != shown[0][1]:
            message = f"'{instruction}' is marked uniform, but has {shown[0][1]} and {text}"
            raise frame.error(instruction, [shown[0][0], lane], message)


def check_scalar_load(frame: Frame, load: Instruction) -> None:
    """The scalar cache would miss any store of this launch."""
    pointers, offsets = (frame.read(operand, frame.lanes) for operand in load.operands)
    array, index = pointers[0][0], (offsets[0] + (load.offset or 0)) % 2**32 // 4
    if array.was_written(index):
        message = f"'{load}' is marked scalar, but this launch has written {array}[{index}]"
        raise frame.error(load, frame.lanes, message)


def check_plan(frame: Frame, branch: Instruction, visitors: Visitors) -> None:
    """The wave, going by the structurizer's marks, must come by every lane that waits."""
    block, position = frame.block, frame.order.turn
    wave = frame.wave.first
    visitors[wave, block] = frame.lanes
    expects_all = block.plan.waits == "all"
    if expects_all and block.plan.parent and visitors.get((wave, block.plan.parent)) != frame.lanes:
        raise frame.error(branch, frame.lanes, f"not all lanes of its parent reach '{block.name}'")
    taken = {
        side: lanes for side, lanes in zip(branch.labels, branch_sides(frame, branch)) if lanes
    }
    waiting = {**taken, **frame.waiting}

    def go_to(goal: Block) -> Block:
        for other, lanes in waiting.items():
            if position[block] < position[other] < position[goal]:
                message = f"the wave goes to '{goal.name}', past lanes that wait at '{other.name}'"
                raise frame.error(branch, lanes, message)
        return goal

    staying = [side for side in taken if side not in block.plan.parks]
    goal = go_to(staying[0] if staying else block.plan.then or block)
    while goal not in waiting:  # exec is empty: follow the skips
        onward = goal.plan.if_empty or goal
        if position[onward] <= position[goal]:
            raise frame.error(branch, frame.lanes, f"the wave runs '{goal.name}' with no lanes")
        goal = go_to(onward)

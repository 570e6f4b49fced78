"""Lab 3's starting point: it leaves every write of m0 where isel put it. See m0_merge.md."""

from tinygcn.gcn.machine import M0


def value_written(instruction):
    """None if it does not write m0. Else the constant, or "unknown" if it is not one."""
    if M0 not in instruction.writes:
        return None
    return instruction.operands[1] if isinstance(instruction.operands[1], int) else "unknown"


def m0_merge(kernel):
    for block in kernel.blocks:
        needless = set()
        block.instructions = [each for each in block.instructions if each not in needless]

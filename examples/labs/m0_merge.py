"""The starter of the m0_merge lab: it leaves every write of m0 where isel put it."""

from tinygcn.gcn.machine import M0, MachineInstruction, MachineKernel


def m0_merge(kernel: MachineKernel) -> None:
    for block in kernel.blocks:
        kept = []
        for instruction in block.instructions:
            if M0 in instruction.writes and is_needless(instruction):
                continue
            kept.append(instruction)
        block.instructions = kept


def is_needless(write: MachineInstruction) -> bool:
    """A write is `s_mov_b32 m0, X`. X is `write.operands[1]`: an int, or a Register."""
    return False

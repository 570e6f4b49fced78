"""The starter of the schedule lab: it leaves each block in the order that isel gave it."""

from tinygcn.gcn.machine import MachineKernel
from tinygcn.passes.optional.bundles import bundles_of, instructions_of


def schedule(kernel: MachineKernel) -> None:
    for block in kernel.blocks:
        order = bundles_of(block.instructions)
        block.instructions = instructions_of(order)

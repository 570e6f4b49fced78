"""Forward dataflow for what is still under way, which waitcnt and hazards share.

Both passes track things that began earlier, each with an *age*: a load and how many were issued
after it, or a write and how many wait states have passed. The younger a thing is, the more care it
needs. So where the wave's paths meet, a thing counts if it comes by any of them, at its least age.
"""

from collections.abc import Callable
from typing import TypeVar

from tinygcn.gcn.flow import wave_graph
from tinygcn.gcn.machine import MachineBlock, MachineInstruction, MachineKernel

Thing = TypeVar("Thing")


def rewrite_with_ages(
    kernel: MachineKernel,
    rewrite: Callable[[MachineBlock, dict[Thing, int]], list[MachineInstruction]],
) -> None:
    """`rewrite` returns a block's new instructions, and moves the ages from its top to its end."""
    successors = wave_graph(kernel)
    at_top: dict[MachineBlock, dict[Thing, int]] = {block: {} for block in kernel.blocks}
    rewritten = {}

    stale = set(kernel.blocks)
    while stale:
        for block in kernel.blocks:
            if block not in stale:
                continue
            stale.remove(block)
            ages = dict(at_top[block])
            rewritten[block] = rewrite(block, ages)
            for successor in successors[block]:
                if merge(at_top[successor], ages):
                    stale.add(successor)

    for block, instructions in rewritten.items():
        block.instructions = instructions


def merge(known: dict[Thing, int], incoming: dict[Thing, int]) -> bool:
    """Keep the least age of each thing. Return whether `known` changed."""
    changed = False
    for thing, age in incoming.items():
        if thing not in known or age < known[thing]:
            known[thing] = age
            changed = True
    return changed

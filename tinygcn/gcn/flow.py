"""The two control-flow graphs of machine code, and dataflow over them.

A lane takes one side of a divergent branch; the wave runs both, one after the other. What lives
in a VGPR follows the lane's graph. SGPRs, m0, waits and hazards follow the wave's.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate
from typing import TypeVar

from tinygcn import graph
from tinygcn.gcn.machine import (
    M0,
    MachineBlock,
    MachineInstruction,
    MachineKernel,
    Register,
    reads_m0,
)

Graph = dict[MachineBlock, list[MachineBlock]]
Fact = TypeVar("Fact")


def lane_graph(kernel: MachineKernel) -> Graph:
    named = {block.label: block for block in kernel.blocks}
    return {b: [named[label] for label in b.marks.get("lanes", "").split()] for b in kernel.blocks}


def wave_graph(kernel: MachineKernel) -> Graph:
    named = {block.label: block for block in kernel.blocks}
    result = {}
    for position, block in enumerate(kernel.blocks):
        branches = block.instructions[block.body_size :]
        result[block] = [named[str(branch.operands[0])] for branch in branches]
        if not block.instructions or block.instructions[-1].op not in ("s_branch", "s_endpgm"):
            result[block] += kernel.blocks[position + 1 : position + 2]
    return result


def loop_depths(kernel: MachineKernel) -> dict[MachineBlock, int]:
    """How many loops hold each block. A loop is the stretch that a backward branch spans."""
    position = {block: number for number, block in enumerate(kernel.blocks)}
    change = [0] * (len(position) + 1)
    for block, successors in wave_graph(kernel).items():
        for successor in successors:
            if position[successor] <= position[block]:
                change[position[successor]] += 1
                change[position[block] + 1] -= 1
    return dict(zip(kernel.blocks, accumulate(change)))


def rewrite_forward(
    kernel: MachineKernel,
    rewrite: Callable[[MachineBlock, set[Fact]], list[MachineInstruction]],
) -> None:
    """Rewrite each block, knowing the facts that hold on any of the wave's ways into it.

    `rewrite` returns a block's new instructions, and updates the facts to those at its end.
    """
    successors = wave_graph(kernel)
    facts_in: dict[MachineBlock, set[Fact]] = {block: set() for block in kernel.blocks}
    rewritten: dict[MachineBlock, list[MachineInstruction]] = {}
    while len(rewritten) < len(kernel.blocks):
        for block in kernel.blocks:
            if block not in rewritten:
                facts = set(facts_in[block])
                rewritten[block] = rewrite(block, facts)
                for successor in successors[block]:
                    if not facts <= facts_in[successor]:
                        facts_in[successor] |= facts
                        rewritten.pop(successor, None)
    for block, instructions in rewritten.items():
        block.instructions = instructions


def m0_live_out(kernel: MachineKernel) -> set[MachineBlock]:
    """The blocks at whose end m0 holds a value that will be read."""

    def access(each: MachineInstruction) -> tuple[list[Register], list[Register]]:
        return [M0] if reads_m0(each, kernel.target) else [], [M0] if M0 in each.writes else []

    accesses = {block: list(map(access, block.instructions)) for block in kernel.blocks}
    live_out = graph.liveness(wave_graph(kernel), accesses)[2]
    return {block for block in kernel.blocks if live_out[block]}


def numbers_in(registers: list[Register], file: str) -> list[int]:
    return [number for each in registers if each.file == file for number in each.numbers]


def live_ranges(kernel: MachineKernel, file: str) -> dict[int, list[int]]:
    """For each 32-bit register of a file, where it is live: [start, end, start, end, ...].

    Instruction k of the layout reads at time 2k and writes at 2k + 1. An end is exclusive.
    """
    accesses = {
        block: [(numbers_in(i.reads, file), numbers_in(i.writes, file)) for i in block.instructions]
        for block in kernel.blocks
    }
    successors = lane_graph(kernel) if file == "v" else wave_graph(kernel)
    crossing, live_in, live_out = graph.liveness(successors, accesses)
    ranges: dict[int, list[int]] = defaultdict(list)  # built backward: an odd length means live
    time = 2 * sum(len(block.instructions) for block in kernel.blocks)
    live_below = 0
    for block in reversed(kernel.blocks):
        for bit in graph.members(live_below ^ live_out[block]):
            ranges[crossing[bit]].append(time)
        for reads, writes in reversed(accesses[block]):
            time -= 2
            for number in writes:
                ranges[number] += [time + 1] if len(ranges[number]) % 2 else [time + 2, time + 1]
            for number in reads:
                if len(ranges[number]) % 2 == 0:
                    ranges[number].append(time + 1)
        live_below = live_in[block]
    for bit in graph.members(live_below):
        ranges[crossing[bit]].append(0)
    return {number: bounds[::-1] for number, bounds in ranges.items()}

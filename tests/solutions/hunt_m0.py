"""A solution to the hunt for a lost write of m0."""

from tinygcn import graph
from tinygcn.gcn.flow import wave_graph
from tinygcn.gcn.machine import M0


def m0_merge(kernel):
    # The bug: a dominator runs before its block, but another write of m0 may run between them.
    # So a block inherits a constant only if all of its predecessors end with it.
    predecessors = graph.predecessors(wave_graph(kernel))
    at_end = {}  # the constant in m0 at the end of each block, if it is known
    for block in kernel.blocks:
        arriving = {at_end.get(source) for source in predecessors[block]}  # None on a back edge
        held, kept = arriving.pop() if len(arriving) == 1 else None, []
        for instruction in block.instructions:
            if M0 in instruction.writes:
                value = instruction.operands[1]
                if value == held:
                    continue
                held = value if isinstance(value, int) else None
            kept.append(instruction)
        block.instructions, at_end[block] = kept, held

"""An m0_merge with a bug in it. See hunts.md."""

from tinygcn import graph
from tinygcn.gcn.flow import wave_graph
from tinygcn.gcn.machine import M0


def m0_merge(kernel):
    at_end = {}  # the constant in m0 at the end of each block, if it is known
    for block, dominator in graph.dominators(wave_graph(kernel)).items():
        held, kept = at_end.get(dominator), []
        for instruction in block.instructions:
            if M0 in instruction.writes:
                value = instruction.operands[1]
                if value == held:
                    continue
                held = value if isinstance(value, int) else None
            kept.append(instruction)
        block.instructions, at_end[block] = kept, held

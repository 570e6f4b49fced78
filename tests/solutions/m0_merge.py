"""A solution to lab 3."""

from collections import Counter

from tinygcn.gcn.flow import loop_depths, wave_graph
from tinygcn.gcn.machine import M0
from tinygcn.graph import dominators

UNKNOWN = "unknown"
TRIPS = 10  # how often a loop is taken to go round


def value_written(instruction):
    """None if it does not write m0. Else the constant, or UNKNOWN if it is not one."""
    if M0 not in instruction.writes:
        return None
    return instruction.operands[1] if isinstance(instruction.operands[1], int) else UNKNOWN


def dominators_of(block, parent):
    """The blocks that dominate `block`, from itself up to the entry."""
    chain = [block]
    while parent[chain[-1]] is not chain[-1]:
        chain.append(parent[chain[-1]])
    return chain


def add_early_write(kernel, graph):
    depth, parent = loop_depths(kernel), dominators(graph)
    weight, writes = Counter(), {}
    for block in parent:
        for instruction in block.instructions:
            value = value_written(instruction)
            if value not in (None, UNKNOWN):
                weight[value] += TRIPS ** depth[block]
                writes.setdefault(value, {})[block] = instruction
    if not weight:
        return
    value = max(weight, key=weight.get)
    first, *others = (dominators_of(block, parent) for block in writes[value])
    home = next(b for b in first if not depth[b] and all(b in chain for chain in others))
    if home not in writes[value]:
        model = writes[value][first[0]]
        home.instructions.insert(home.body_size, model.beside("s_mov_b32", M0, value))


def values_at_top(kernel, graph):
    """What m0 holds at the top of each block that the wave can reach."""
    entry = kernel.blocks[0]
    at_top, work = {entry: UNKNOWN}, [entry]
    while work:
        block = work.pop()
        held = at_top[block]
        for instruction in block.instructions:
            if (value := value_written(instruction)) is not None:
                held = value
        for successor in graph[block]:
            merged = held if at_top.get(successor, held) == held else UNKNOWN
            if at_top.get(successor) != merged:
                at_top[successor] = merged
                work.append(successor)
    return at_top


def m0_merge(kernel):
    graph = wave_graph(kernel)
    add_early_write(kernel, graph)
    for block, held in values_at_top(kernel, graph).items():
        needless = set()
        for instruction in block.instructions:
            if (value := value_written(instruction)) is not None:
                if value == held != UNKNOWN:
                    needless.add(instruction)
                held = value
        block.instructions = [each for each in block.instructions if each not in needless]

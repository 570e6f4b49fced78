"""A solution to the m0_merge lab."""

from tinygcn.gcn.flow import wave_graph
from tinygcn.gcn.machine import M0
from tinygcn.graph import dominators

UNKNOWN = "unknown"


def m0_merge(kernel):
    successors = wave_graph(kernel)
    write_ahead_of_loops(kernel, successors)
    for block, held in values_at_top(kernel, successors).items():
        delete_needless_writes(block, held)


def value_written(write):
    """The constant, or UNKNOWN: a register may hold something else the next time."""
    source = write.operands[1]
    return source if isinstance(source, int) else UNKNOWN


def writes_in(block):
    return [each for each in block.instructions if M0 in each.writes]


def write_ahead_of_loops(kernel, successors):
    """If a loop writes just one constant, a write ahead of the loop makes those in it needless."""
    dominator = dominators(successors)
    for blocks in loops_of(kernel, successors):
        writes = [write for block in blocks for write in writes_in(block)]
        values = {value_written(write) for write in writes}
        if len(values) != 1 or UNKNOWN in values:
            continue
        [value] = values
        preheader = dominator[blocks[0]]
        early_write = writes[0].beside("s_mov_b32", M0, value)
        preheader.instructions.insert(preheader.body_size, early_write)


def loops_of(kernel, successors):
    """The blocks of each loop: those that a backward branch spans."""
    position = {block: number for number, block in enumerate(kernel.blocks)}
    loops = []
    for latch in kernel.blocks:
        for header in successors[latch]:
            if position[header] <= position[latch]:
                loops.append(kernel.blocks[position[header] : position[latch] + 1])
    return loops


def values_at_top(kernel, successors):
    """What m0 holds at the top of each block. A path that is not reached yet has no say."""
    entry = kernel.blocks[0]
    at_top = {entry: UNKNOWN}
    work = [entry]
    while work:
        block = work.pop()
        at_end = at_top[block]
        for write in writes_in(block):
            at_end = value_written(write)

        for successor in successors[block]:
            merged = meet(at_top.get(successor, at_end), at_end)
            if at_top.get(successor) != merged:
                at_top[successor] = merged
                work.append(successor)
    return at_top


def meet(known, incoming):
    return known if known == incoming else UNKNOWN


def delete_needless_writes(block, held):
    for write in writes_in(block):
        value = value_written(write)
        if value == held and value != UNKNOWN:
            block.instructions.remove(write)
        held = value

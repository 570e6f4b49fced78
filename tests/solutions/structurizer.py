"""A solution to lab 2."""

from examples.labs.plan import nested_order, write_marks
from tinygcn.ir.loops import find_loops


def structurizer(kernel):
    loops = find_loops(kernel)
    order, parent = nested_order(kernel, loops)
    position = {block: number for number, block in enumerate(order)}
    headers = {loop.header for loop in loops.all}
    edges = [(block, target) for block in order for target in block.successors]
    may_park = [(source, target) for source, target in edges if target not in headers]

    def splits_lanes(source, target):
        if "divergent" not in source.terminator.marks:
            return False
        is_latch = any(position[other] <= position[source] for other in source.successors)
        return is_latch or position[target] != position[source] + 1

    def may_have_run(edge, block):
        """Whether lanes may have taken this edge by the time that the wave is at the block."""
        earlier = position[edge[0]] < position[block]
        return earlier or any(loops.holds(loop, block) for loop in loops.left(*edge))

    def passes_lanes(source, target):
        return any(
            position[source] < position[edge[1]] < position[target] and may_have_run(edge, source)
            for edge in parked
        )

    def gathers(block):
        first, here = position[parent[block]], position[block]
        return not any(first <= position[s] < here < position[t] for s, t in edges)

    parked = {edge for edge in may_park if splits_lanes(*edge)}
    while forced := {edge for edge in may_park if edge not in parked and passes_lanes(*edge)}:
        parked |= forced
    gathering = {block for block in order[1:] if gathers(block)}
    write_marks(kernel, loops, order, parent, parked, gathering)

"""Lab 2's starting point: every edge parks its lanes, if it can. See structurizer.md."""

from examples.labs.plan import nested_order, write_marks
from tinygcn.ir.loops import find_loops


def structurizer(kernel):
    loops = find_loops(kernel)
    order, parent = nested_order(kernel, loops)
    headers = {loop.header for loop in loops.all}
    edges = [(block, target) for block in order for target in block.successors]
    parked = {(block, target) for block, target in edges if target not in headers}
    gathering = set()
    write_marks(kernel, loops, order, parent, parked, gathering)

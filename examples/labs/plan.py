"""Helpers for lab 2: a valid order of the blocks, and the marks that follow from your choices."""

from tinygcn.ir.loops import nesting


def nested_order(kernel, loops):
    """The blocks in an order in which loops and ifs nest, and each block's parent in that nest."""
    parent, path = nesting(kernel, loops), {}
    for block in loops.order:
        path[block] = [*path.get(parent[block], []), loops.position[block]]
    return sorted(path, key=path.get), parent


def write_marks(kernel, loops, order, parent, parked, gathering):
    """Record a plan: `parked` holds (source, target) edges, and `gathering` holds blocks."""
    kernel.blocks = order
    position = {block: number for number, block in enumerate(order)}
    first_wait = {}  # for each block with a mask: from the end of which position lanes may wait
    for source, target in parked:
        left = loops.left(source, target)
        start = position[left[-1].header] if left else position[source]
        first_wait[target] = min(start, first_wait.get(target, start))

    def next_stop(after, parked_by):
        stops = (b.name for b in order[after + 1 :] if first_wait.get(b, len(order)) <= parked_by)
        return next(stops, "")

    for here, block in enumerate(order):
        block.marks = {"depth": "0"}
        if here:
            above = parent[block]  # a loop's exit is prepared once, before the loop
            block.marks["parent"] = (parent[above] if loops.left(above, block) else above).name
        if block in first_wait:
            block.marks["waits"] = "all" if block in gathering else "some"
            if block not in gathering and next_stop(here, here - 1):
                block.marks["if_empty"] = next_stop(here, here - 1)
        if names := [target.name for target in block.successors if (block, target) in parked]:
            block.terminator.marks |= {"parks": " ".join(names), "then": next_stop(here, here)}

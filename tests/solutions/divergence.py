"""A solution to the divergence lab."""

from tinygcn.ir.data import UNDEF
from tinygcn.ir.loops import find_loops
from tinygcn.ir.opcodes import ATOMICS

LANE_IDS = ("local_id", "global_id", "lane_id", "count_below")
ALWAYS_UNIFORM = ("readfirstlane", "any", "count_lanes")


def divergence(kernel):
    loops = find_loops(kernel)
    users = kernel.users()
    block_of = {block.terminator: block for block in kernel.blocks}

    work = [each for each in kernel.instructions() if is_source(each)]
    while work:
        instruction = work.pop()
        if "divergent" in instruction.marks or is_always_uniform(instruction):
            continue
        instruction.marks["divergent"] = "lanes may disagree"

        work += users_of(instruction, users)
        if instruction.op == "br":
            work += phis_split_by(block_of[instruction], loops)


def is_source(instruction):
    return is_lane_id(instruction) or is_atomic(instruction) or is_private_load(instruction)


def is_lane_id(instruction):
    return instruction.op in LANE_IDS


def is_atomic(instruction):
    return instruction.op in ATOMICS


def is_private_load(instruction):
    return instruction.op == "load" and instruction.marks["space"] == "private"


def is_always_uniform(instruction):
    return instruction.op in ALWAYS_UNIFORM


def users_of(instruction, users):
    return users[instruction.result]


def phis_split_by(block, loops):
    """The phis that a divergent branch at the end of this block makes divergent."""
    edges = [(block, successor) for successor in block.successors]
    return phis_split_along(edges, loops.innermost.get(block), loops)


def phis_split_along(edges, loop, loops):
    """The same, for lanes that part along these edges, within this loop."""
    joins, some_lanes_exit = spread_labels(edges, loop, loops)
    phis = []
    for join in joins:
        phis += [phi for phi in join.phis if chooses(phi)]

    if some_lanes_exit:
        phis += phis_fed_by(loop)
        phis += phis_behind_exits(loop, loops)
    return phis


def phis_behind_exits(loop, loops):
    """Lanes that exit at different times may be spread over all the exits, uniform ones too."""
    return phis_split_along(loop.exits, loop.parent, loops)


def spread_labels(edges, loop, loops):
    """Follow the lanes through one iteration. Return the joins, and whether any exit the loop."""
    arriving = {}  # the labels on their way to each block
    exits_taken = []

    def send(label, source, target):
        if loop and target not in loop.members:
            exits_taken.append(target)
        elif loops.position[target] > loops.position[source]:  # not a back edge
            arriving.setdefault(target, set()).add(label)

    for edge in edges:
        send(edge, *edge)

    joins = []
    while arriving:
        block = min(arriving, key=loops.position.get)
        labels = arriving.pop(block)
        if len(labels) > 1:
            joins.append(block)
        if all_have_met(arriving):
            break
        label = label_after(block, labels)
        for successor in block.successors:
            send(label, block, successor)
    return joins, bool(exits_taken)


def all_have_met(still_arriving):
    return not still_arriving


def label_after(block, labels):
    """Lanes that have met go on together, under a new label."""
    if len(labels) > 1:
        return block
    [label] = labels
    return label


def chooses(phi):
    values = set(phi.operands) - {UNDEF}
    return len(values) > 1


def phis_fed_by(loop):
    """The phis through which a value that was computed in the loop leaves it."""
    defined_in_loop = set()
    for block in loop.members:
        defined_in_loop.update(each.result for each in block.instructions)

    phis = []
    for block in loop.exit_blocks:
        phis += [phi for phi in block.phis if defined_in_loop.intersection(phi.variables)]
    return phis

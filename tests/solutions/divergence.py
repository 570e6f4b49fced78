"""A solution to lab 1."""

from tinygcn.ir.data import UNDEF
from tinygcn.ir.loops import find_loops
from tinygcn.ir.opcodes import ATOMICS

LANE_IDS = {"local_id", "global_id", "lane_id"}
ALWAYS_UNIFORM = {"readfirstlane", "any"}


def is_source(instruction):
    if instruction.op == "load":
        return instruction.marks["space"] == "private"
    return instruction.op in LANE_IDS or instruction.op in ATOMICS


def spread_labels(loops, loop, edges):
    """Follows lanes that part along `edges`. Returns the joins, and whether any leave `loop`."""
    waiting, joins, leaves = {}, [], False

    def send(label, source, target):
        nonlocal leaves
        if loop and not loops.holds(loop, target):
            leaves = True
        elif loops.position[target] > loops.position[source]:  # not a back edge
            waiting.setdefault(target, set()).add(label)

    for label, (source, target) in enumerate(edges):
        send(label, source, target)
    while waiting:
        block = min(waiting, key=loops.position.get)
        labels = waiting.pop(block)
        if len(labels) > 1:
            joins.append(block)
        if not waiting:
            break
        label = block if len(labels) > 1 else labels.pop()
        for successor in block.successors:
            send(label, block, successor)
    return joins, leaves


def phis_split_by(block, loops):
    """Yields each phi that a divergent branch at the end of `block` makes divergent, and why."""
    loop = loops.innermost.get(block)
    edges = [(block, successor) for successor in block.successors]
    while True:
        joins, leaves = spread_labels(loops, loop, edges)
        for join in joins:
            for phi in join.phis:
                if len(set(phi.operands) - {UNDEF}) > 1:
                    yield phi, f"lanes that parted in {block.name} join"
        if not leaves:
            return
        defined = {each.result for member in loops.blocks(loop) for each in member.instructions}
        for _, target in loop.exits:
            for phi in target.phis:
                if not defined.isdisjoint(phi.variables):
                    yield phi, f"lanes leave {loop.header.name} at different times"
        loop, edges = loop.parent, loop.exits


def divergence(kernel):
    loops = find_loops(kernel)
    block_of = {block.terminator: block for block in kernel.blocks}
    users = {}
    for instruction in kernel.instructions():
        instruction.marks.pop("divergent", None)
        for variable in instruction.variables:
            users.setdefault(variable, []).append(instruction)

    work = [(each, "a source") for each in kernel.instructions() if is_source(each)]
    while work:
        instruction, reason = work.pop()
        if "divergent" in instruction.marks or instruction.op in ALWAYS_UNIFORM:
            continue
        instruction.marks["divergent"] = reason
        if instruction.op == "br":
            work.extend(phis_split_by(block_of[instruction], loops))
        for user in users.get(instruction.result, []):
            work.append((user, f"uses {instruction.result.name}"))

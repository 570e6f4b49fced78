"""Finds the values and branches on which the lanes of a wave can disagree.

A *uniform* value is the same in all lanes that run together. It needs one scalar register, not
64 vector slots, and a branch on it is a plain jump. Anything else is *divergent*. Calling a
uniform value divergent costs speed; the reverse gives wrong results. So we start from the lane
ids, and spread divergence in three ways:

- data: an operand is divergent.
- join: a phi picks between different values, and lanes come to it by different paths from one
  divergent branch. The values themselves may well be uniform.
- temporal: a value leaves a loop whose lanes exit at different times. It was uniform inside, but
  each lane keeps the value of its own last iteration.

    before                             after
      c = lt i, n                        c = lt i, n  !divergent(uses i)
      br c, then, join                   br c, then, join  !divergent(uses c)
    then:                              then:
      br join                            br join
    join:                              join:
      x = phi [1, entry], [2, then]      x = phi [1, entry], [2, then]  !divergent(joins entry)
      y = add n, 1                       y = add n, 1

A reason names what to look at next: `uses` a value, `joins` the sides of a block's branch, or
`leaves` a loop on account of a block's branch. Ask a branch's own mark, never its condition's
source: a bool that is uniform in a loop can be divergent where it is tested after the loop.

Expects: loop form, in which a value leaves a loop only through a phi. Leaves: a `divergent` mark
on each such instruction. Any pass that changes the IR erases them.
In LLVM: UniformityAnalysis. It also handles irreducible loops, and needs no loop form.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush

from tinygcn import graph
from tinygcn.ir.data import UNDEF, Block, Function, Instruction, Value
from tinygcn.ir.loops import Edge, Loop, Loops, find_loops, nesting
from tinygcn.ir.opcodes import ATOMICS

ALWAYS_UNIFORM = ("readfirstlane", "any", "count_lanes")
Finding = tuple[Instruction, str]  # something divergent, and the reason


@dataclass
class Shape:
    """What we know of the graph."""

    loops: Loops
    frontier: dict[Block, list[Block]]  # the ways out of each block's subtree in `nesting`
    home: dict[Instruction, Block]
    definition: dict[Value, Instruction]
    divergent_loops: set[Loop] = field(default_factory=set)  # lanes leave these at different times


def divergence(kernel: Function) -> None:
    loops = find_loops(kernel)
    frontier = graph.frontiers(kernel.graph(), nesting(kernel, loops))
    home = {i: block for block in kernel.blocks for i in block.instructions}
    shape, users = Shape(loops, frontier, home, kernel.definitions()), kernel.users()
    for instruction in home:
        instruction.marks.pop("divergent", None)
    found = [(instruction, reason) for instruction in home if (reason := as_source(instruction))]
    for instruction, reason in found:  # a work list: it grows
        if "divergent" in instruction.marks or instruction.op in ALWAYS_UNIFORM:
            continue
        instruction.marks["divergent"] = reason
        if instruction.result:
            found += [(user, f"uses {instruction.result}") for user in users[instruction.result]]
        elif instruction.op == "br":
            found += effects_of_branch(home[instruction], shape)


def as_source(instruction: Instruction) -> str:
    """Why it is divergent whatever its operands are, or ""."""
    if instruction.op in ("local_id", "global_id", "lane_id"):
        return "a lane id"
    if instruction.op == "count_below":
        return "each lane counts other lanes"
    if instruction.op == "load" and instruction.marks["space"] == "private":
        return "each lane has its own array"
    return "each lane has its own turn" if instruction.op in ATOMICS else ""


def effects_of_branch(block: Block, shape: Shape) -> Iterator[Finding]:
    """Lanes part at the end of `block`. If some can then leave its loop, they part at its exits."""
    edges = [(block, successor) for successor in block.successors]
    loop = shape.loops.innermost.get(block)
    while True:
        joins, escapes = follow_paths(edges, loop, shape)
        for phi in (phi for join in joins for phi in join.phis):
            if len(set(phi.operands) - {UNDEF}) > 1:  # lanes with undef may as well have the value
                yield phi, f"joins {block.name}"
        if not escapes or loop is None or loop in shape.divergent_loops:
            return
        shape.divergent_loops.add(loop)
        for phi in (phi for exit in dict.fromkeys(to for _, to in loop.exits) for phi in exit.phis):
            sources = filter(None, map(shape.definition.get, phi.operands))
            if any(shape.loops.holds(loop, shape.home[source]) for source in sources):
                yield phi, f"leaves loop {loop.header.name}, whose lanes part in {block.name}"
        edges, loop = loop.exits, loop.parent


def follow_paths(edges: list[Edge], loop: Loop | None, shape: Shape) -> tuple[list[Block], bool]:
    """Follow lanes that took different `edges`, within one iteration of `loop`, until all meet.

    Return the blocks where lanes from different edges meet, and whether some lanes can leave the
    loop while others are still apart from them.
    """
    origins: dict[Block, set[object]] = defaultdict(set)  # the edges or joins that lead here
    ahead: list[tuple[float, Block]] = []
    joins: list[Block] = []

    def send(origin: object, target: Block) -> None:
        turn: float = shape.loops.position[target]
        if loop and target is loop.header:  # it comes again after all of the loop's blocks
            turn = loop.span.stop - 0.5
        if target not in origins:
            heappush(ahead, (turn, target))
        origins[target].add(origin)

    for edge in edges:
        send(edge, edge[1])
    while ahead:
        _, block = heappop(ahead)
        if loop and (block is loop.header or not shape.loops.holds(loop, block)):
            all_go_round = block is loop.header and not ahead
            return joins, not all_go_round
        if len(origins[block]) > 1:
            joins.append(block)
        if not ahead:
            break  # every lane comes through here
        # Lanes enter a subtree only at its root, so it holds no join: leap to its ways out.
        origin = block if len(origins[block]) > 1 else next(iter(origins[block]))
        for target in shape.frontier[block]:
            if target is not block:
                send(origin, target)
    return joins, False

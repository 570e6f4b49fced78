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
on each such instruction. A pass that rewires an edge makes the marks stale.
In LLVM: UniformityAnalysis. It also handles irreducible loops, and needs no loop form.
"""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush

from tinygcn import graph
from tinygcn.ir.data import UNDEF, Block, Function, Instruction, Value
from tinygcn.ir.loops import Edge, Loop, Loops, find_loops, nesting
from tinygcn.ir.opcodes import ATOMICS

SOURCES = dict.fromkeys(("local_id", "global_id", "lane_id"), "a lane id")
SOURCES |= dict.fromkeys(ATOMICS, "each lane has its own turn")
ALWAYS_UNIFORM = ("readfirstlane", "any")


def divergence(kernel: Function) -> None:
    loops = find_loops(kernel)
    frontier = graph.frontiers(kernel.graph(), nesting(kernel, loops))
    home = {i: block for block in kernel.blocks for i in block.instructions}
    defined_in: dict[Value, Block] = {i.result: block for i, block in home.items() if i.result}
    users: dict[Value | None, list[Instruction]] = defaultdict(list)
    found: list[tuple[Instruction, str]] = []  # a work list of instructions, with their reasons
    for instruction in home:
        instruction.marks.pop("divergent", None)
        for operand in instruction.variables:
            users[operand].append(instruction)
        if instruction.op in SOURCES:
            found.append((instruction, SOURCES[instruction.op]))
        elif instruction.op == "load" and instruction.marks.get("space") == "private":
            found.append((instruction, "each lane has its own array"))

    divergent_loops: set[Loop] = set()
    for instruction, reason in found:
        if "divergent" in instruction.marks or instruction.op in ALWAYS_UNIFORM:
            continue
        instruction.marks["divergent"] = reason
        found += [(user, f"uses {instruction.result}") for user in users[instruction.result]]
        if instruction.op != "br":
            continue
        # Lanes part here. If they can end up in different iterations of a loop, then they also
        # part at that loop's exits, and we go on from those.
        block = home[instruction]
        edges = [(block, successor) for successor in block.successors]
        loop = loops.innermost.get(block)
        while True:
            joins, escapes = follow_paths(edges, loop, loops, frontier)
            phis = [phi for join in joins for phi in join.phis if picks_between_values(phi)]
            found += [(phi, f"joins {block.name}") for phi in phis]
            if not escapes or loop is None or loop in divergent_loops:
                break
            divergent_loops.add(loop)
            reason = f"leaves loop {loop.header.name}, whose lanes part in {block.name}"
            found += [(phi, reason) for phi in leaving_phis(loop, loops, defined_in)]
            edges, loop = loop.exits, loop.parent


def follow_paths(
    edges: list[Edge], loop: Loop | None, loops: Loops, frontier: dict[Block, list[Block]]
) -> tuple[list[Block], bool]:
    """Follow lanes that took different `edges`, within one iteration of `loop`, until all meet.

    Return the blocks where lanes from different edges meet, and whether some lanes can leave the
    loop while others are still apart from them.
    """
    origins: dict[Block, set[object]] = defaultdict(set)  # the edges or joins that lead here
    ahead: list[tuple[float, Block]] = []
    joins: list[Block] = []

    def send(origin: object, target: Block) -> None:
        turn: float = loops.position[target]
        if loop and target is loop.header:  # it comes again after all of the loop's blocks
            turn = loop.span.stop - 0.5
        if target not in origins:
            heappush(ahead, (turn, target))
        origins[target].add(origin)

    for edge in edges:
        send(edge, edge[1])
    while ahead:
        _, block = heappop(ahead)
        if loop and (block is loop.header or not loops.holds(loop, block)):
            return joins, bool(ahead) or block is not loop.header
        if len(origins[block]) > 1:
            joins.append(block)
        if not ahead:
            break  # every lane comes through here
        # No other party can enter this block's subtree, so leap to where it is left.
        origin = block if len(origins[block]) > 1 else next(iter(origins[block]))
        for target in frontier[block]:
            if target is not block:
                send(origin, target)
    return joins, False


def picks_between_values(phi: Instruction) -> bool:
    """undef does not count: those lanes may as well have the other lanes' value."""
    return len(set(phi.operands) - {UNDEF}) > 1


def leaving_phis(loop: Loop, loops: Loops, defined_in: dict[Value, Block]) -> Iterator[Instruction]:
    """The phis through which values computed in the loop leave it."""
    for exit in dict.fromkeys(target for _, target in loop.exits):
        for phi in exit.phis:
            if any(loops.holds(loop, defined_in[v]) for v in phi.operands if v in defined_in):
                yield phi

"""Finds the values and branches on which the lanes of a wave can disagree.

A GPU runs a kernel in many *lanes*, and up to 64 of them, a *wave*, share one program counter.

A *uniform* value is the same in all lanes that run together. It needs one scalar register, not
64 vector slots, and a branch on it is a plain jump. Anything else is *divergent*. Calling a
uniform value divergent costs speed; the reverse gives wrong results. So we start from what differs
by its nature, such as a lane's id, and spread divergence with a work list, in three ways:

- data: an operand is divergent.
- join: a phi picks between different values, and lanes come to it by different paths from one
  divergent branch. The values themselves may well be uniform.
- temporal: a value leaves a loop that lanes exit at different times. It was uniform inside, but
  each lane keeps the value of its own last iteration.

The last two are called *sync dependence*. We find them by spreading *labels*, which tell
apart the lanes of each side of a divergent branch, as Rosemann, Moll and Hack do.

In `kernel k(n: i32)`:

    before                             after
    entry:                             entry:
      i = local_id                       i = local_id  !divergent(a lane id)
      c = lt i, n                        c = lt i, n  !divergent(uses i)
      br c, then, join                   br c, then, join  !divergent(uses c)
    then:                              then:
      br join                            br join
    join:                              join:
      x = phi [1, entry], [2, then]      x = phi [1, entry], [2, then]  !divergent(joins entry)
      y = add n, 1                       y = add n, 1
      ret                                ret

A bool that is uniform in a loop can be divergent after it, and so can a branch on it there. The
phi through which it leaves the loop carries the mark, so no pass may look through that phi.

Expects: loop form, in which a loop has one latch and a value leaves it only through a phi in an
exit block. Leaves: a `divergent` mark, with its reason, on each divergent instruction.
In LLVM: UniformityAnalysis. It also handles irreducible loops, and needs no loop form.
"""

from collections import deque
from typing import NamedTuple

from tinygcn.ir.data import UNDEF, Block, Function, Instruction
from tinygcn.ir.loops import Edge, Loop, Loops, find_loops
from tinygcn.ir.opcodes import ATOMICS

# These give all lanes one result, whatever their operands are.
ALWAYS_UNIFORM = ("readfirstlane", "any", "count_lanes")


class Reason(NamedTuple):
    """Why an instruction is divergent."""

    kind: str  # "source", "data", "join" or "temporal"
    text: str
    cause: Instruction | None = None  # the divergent instruction or branch that it follows from

    def __repr__(self) -> str:
        return self.text


Finding = tuple[Instruction, Reason]


def divergence(kernel: Function) -> None:
    reasons = find_divergent(kernel)
    for instruction in kernel.instructions():
        instruction.marks.pop("divergent", None)
        if instruction in reasons:
            instruction.marks["divergent"] = reasons[instruction].text


def find_divergent(kernel: Function) -> dict[Instruction, Reason]:
    loops = find_loops(kernel)
    users = kernel.users()
    block_of = {block.terminator: block for block in kernel.blocks}

    work = deque[Finding]()
    for instruction in kernel.instructions():
        why = why_a_source(instruction)
        if why:
            work.append((instruction, Reason("source", why)))

    reasons = {}
    divergent_loops: set[Loop] = set()  # lanes exit these at different times
    while work:
        instruction, reason = work.popleft()
        if instruction in reasons or instruction.op in ALWAYS_UNIFORM:
            continue
        reasons[instruction] = reason

        if instruction.result:
            for user in users[instruction.result]:
                work.append((user, Reason("data", f"uses {instruction.result}", instruction)))
        if instruction.op == "br":
            work += phis_split_by(block_of[instruction], loops, divergent_loops)
    return reasons


def why_a_source(instruction: Instruction) -> str:
    """Why it is divergent even if its operands are uniform, or "" if it is not."""
    if instruction.op in ("local_id", "global_id", "lane_id"):
        return "a lane id"
    if instruction.op == "count_below":
        return "each lane has other lanes below it"
    if instruction.op in ATOMICS:
        return "an atomic returns a different old value to each lane"
    if instruction.op == "load" and instruction.marks["space"] == "private":
        return "each lane has its own array"
    return ""


def phis_split_by(block: Block, loops: Loops, divergent_loops: set[Loop]) -> list[Finding]:
    """The phis that are divergent because the branch at the end of `block` is.

    First we follow the branch's edges, within its loop. If some lanes can leave that loop while
    others go on, then lanes may be spread over all of its exits. So we follow those in turn, within
    the next loop out, and so on. `divergent_loops` gains each loop that this happens to.

    Even an exit on a uniform condition counts then. Say that half the lanes take a divergent exit
    in the first iteration, and the rest all take a uniform exit in the second. Where the two exits
    meet, lanes have come by different ways.
    """
    found = []
    edges = [(block, successor) for successor in block.successors]
    loop = loops.innermost.get(block)
    while True:
        joins, some_lanes_exit = spread_labels(edges, loop, loops)
        for phi in phis_that_choose(joins):
            found.append((phi, Reason("join", f"joins {block.name}", block.terminator)))

        if loop is None or not some_lanes_exit:
            return found
        if loop in divergent_loops:  # another branch has found all that follows from this
            return found
        divergent_loops.add(loop)

        text = f"leaves loop {loop.header.name}, which lanes exit at different times"
        for phi in phis_fed_by(loop):
            found.append((phi, Reason("temporal", text, block.terminator)))
        edges = loop.exits
        loop = loop.parent


def spread_labels(edges: list[Edge], loop: Loop | None, loops: Loops) -> tuple[list[Block], bool]:
    """Follow lanes that took different `edges`, through one iteration of `loop`, until all meet.

    Each edge starts a label of its own, and a block passes on the label that reached it. A block
    that two labels reach is a *join*. The lanes that met there go on together, under a new label.

    Return the joins, and whether some lanes can exit the loop before all have met.
    """
    arriving: dict[Block, set[Edge | Block]] = {}  # the labels on their way to each block ahead
    exits_taken = []

    def send(label: Edge | Block, source: Block, target: Block) -> None:
        if loop and target not in loop.members:
            exits_taken.append(target)
        elif loops.position[target] > loops.position[source]:  # a back edge ends the iteration
            arriving.setdefault(target, set()).add(label)

    for edge in edges:
        source, target = edge
        send(edge, source, target)

    # In `loops.order` only back edges go backward. So when the walk comes to a block, all the
    # labels that will reach it have done so.
    joins = []
    first_source, _ = edges[0]
    for block in loops.order[loops.position[first_source] :]:
        if not arriving:
            break
        if block not in arriving:
            continue
        labels = arriving.pop(block)
        if len(labels) > 1:
            joins.append(block)
            labels = {block}
        # If every lane that is still in this iteration comes through here, they are together again.
        # Should they part later, that is another branch's doing.
        if not arriving:
            break

        [label] = labels
        for successor in block.successors:
            send(label, block, successor)
    return joins, bool(exits_taken)


def phis_that_choose(joins: list[Block]) -> list[Instruction]:
    """The phis of these blocks whose value depends on the way by which a lane came."""
    phis = []
    for join in joins:
        for phi in join.phis:
            values = set(phi.operands) - {UNDEF}  # a lane with undef may as well have the value
            if len(values) > 1:
                phis.append(phi)
    return phis


def phis_fed_by(loop: Loop) -> list[Instruction]:
    """The phis through which a value that was computed in the loop leaves it."""
    defined_in_loop = set()
    for block in loop.members:
        for instruction in block.instructions:
            if instruction.result:
                defined_in_loop.add(instruction.result)

    phis = []
    for exit_block in loop.exit_blocks:
        for phi in exit_block.phis:
            if any(variable in defined_in_loop for variable in phi.variables):
                phis.append(phi)
    return phis

"""Orders the blocks so that ifs and loops nest, and decides where lanes wait.

A wave has one program counter. When its lanes disagree it must run both sides of a branch, one
after the other, while the lanes of the other side are *parked*: switched off, and noted in a mask
that belongs to their target. So the wave needs an order of blocks in which it comes by every
parked lane. It gets one without copying or adding a block:

1. Lay out the dominator tree in preorder, with what follows a loop hung from its header. Loops are
   then contiguous, and only latches jump backward.
2. A divergent edge parks its lanes, unless they go round a loop or to the very next block. A
   uniform edge is a plain jump, unless it would pass a block where other lanes may be waiting.
3. Whenever exec may be empty, the wave skips to the next block where lanes may be waiting.

    before                  after
      c = lt i, n             c = lt i, n
      br c, yes, no           br c, yes, no  !parks(no)  !then(no)
    no:                         yes:  !depth(1)  !parent(entry)
      br join                     br join  !parks(join)  !then(no)
    join:                       no:  !depth(1)  !parent(entry)  !waits(some)  !if_empty(join)
      ret                         br join
    yes:                    join:  !depth(0)  !parent(entry)  !waits(all)
      br join

On a branch, `parks` names the targets whose lanes wait, and `then` where the wave goes on if no
lane is left. A block that `waits` has a mask, prepared at the end of its `parent`; with `all`,
every lane of the parent will come, so the mask is just a saved exec. `if_empty` is where to skip if
none came. `depth` indents the listing.

Expects: one `ret`, loop form and divergence marks. Leaves: the order and these marks.
In LLVM: UnifyLoopExits, StructurizeCFG and SIAnnotateControlFlow. They reshape the graph with
Flow blocks and bool phis until it has only if-then and do-while, and pay in mask operations.
"""

from heapq import heappop, heappush

from tinygcn import graph
from tinygcn.ir.data import Block, Function
from tinygcn.ir.loops import Loop, Loops, find_loops, nesting


def structurizer(kernel: Function) -> None:
    loops = find_loops(kernel)
    parent = nesting(kernel, loops)
    children = graph.children(parent)
    kernel.blocks = lay_out(kernel.blocks[0], children)
    position = {block: number for number, block in enumerate(kernel.blocks)}
    gathers_all = find_gathering_blocks(kernel, children, position)
    mark_nesting(kernel, loops, parent, gathers_all)
    # Lanes that left a loop wait during all of it, which can make earlier edges park: iterate.
    waiting_after: dict[Loop, set[int]] = {loop: set() for loop in loops.all}
    while park_lanes(kernel, loops, position, gathers_all, waiting_after):
        pass


def lay_out(entry: Block, children: dict[Block, list[Block]]) -> list[Block]:
    """The tree in preorder. Children are in reverse postorder, a loop's exits after its body."""
    order, stack = [], [entry]
    while stack:
        order.append(stack.pop())
        stack += reversed(children[order[-1]])
    return order


def find_gathering_blocks(
    kernel: Function, children: dict[Block, list[Block]], position: dict[Block, int]
) -> set[Block]:
    """The blocks that all lanes of their parent reach: no edge from between the two goes past."""
    gathering = set()
    farthest: dict[Block, int] = {}  # how far the edges out of a subtree go
    for block in reversed(kernel.blocks):
        farthest[block] = max((position[each] for each in block.successors), default=0)
        for child in children[block]:
            if farthest[block] <= position[child]:
                gathering.add(child)
            farthest[block] = max(farthest[block], farthest[child])
    return gathering


def mark_nesting(
    kernel: Function, loops: Loops, parent: dict[Block, Block], gathers_all: set[Block]
) -> None:
    depth = {kernel.blocks[0]: 0}
    kernel.blocks[0].marks = {"depth": "0"}
    for block in kernel.blocks[1:]:
        above = parent[block]
        if loops.left(above, block):  # a loop's exit is prepared once, in the preheader
            above = parent[above]
        is_header = block in loops.innermost and loops.innermost[block].header is block
        depth[block] = depth[above] + (is_header or block not in gathers_all)
        block.marks = {"depth": str(depth[block]), "parent": above.name}


def park_lanes(
    kernel: Function,
    loops: Loops,
    position: dict[Block, int],
    gathers_all: set[Block],
    waiting_after: dict[Loop, set[int]],
) -> bool:
    """Walk the layout once, as the wave would. Return whether a new loop exit was seen to park."""
    waiting: list[int] = []  # a heap: the positions ahead at which lanes may be waiting
    again = False
    for here, block in enumerate(kernel.blocks):
        branch = block.terminator
        if waiting and waiting[0] == here:
            while waiting and waiting[0] == here:
                heappop(waiting)
            block.marks["waits"] = "all" if block in gathers_all else "some"
            if waiting and block not in gathers_all:
                block.marks["if_empty"] = kernel.blocks[waiting[0]].name
        if (loop := loops.innermost.get(block)) and loop.header is block:
            for exit in waiting_after[loop]:
                heappush(waiting, exit)

        if "divergent" in branch.marks:
            goes_round = any(position[target] <= here for target in block.successors)
            farthest_jump = here if goes_round else here + 1
        else:
            farthest_jump = waiting[0] if waiting else len(position)
        parked = [target for target in block.successors if position[target] > farthest_jump]
        for target in parked:
            heappush(waiting, position[target])
            for loop in loops.left(block, target)[-1:]:  # the outermost that it leaves, if any
                again |= position[target] not in waiting_after[loop]
                waiting_after[loop].add(position[target])
        if parked:
            branch.marks["parks"] = " ".join(target.name for target in parked)
            branch.marks["then"] = kernel.blocks[waiting[0]].name
    return again

"""Finds the loops of a control-flow graph, and how they nest.

A *back edge* leads to a block that a depth-first search has entered and not yet left. Its target
is a loop's *header*, and its source a *latch*. The loop is the header, and all that is found by
walking backward from the latches until the header stops the walk.

That is a *natural* loop if the header is its only way in. If there is another, the loop is
*irreducible*; `loop_body` has the one test that such loops need.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from tinygcn import graph
from tinygcn.ir.data import Block, Function

Edge = tuple[Block, Block]  # a source and a target
Graph = dict[Block, list[Block]]


@dataclass(eq=False)
class Loop:
    header: Block
    latches: list[Block]
    members: set[Block]  # its blocks, with those of the loops inside it
    parent: Loop | None = None  # the loop that it lies directly in
    entries: list[Edge] = field(default_factory=list)  # the edges into it
    exits: list[Edge] = field(default_factory=list)  # the edges out of

    @property
    def natural(self) -> bool:
        return all(target is self.header for _, target in self.entries)

    @property
    def preheader(self) -> Block | None:
        """The one block that enters the loop, if it goes nowhere else."""
        if len(self.entries) != 1:
            return None
        source, _ = self.entries[0]
        return source if len(source.successors) == 1 else None

    @property
    def exit_blocks(self) -> list[Block]:
        """The blocks outside it that its exits lead to."""
        return list(dict.fromkeys(target for _, target in self.exits))

    def __repr__(self) -> str:
        return f"loop at {self.header.name}"

    def __str__(self) -> str:
        members = sorted(self.members, key=repr)
        return f"{self!r}: blocks {members}, latches {self.latches}, exits {self.exits}"


@dataclass(eq=False, repr=False)
class Loops:
    all: list[Loop] = field(default_factory=list)  # inner ones first
    innermost: dict[Block, Loop] = field(default_factory=dict)  # for each block that is in a loop
    # The blocks, such that each loop's stand together and only latches jump backward.
    order: list[Block] = field(default_factory=list)
    position: dict[Block, int] = field(default_factory=dict)  # in that order

    def holds(self, loop: Loop, block: Block) -> bool:
        return block in loop.members

    def blocks(self, loop: Loop) -> list[Block]:
        """A loop's blocks in order, the header first."""
        start = self.position[loop.header]
        return self.order[start : start + len(loop.members)]

    def leaves(self) -> list[Loop]:
        """The loops that hold no other."""
        parents = {loop.parent for loop in self.all}
        return [loop for loop in self.all if loop not in parents]

    def is_header(self, block: Block) -> bool:
        return block in self.innermost and self.innermost[block].header is block

    def around(self, block: Block) -> list[Loop]:
        """The loops that hold a block, inner ones first."""
        result = []
        loop = self.innermost.get(block)
        while loop:
            result.append(loop)
            loop = loop.parent
        return result

    def left(self, source: Block, target: Block) -> list[Loop]:
        """The loops that hold `source` but not `target`, inner ones first."""
        result = []
        loop = self.innermost.get(source)
        while loop and target not in loop.members:
            result.append(loop)
            loop = loop.parent
        return result

    def __repr__(self) -> str:
        return repr(self.all)


def find_loops(function: Function) -> Loops:
    return loops_in(function.graph())


def loops_in(successors: Graph) -> Loops:
    search = graph.depth_first(successors)
    reverse_postorder = list(reversed(search.left))
    sources = graph.predecessors({block: successors[block] for block in reverse_postorder})

    # An outer loop's header comes before an inner one's, so the inner loop has the last word.
    loops = Loops()
    for header in reverse_postorder:
        latches = [source for source in sources[header] if search.is_ancestor(header, source)]
        if latches:
            members = loop_body(header, latches, sources, search)
            loop = Loop(header, latches, members, parent=loops.innermost.get(header))
            loops.all.insert(0, loop)
            loops.innermost.update(dict.fromkeys(members, loop))

    put_in_order(loops, reverse_postorder)
    for source in loops.order:
        for target in successors[source]:
            for loop in loops.left(source, target):
                loop.exits.append((source, target))
            for loop in loops.left(target, source):
                loop.entries.append((source, target))
    return loops


def loop_body(
    header: Block, latches: list[Block], sources: Graph, search: graph.Search[Block]
) -> set[Block]:
    members = {header}
    work = list(latches)
    while work:
        block = work.pop()
        # A walk leaves an irreducible loop by its other entries. What lies out there is not
        # below the header in the search.
        if block not in members and search.is_ancestor(header, block):
            members.add(block)
            work += sources[block]
    return members


def put_in_order(loops: Loops, reverse_postorder: list[Block]) -> None:
    """Reverse postorder, except that each loop is gathered where its header stands."""
    entry = reverse_postorder[0]
    under = {}  # a tree: each block under the header of the innermost loop round it
    for block in reverse_postorder:
        loop = loops.innermost.get(block)
        if loop and loop.header is block:
            loop = loop.parent
        under[block] = loop.header if loop else entry

    loops.order = graph.preorder(under)
    loops.position = {block: number for number, block in enumerate(loops.order)}

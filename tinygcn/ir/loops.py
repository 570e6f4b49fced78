"""Finds the loops of any control-flow graph, and how they nest.

A loop's *header* is the block of it that a depth-first search meets first. A *latch* jumps back
to the header. A loop is *natural* if the header is its only way in, and else *irreducible*.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from tinygcn import graph
from tinygcn.ir.data import Block, Function

Edge = tuple[Block, Block]


@dataclass(eq=False)
class Loop:
    header: Block
    latches: list[Block] = field(default_factory=list)
    entries: list[Edge] = field(default_factory=list)  # the edges into it
    exits: list[Edge] = field(default_factory=list)  # the edges out of it
    parent: Loop | None = None
    span: range = range(0)  # its blocks' positions in Loops.order

    @property
    def natural(self) -> bool:
        return all(target is self.header for _, target in self.entries)

    @property
    def preheader(self) -> Block | None:
        """The one block that enters the loop, if it goes nowhere else."""
        source = self.entries[0][0]
        return source if len(self.entries) == len(source.successors) == 1 else None

    def __repr__(self) -> str:
        return f"loop at {self.header.name}"


@dataclass(eq=False)
class Loops:
    all: list[Loop]  # inner ones first
    innermost: dict[Block, Loop]  # for each block that is in a loop
    order: list[Block]  # each loop's blocks stand together, and only latches jump backward
    position: dict[Block, int]
    irreducible: bool = False  # is any of them?

    def holds(self, loop: Loop, block: Block) -> bool:
        return self.position[block] in loop.span

    def blocks(self, loop: Loop) -> list[Block]:
        return self.order[loop.span.start : loop.span.stop]

    def left(self, source: Block, target: Block) -> list[Loop]:
        """The loops that hold `source` but not `target`, inner ones first."""
        result, loop = [], self.innermost.get(source)
        while loop and not self.holds(loop, target):
            result.append(loop)
            loop = loop.parent
        return result


def find_loops(function: Function, reorder: Callable[[list[Block]], list[Block]] = list) -> Loops:
    """`reorder` can change which side of a branch comes first."""
    spans = graph.depth_first({block: reorder(block.successors) for block in function.blocks})
    sources = graph.predecessors({block: block.successors for block in spans})
    loops = Loops([], {}, [], {})
    for header in reversed(spans):
        loop = Loop(header, [s for s in sources[header] if spans[s].start in spans[header]])
        if loop.latches:
            gather(loop, loops, sources, spans)
            loops.irreducible |= not loop.natural
    # Order the blocks by reverse postorder, but with each loop gathered at its header's place.
    members: dict[Loop | None, list[Block | Loop]] = {loop: [] for loop in [None, *loops.all]}
    for block in spans:
        inner = loops.innermost.get(block)
        members[inner].append(block)
        if inner and inner.header is block:
            members[inner.parent].append(inner)
    stack = members[None][::-1]
    while stack:
        member = stack.pop()
        if isinstance(member, Block):
            loops.position[member] = len(loops.order)
            loops.order.append(member)
        elif member.header in loops.position:  # its second visit: all its blocks are placed
            member.span = range(loops.position[member.header], len(loops.order))
        else:
            stack += [member, *reversed(members[member])]
    for block in loops.innermost:
        for target in block.successors:
            for loop in loops.left(block, target):
                loop.exits.append((block, target))
    return loops


def gather(
    loop: Loop, loops: Loops, sources: dict[Block, list[Block]], spans: dict[Block, range]
) -> None:
    """Walk backward from the header, through its descendants in the search (Havlak)."""
    loops.all.append(loop)
    loops.innermost[loop.header] = loop
    edges = [(source, loop.header) for source in sources[loop.header]]
    for block, target in edges:
        if spans[block].start not in spans[loop.header]:
            loop.entries.append((block, target))
        elif block not in loops.innermost:
            loops.innermost[block] = loop
            edges += [(source, block) for source in sources[block]]
        else:
            inner = loops.innermost[block]
            while inner.parent:
                inner = inner.parent
            if inner is not loop:
                inner.parent = loop
                edges += inner.entries


def nesting(function: Function, loops: Loops) -> dict[Block, Block]:
    """The dominator tree, except that what follows a loop hangs from the loop's header.

    A subtree is then a region that lanes enter only at its root, and that a loop's lanes leave
    when they leave the loop.
    """
    dominator = graph.dominators(function.graph())
    parent = {}
    for block in loops.order:
        left = loops.left(dominator[block], block)
        parent[block] = left[-1].header if left else dominator[block]
    return parent


def disjoint_loops(loops: Loops, chosen: Container[Loop], most: int) -> Iterator[tuple[Loop, int]]:
    """Loops of at most `most` instructions, with their sizes, for a pass that copies some.

    Inner ones come first. A loop is left out if the caller has chosen one inside it meanwhile.
    """
    ends = [0, *accumulate(len(block.instructions) for block in loops.order)]
    holds_chosen = set()
    for loop in loops.all:
        size = ends[loop.span.stop] - ends[loop.span.start]
        if size <= most and loop not in holds_chosen:
            yield loop, size
        if loop in chosen or loop in holds_chosen:
            holds_chosen.add(loop.parent)

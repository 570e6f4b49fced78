"""Graph algorithms that do not care what a node is. None recurses: graphs can be deep.

A graph maps each node to its successors; its first key is the entry.
A tree maps each node to its parent, parents first; its first key, the root, maps to itself.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node")
Name = TypeVar("Name")


def depth_first(graph: Mapping[Node, Sequence[Node]]) -> dict[Node, range]:
    """The reachable nodes in reverse postorder, each with the ticks during which it was open.

    One node is an ancestor of another in the search if its range holds the other's start.
    """
    opened: dict[Node, int] = {}
    spans: dict[Node, range] = {}
    stack = [(next(iter(graph)), False)]
    while stack:
        node, closing = stack.pop()
        if closing:
            spans[node] = range(opened[node], len(opened))
        elif node not in opened:
            opened[node] = len(opened)
            stack.append((node, True))
            for successor in graph[node]:
                stack.append((successor, False))
    return dict(reversed(spans.items()))


def predecessors(graph: Mapping[Node, Sequence[Node]]) -> dict[Node, list[Node]]:
    result: dict[Node, list[Node]] = {node: [] for node in graph}
    for node, successors in graph.items():
        for successor in successors:
            result[successor].append(node)
    return result


def reachable(starts: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The starts, and all that can be reached from them by steps."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        for other in step(node):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def dominators(graph: Mapping[Node, Sequence[Node]]) -> dict[Node, Node]:
    """The tree of immediate dominators, by Cooper, Harvey and Kennedy's iteration."""
    order = list(depth_first(graph))
    number = {node: position for position, node in enumerate(order)}
    sources = predecessors({node: graph[node] for node in order})
    parent = {0: 0}
    while True:
        before = dict(parent)
        for position, node in enumerate(order[1:], 1):
            known = [number[source] for source in sources[node] if number[source] in parent]
            common = known.pop()
            for other in reversed(known):
                while common != other:
                    common, other = parent[max(common, other)], min(common, other)
            parent[position] = common
        # The first round saw no backward edge. One that leads to a dominator changes nothing.
        subtree = depth_first(children(parent))
        edges = [(number[a], number[b]) for b in order for a in sources[b] if number[a] > number[b]]
        is_reducible = len(before) == 1 and all(subtree[a].start in subtree[b] for a, b in edges)
        if is_reducible or parent == before:
            return {node: order[parent[position]] for position, node in enumerate(order)}


def children(tree: Mapping[Node, Node]) -> dict[Node, list[Node]]:
    return predecessors({node: [up] if up != node else [] for node, up in tree.items()})


def frontiers(
    graph: Mapping[Node, Sequence[Node]], tree: Mapping[Node, Node]
) -> dict[Node, list[Node]]:
    """For each node, the targets of the edges that leave its subtree or return to it."""
    result: dict[Node, list[Node]] = {node: [] for node in tree}
    for target, sources in predecessors({node: graph[node] for node in tree}).items():
        done = {tree[target]}
        for node in sources:
            while node not in done:
                done.add(node)
                result[node].append(target)
                node = tree[node]
    return result


def liveness(
    graph: Mapping[Node, Sequence[Node]],
    accesses: Mapping[Node, Sequence[tuple[Sequence[Name], Sequence[Name]]]],
) -> tuple[list[Name], dict[Node, int], dict[Node, int]]:
    """What is live into and out of each node, given what its instructions read and write.

    The sets are integers. Bit k stands for the k-th of the names returned: those that some
    node reads before it writes them.
    """
    bit: dict[Name, int] = {}
    reads = dict.fromkeys(graph, 0)
    written: dict[Node, set[Name]] = {node: set() for node in graph}
    for node in graph:
        for sources, results in accesses[node]:
            for name in sources:
                if name not in written[node]:
                    reads[node] |= 1 << bit.setdefault(name, len(bit))
            written[node].update(results)
    writes = {node: sum(1 << bit[name] for name in written[node] if name in bit) for node in graph}
    live_in, live_out = dict(reads), dict.fromkeys(graph, 0)
    before = predecessors(graph)
    stale = set(graph)
    while stale:
        for node in reversed(list(graph)):
            if node in stale:
                stale.remove(node)
                for successor in graph[node]:
                    live_out[node] |= live_in[successor]
                live = reads[node] | live_out[node] & ~writes[node]
                if live != live_in[node]:
                    live_in[node] = live
                    stale.update(before[node])
    return list(bit), live_in, live_out


def members(bits: int) -> Iterator[int]:
    """The positions of the set bits, lowest first."""
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1

"""Draws a control-flow graph as SVG, in rows, so that only back edges point up.

An edge that passes a row has a *waypoint* there, which takes up room as a block does. Row by row,
each block or waypoint goes as near as it can to the middle of those that lead to it.
"""

from collections import defaultdict
from collections.abc import Collection
from html import escape
from importlib.resources import files
from itertools import pairwise
from math import copysign
from statistics import fmean, median
from string import Template

from tinygcn.gcn.flow import lane_graph, wave_graph
from tinygcn.gcn.machine import MachineKernel
from tinygcn.gcn.opcodes import PSEUDO_BRANCHES
from tinygcn.graph import reverse_postorder
from tinygcn.ir.data import Function

MAX_BLOCKS = 150
LANE_BRANCHES = {"branch_lanes", "s_cbranch_execz", "s_cbranch_execnz"}
ROW, BOX, GAP, LETTER, LEGEND = 62, 26, 18, 9, 60  # in pixels
Place = tuple[int, str]  # a row, and the name of a block or a waypoint
Routes = dict[tuple[str, str], list[Place]]  # for each edge, its places from the top down


def function_svg(function: Function | MachineKernel, source: Collection[str] = ()) -> str:
    """If `source` names the blocks that the user wrote, the others are drawn as added."""
    graph, divergent = branches(function)
    title, shapes, width, height = function.name, [], 0.0, 0
    if 0 < len(graph) <= MAX_BLOCKS:
        blocks, routes = route_edges(graph)
        x = spread(min(blocks.values()), routes)
        for (start, end), route in routes.items():
            shapes.append(edge_svg(route, x, blocks[end] <= blocks[start], start in divergent))
        for name, place in blocks.items():
            shapes.append(block_svg(place, x[place], bool(source) and name not in source))
        width = max(x[place] + width_of(place) / 2 for place in x) + 2 * GAP
        height = max(x)[0] * ROW + BOX
    else:
        title += f": not drawn, as it has {len(graph)} blocks (the most is {MAX_BLOCKS})"
    frame = Template(template("graph.html"))
    size = {"width": round(max(width, 440, LETTER * len(title))), "height": height + LEGEND + 8}
    return frame.substitute(size, title=escape(title), shapes="".join(shapes), top=LEGEND)


def template(name: str) -> str:
    return (files("tinygcn.tools.explain") / name).read_text("utf-8")


def branches(function: Function | MachineKernel) -> tuple[dict[str, list[str]], set[str]]:
    """The graph by name, and its divergent branches. With real branches, it is the wave's graph."""
    if isinstance(function, Function):
        graph = {b.name: [each.name for each in b.successors] for b in function.blocks}
        return graph, {b.name for b in function.blocks if "divergent" in b.terminator.marks}
    ops = {b.label: {each.op for each in b.instructions} for b in function.blocks}
    has_pseudos = any(each & PSEUDO_BRANCHES for each in ops.values())
    edges = lane_graph(function) if has_pseudos else wave_graph(function)
    graph = {block.label: [each.label for each in edges[block]] for block in edges}
    return graph, {label for label in ops if ops[label] & LANE_BRANCHES}


def route_edges(graph: dict[str, list[str]]) -> tuple[dict[str, Place], Routes]:
    """Put each block one row below the lowest of those that lead forward to it."""
    blocks: dict[str, Place] = {}
    row: dict[str, int] = defaultdict(int)
    for name in reverse_postorder(graph):
        blocks[name] = row[name], name
        row.update({end: max(row[end], row[name] + 1) for end in graph[name]})
    routes = {}
    for start in blocks:
        for end in graph[start]:
            upper, lower = sorted([blocks[start], blocks[end]])
            waypoints = [(k, f" {start} {end}") for k in range(upper[0] + 1, lower[0])]
            routes[start, end] = [upper, *waypoints, lower]
    return blocks, routes


def width_of(place: Place) -> int:
    return 0 if place[1].startswith(" ") else LETTER * len(place[1]) + GAP


def spread(entry: Place, routes: Routes) -> dict[Place, float]:
    """The x of each place's middle."""
    above: dict[int, dict[Place, list[Place]]] = defaultdict(dict)  # by row
    for route in routes.values():
        for upper, lower in pairwise(dict.fromkeys(route)):
            above[lower[0]].setdefault(lower, []).append(upper)
    x = {entry: 0.0}
    for _, row in sorted(above.items()):
        wanted = {place: fmean([x[each] for each in row[place]]) for place in row}
        free = float("-inf")
        for place in sorted(row, key=wanted.__getitem__):
            x[place] = max(wanted[place], free + width_of(place) / 2)
            free = x[place] + width_of(place) / 2 + GAP
        pushed = median(x[place] - wanted[place] for place in row)
        x.update({place: x[place] - pushed for place in row})
    left = min(x[place] - width_of(place) / 2 for place in x) - GAP / 2
    return {place: round(x[place] - left) for place in x}


def block_svg(place: Place, x: float, is_added: bool) -> str:
    width, name, kind = width_of(place), escape(place[1]), "added" * is_added
    box = f'<rect x="{-width // 2}" width="{width}" height="{BOX}"/><text y="18">{name}</text>'
    return f'<g class="block {kind}" transform="translate({x} {place[0] * ROW})">{box}</g>'


def edge_svg(route: list[Place], x: dict[Place, float], is_back: bool, is_divergent: bool) -> str:
    def port(place: Place, toward: Place) -> float:
        half, away = width_of(place) // 2, x[toward] - x[place]
        inward = 0.6 * half * away / (abs(away) + half + 1)  # the corners are for back edges
        return round(x[place] + (copysign(0.85 * half, away + half) if is_back else inward))

    if route[0] == route[-1]:  # a block that branches to itself
        side, y = x[route[0]] + width_of(route[0]) // 2, route[0][0] * ROW
        line, head = f"M{side} {y + 22}c36 14 36-30 8-18", f"M{side} {y + 6}l9-8 3 10z"
    else:
        start, y = port(route[0], route[1]), route[0][0] * ROW + BOX
        line, here = f"M{start} {y}", start
        for upper, lower in pairwise(route):
            there, top = port(lower, upper), lower[0] * ROW
            line += f"V{top - ROW + BOX}C{here} {top - 20} {there} {top - 24} {there} {top - 6}"
            here = there
        line += "v6" * is_back
        head = f"M{start} {y}l-5 9h10z" if is_back else f"M{here} {top}l-5-9h10z"
    kind = "divergent " * is_divergent + "back" * is_back
    return f'<g class="edge {kind}"><path d="{line}"/><path class="head" d="{head}"/></g>'

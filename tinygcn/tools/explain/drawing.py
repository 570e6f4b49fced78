"""Draws a control-flow graph as SVG, in rows, so that only back edges point up.

An edge that passes a row has a *waypoint* there, which takes up room as a block does. Row by row,
each block or waypoint goes as near as it can to the middle of those that lead to it.

This one picture is drawn in Python, as a notebook shows it too, and runs no script for it.
"""

from collections import defaultdict
from collections.abc import Collection
from html import escape
from importlib.resources import files
from itertools import pairwise
from math import copysign
from statistics import fmean, median
from typing import NamedTuple

from tinygcn.gcn.flow import lane_graph, wave_graph
from tinygcn.gcn.machine import MachineKernel
from tinygcn.gcn.opcodes import PSEUDO_BRANCHES
from tinygcn.graph import reverse_postorder
from tinygcn.ir.data import Function

MAX_BLOCKS = 150
LANE_BRANCHES = {"branch_lanes", "s_cbranch_execz", "s_cbranch_execnz"}
ROW, BOX, GAP, LETTER = 52, 24, 14, 8.5  # in pixels


class Picture(NamedTuple):
    kind: str  # "unanalysed" or "analysed" IR; or in machine code, the "lane" or "wave" graph
    edges: dict[str, list[str]]
    divergent: set[str]  # the blocks that end in such a branch


class Place(NamedTuple):
    row: int
    block: str
    edge: tuple[str, ...] = ()  # in place of a block: the edge whose waypoint this is

    @property
    def width(self) -> int:
        if not self.block:
            return 0
        return round(LETTER * len(self.block)) + GAP


Routes = dict[tuple[str, str], list[Place]]  # for each edge, its places from the top down


def template(name: str) -> str:
    return (files("tinygcn.tools.explain") / name).read_text("utf-8")


def function_svg(function: Function) -> str | None:
    """For a notebook, which shows the function as text if it gets None."""
    picture = picture_of(function, is_analysed=True)
    return draw(picture, picture.edges, style=f"<style>{template('graph.css')}</style>") or None


def picture_of(unit: Function | MachineKernel, is_analysed: bool) -> Picture:
    if isinstance(unit, Function):
        edges = {block.name: list(map(repr, block.successors)) for block in unit.blocks}
        marked = {block.name for block in unit.blocks if "divergent" in block.terminator.marks}
        if is_analysed and unit.group_size:
            return Picture("analysed", edges, marked)
        return Picture("unanalysed", edges, set())

    has_pseudos = any(each.op in PSEUDO_BRANCHES for each in unit.instructions())
    graph = lane_graph(unit) if has_pseudos else wave_graph(unit)
    edges = {block.label: list(map(repr, graph[block])) for block in graph}

    divergent = set()
    for block in unit.blocks:
        if any(each.op in LANE_BRANCHES for each in block.instructions):
            divergent.add(block.label)
    return Picture("lane" if has_pseudos else "wave", edges, divergent)


def draw(picture: Picture, written: Collection[str], style: str = "") -> str:
    """The blocks that are not `written` are drawn as added. Too large a graph gives ""."""
    if not 0 < len(picture.edges) <= MAX_BLOCKS:
        return ""
    blocks = place_blocks(picture.edges)
    routes = route_edges(picture.edges, blocks)
    x = spread(min(blocks.values()), routes)

    shapes = []
    for (start, end), route in routes.items():
        is_back = blocks[end].row <= blocks[start].row
        shapes.append(edge_svg(route, x, is_back, start in picture.divergent))
    for name, place in blocks.items():
        shapes.append(block_svg(place, x[place], is_added=name not in written))

    right_edges = [middle + place.width / 2 for place, middle in x.items()]
    width = round(max(right_edges)) + 2 * GAP
    height = max(x).row * ROW + BOX + 8
    size = f'width="{width}" height="{height}" viewBox="0 -4 {width} {height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" class="tinygcn" {size}>'
    return "".join([opening, style, *shapes, "</svg>"])


def place_blocks(edges: dict[str, list[str]]) -> dict[str, Place]:
    """Put each block one row below the lowest of those that lead forward to it."""
    blocks = {}
    row: dict[str, int] = defaultdict(int)
    for name in reverse_postorder(edges):
        blocks[name] = Place(row[name], name)
        below = row[name] + 1
        for successor in edges[name]:
            row[successor] = max(row[successor], below)
    return blocks


def route_edges(edges: dict[str, list[str]], blocks: dict[str, Place]) -> Routes:
    routes = {}
    for start in blocks:
        for end in edges[start]:
            upper, lower = sorted([blocks[start], blocks[end]])
            rows_between = range(upper.row + 1, lower.row)
            waypoints = [Place(row, "", (start, end)) for row in rows_between]
            routes[start, end] = [upper, *waypoints, lower]
    return routes


def spread(entry: Place, routes: Routes) -> dict[Place, float]:
    """The x of each place's middle."""
    rows: dict[int, dict[Place, list[Place]]] = defaultdict(dict)  # with what leads to each place
    for route in routes.values():
        for upper, lower in pairwise(dict.fromkeys(route)):
            rows[lower.row].setdefault(lower, []).append(upper)

    x = {entry: 0.0}
    for _, row in sorted(rows.items()):
        wanted = {}
        for place, above in row.items():
            wanted[place] = fmean(x[each] for each in above)
        x |= spread_row(wanted)

    left_edges = [middle - place.width / 2 for place, middle in x.items()]
    left = min(left_edges) - GAP / 2
    return {place: round(x[place] - left) for place in x}


def spread_row(wanted: dict[Place, float]) -> dict[Place, float]:
    """Push places to the right until none overlap, and then move the whole row back."""
    x = {}
    free = float("-inf")
    for place in sorted(wanted, key=wanted.__getitem__):
        half = place.width / 2
        x[place] = max(wanted[place], free + half)
        free = x[place] + half + GAP

    pushed = median(x[place] - wanted[place] for place in x)
    return {place: x[place] - pushed for place in x}


def block_svg(place: Place, x: float, is_added: bool) -> str:
    name = escape(place.block)
    kind = "block added" if is_added else "block"
    box = f'<rect x="{-place.width // 2}" width="{place.width}" height="{BOX}"/>'
    position = f"translate({x} {place.row * ROW})"
    return f'<g class="{kind}" transform="{position}">{box}<text y="17">{name}</text></g>'


def edge_svg(route: list[Place], x: dict[Place, float], is_back: bool, is_divergent: bool) -> str:
    if route[0] == route[-1]:
        line, head = self_loop(route[0], x[route[0]])
    else:
        line, head = curve(route, x, is_back)

    kind = "edge"
    if is_divergent:
        kind += " divergent"
    if is_back:
        kind += " back"
    return f'<g class="{kind}"><path d="{line}"/><path class="head" d="{head}"/></g>'


def self_loop(place: Place, x: float) -> tuple[str, str]:
    """The paths of the line and of its arrowhead."""
    side = x + place.width // 2
    y = place.row * ROW
    return f"M{side} {y + 20}c32 14 32-28 8-17", f"M{side} {y + 6}l9-8 3 10z"


def curve(route: list[Place], x: dict[Place, float], is_back: bool) -> tuple[str, str]:
    start = port(route[0], route[1], x, is_back)
    bottom = route[0].row * ROW + BOX
    line = f"M{start} {bottom}"

    here = start
    for upper, lower in pairwise(route):
        there = port(lower, upper, x, is_back)
        top = lower.row * ROW
        line += f"V{upper.row * ROW + BOX}"
        line += f"C{here} {top - 15} {there} {top - 20} {there} {top - 6}"
        here = there

    if is_back:
        return f"{line}v6", f"M{start} {bottom}l-5 9h10z"
    return line, f"M{here} {top}l-5-9h10z"


def port(place: Place, toward: Place, x: dict[Place, float], is_back: bool) -> int:
    """Where an edge meets a place. The corners are for back edges."""
    half = place.width // 2
    away = x[toward] - x[place]
    if is_back:
        corner = copysign(0.85 * half, away + half)
        return round(x[place] + corner)
    lean = away / (abs(away) + half + 1)
    return round(x[place] + 0.6 * half * lean)

"""Removes copies by giving both sides one register: Chaitin's coalescing.

Two registers *interfere* if one is written while the other is live, as they could not share a
place. A copy from one to the other is the exception: after it they hold the same value anyway.

We build the graph of interferences, and merge the sides of each copy that has no edge between
them. Renaming them can show that more writes are such harmless copies, so we start again, until
nothing is merged. Most copies come from phis, and nearly all go.
"""

from tinygcn.gcn.flow import live_out, loop_depths
from tinygcn.gcn.machine import MachineInstruction, MachineKernel, Register, parts_of
from tinygcn.gcn.registers import copy_sides, find_tuples, renumber

Copy = tuple[Register, Register]  # its result and its source
Interference = dict[Register, set[Register]]  # each 32-bit register's neighbours
Merged = dict[Register, Register]  # for each 32-bit register that has gone, the one it became


def coalesce(kernel: MachineKernel, file: str) -> None:
    while True:
        copies = find_copies(kernel, file)
        if not copies:
            return
        neighbours = build_interference(kernel, file, copies)
        tuples = find_tuples(kernel, file)

        merged: Merged = {}
        for result, source in copies:
            try_to_merge(
                current(result, merged), current(source, merged), neighbours, tuples, merged
            )
        if not merged:
            return
        renumber(kernel, {part: current(part, merged) for part in merged})


def find_copies(kernel: MachineKernel, file: str) -> list[Copy]:
    """The copies between virtual registers. Those in the most loops gain most, and go first."""
    depths = loop_depths(kernel)
    copies = []
    for block in sorted(kernel.blocks, key=lambda block: depths[block], reverse=True):
        for instruction in block.instructions:
            sides = copy_sides(instruction, file)
            if sides and all(side.virtual for side in sides):
                copies.append(sides)
    return copies


def build_interference(kernel: MachineKernel, file: str, copies: list[Copy]) -> Interference:
    """Walk each block backward, knowing what is live. Only the sides of copies are of interest."""
    neighbours: Interference = {}
    for result, source in copies:
        for part in parts_of([result, source]):
            neighbours[part] = set()

    for block, live_at_end in live_out(kernel, file).items():
        live = {part for part in live_at_end if part in neighbours}
        for instruction in reversed(block.instructions):
            written = neighbours.keys() & parts_of(instruction.writes, file)
            if written:
                add_edges(instruction, written, live | written, neighbours)
                live -= written
            live |= neighbours.keys() & parts_of(instruction.reads, file)
    return neighbours


def add_edges(
    instruction: MachineInstruction,
    written: set[Register],
    live_after: set[Register],
    neighbours: Interference,
) -> None:
    for part in written:
        others = live_after - {part, copied_from(instruction, part)}
        neighbours[part] |= others
        for other in others:
            neighbours[other].add(part)


def copied_from(instruction: MachineInstruction, part: Register) -> Register | None:
    """If the instruction is a copy: the 32-bit register that it copies to `part`."""
    sides = copy_sides(instruction, part.file)
    if not sides:
        return None
    result, source = sides
    return source.part(part.first - result.first)


def current(register: Register, merged: Merged) -> Register:
    """What a register has become by now. A pair is merged as a whole, so its first part tells."""
    first = register.part(0)
    while first in merged:
        first = merged[first]
    return first.part(0, register.size)


def try_to_merge(
    a: Register,
    b: Register,
    neighbours: Interference,
    tuples: dict[Register, Register],
    merged: Merged,
) -> None:
    if a == b:
        return

    # One of the two goes: the newer, unless that is a part of a wider tuple and so must stay.
    stays, goes = sorted([a, b])
    if tuples[goes.part(0)] != goes:
        stays, goes = goes, stays
    if tuples[goes.part(0)] != goes:  # both are
        return

    pairs = list(zip(goes.parts(), stays.parts()))
    if any(new in neighbours[old] for old, new in pairs):
        return

    for old, new in pairs:
        merged[old] = new
        neighbours[new] |= neighbours[old]
        for other in neighbours[old]:
            neighbours[other].add(new)

"""A solution to lab 4."""

from collections import defaultdict

from tinygcn.gcn.flow import live_ranges
from tinygcn.gcn.machine import alignment
from tinygcn.gcn.ranges import overlap, unite
from tinygcn.gcn.registers import copy_sides, find_tuples, record_allocation, renumber

COUNT = {"s": 102, "v": 256}
RESERVED = {"s": {0, 1, 2, 3, 7}, "v": set()}  # these reach scratch memory


def regalloc(kernel):
    for file in "sv":
        renumber(kernel, file, allocate(kernel, file).get)
    record_allocation(kernel)


def copy_partners(kernel, file):
    """For each register's number, the numbers that it is copied to or from."""
    partners = defaultdict(list)
    for instruction in kernel.instructions():
        if sides := copy_sides(instruction, file):
            for result, source in zip(sides[0].numbers, sides[1].numbers):
                partners[result].append(source)
                partners[source].append(result)
    return partners


def allocate(kernel, file):
    """For each register's number, the physical register that holds it."""
    ranges, partners = live_ranges(kernel, file), copy_partners(kernel, file)
    busy = {n: list(ranges.get(n, [])) for n in range(COUNT[file]) if n not in RESERVED[file]}
    place = {number: number for number in busy}

    def start(virtual):
        return min(ranges[part][0] for part in virtual.numbers)

    def fits(virtual, first):
        return first % alignment(file, virtual.size) == 0 and all(
            number in busy and not overlap(busy[number], ranges[part])
            for number, part in enumerate(virtual.numbers, first)
        )

    tuples = dict.fromkeys(find_tuples(kernel, file).values())
    for virtual in sorted(tuples, key=lambda virtual: (-virtual.size, start(virtual))):
        hints = [
            place[partner] - offset
            for offset, part in enumerate(virtual.numbers)
            for partner in partners[part]
            if partner in place
        ]
        first = next((first for first in [*hints, *busy] if fits(virtual, first)), None)
        assert first is not None, f"{kernel.name} needs too many {file.upper()}GPRs"
        for number, part in enumerate(virtual.numbers, first):
            place[part] = number
            unite(busy[number], ranges[part])
    return place

"""Gives each virtual register a physical one, in both register files.

Registers are a GPU's scarcest resource. All waves on a SIMD share its 256 VGPRs, so a kernel
that needs 24 runs ten waves at once, and one that needs 129 runs one.

A *live range* is the set of times at which a register holds something that will be read. For each
file, SGPRs first because they spill into VGPRs:

1. Coalesce: give the two sides of a copy one register where they never hold different values.
2. Assign: give each range the lowest register that is free during all of it.
3. If some do not fit, spill the cheapest (gcn/spill.py) and try again.

    before                     after
      s_mov_b32 %s0, 0           s_mov_b32 s4, 0
    loop:                      loop:
      s_mov_b32 %s1, %s0         s_add_i32 s4, s4, 1
      s_add_i32 %s2, %s1, 1      s_cmp_lt_i32 s4, 9
      s_mov_b32 %s0, %s2         s_cbranch_scc1 loop
      s_cmp_lt_i32 %s2, 9      done:
      s_cbranch_scc1 loop
    done:

For VGPRs think like one lane: values on the two sides of an if can share a register, as a write
leaves inactive lanes alone. For SGPRs think like the wave, which runs both sides.

Expects: machine IR with real branches. Leaves: physical registers, counted in the descriptor.
In LLVM: RegisterCoalescer and RegAllocGreedy. It also splits ranges, and evicts one for another.
"""

from bisect import insort
from collections import defaultdict
from dataclasses import dataclass

from tinygcn.errors import ProgramError
from tinygcn.gcn.abi import SCRATCH_DESCRIPTOR, SCRATCH_OFFSET
from tinygcn.gcn.flow import live_ranges, loop_depths, numbers_in
from tinygcn.gcn.machine import VCC, MachineKernel, Register, alignment
from tinygcn.gcn.ranges import FOREVER, Range, events_within, holds, overlap, unite
from tinygcn.gcn.registers import copy_sides, find_tuples, record_allocation, renumber
from tinygcn.passes.regalloc_spill import Spiller


def regalloc(kernel: MachineKernel) -> None:
    spiller = Spiller(kernel)
    coalesce(kernel, "s")
    for_scratch = [*SCRATCH_DESCRIPTOR.numbers, SCRATCH_OFFSET.first]
    allocate(kernel, "s", kernel.max_sgprs - VCC.size, for_scratch, spiller)
    coalesce(kernel, "v")
    allocate(kernel, "v", kernel.max_vgprs, spiller.lane_vgprs(), spiller)
    spiller.finish()
    record_allocation(kernel)


@dataclass(eq=False)
class Web:
    """32-bit virtual registers that have been merged, and will share one physical register."""

    number: int
    members: list[int]
    live: Range
    writes: list[tuple[int, int]]  # when, and the register that is copied, or -1


def coalesce(kernel: MachineKernel, file: str) -> None:
    webs = {n: Web(n, [n], live, []) for n, live in live_ranges(kernel, file).items()}
    tuples, copies = find_tuples(kernel, file), []
    depths = [depth for block, depth in loop_depths(kernel).items() for _ in block.instructions]
    for position, instruction in enumerate(kernel.instructions()):
        sides = copy_sides(instruction, file)
        if sides and sides[0].virtual and sides[1].virtual:
            copies.append((depths[position], sides))
        for k, number in enumerate(numbers_in(instruction.writes, file)):
            webs[number].writes.append((2 * position + 1, sides[1].first + k if sides else -1))
    for _, sides in sorted(copies, key=lambda copy: -copy[0]):  # innermost loops first
        a, b = (Register(file, webs[side.first].number, side.size) for side in sides)
        if tuples[a.first] != a:  # `a` is to vanish, so it cannot be a part of something larger
            a, b = b, a
        pairs = [(webs[x], webs[y]) for x, y in zip(a.numbers, b.numbers)]
        if a != b and tuples[a.first] == a and not any(interfere(x, y, webs) for x, y in pairs):
            for x, y in pairs:
                merge(x, y, webs)
    renumber(kernel, file, lambda number: webs[number].number)


def interfere(a: Web, b: Web, webs: dict[int, Web]) -> bool:
    """Is one written while the other is live? A copy between them does no harm (Chaitin)."""
    small, large = sorted((a, b), key=lambda web: len(web.members))
    writes = [write for write in small.writes if holds(large.live, write[0])]
    writes += events_within(small.live, large.writes)
    return any(webs.get(source) not in (a, b) for _, source in writes)


def merge(a: Web, b: Web, webs: dict[int, Web]) -> None:
    """Make one web, with b's number. The smaller joins the larger, which keeps this fast."""
    small, large = sorted((a, b), key=lambda web: len(web.members))
    large.number = b.number
    large.members += small.members
    unite(large.live, small.live)
    for write in small.writes:
        insort(large.writes, write)
    webs.update(dict.fromkeys(small.members, large))


def allocate(
    kernel: MachineKernel, file: str, limit: int, reserved: list[int], spiller: Spiller
) -> None:
    first_temporary = kernel.next_virtual  # later registers hold a spilled value for a moment
    while True:
        ranges = live_ranges(kernel, file)
        busy = [[0, FOREVER] if n in reserved else ranges.get(n, []) for n in range(limit)]
        tuples = list(dict.fromkeys(find_tuples(kernel, file).values()))
        # Spill temporaries go first, then wide tuples; the rest pack best in order of their start.
        tuples.sort(key=lambda each: (each.first < first_temporary, -each.size, ranges[each.first]))
        numbers, homeless = assign(tuples, ranges, busy)
        if not homeless:
            renumber(kernel, file, numbers.__getitem__)
            return
        # Some must lose, so let the dearest choose first, and leave two free for spill code.
        costs = spill_costs(kernel, file, ranges)
        cost = {each: max(costs[n] for n in each.numbers) for each in tuples}
        tuples.sort(key=lambda each: (each.first < first_temporary, -cost[each]))
        losers = assign(tuples, ranges, busy[:-2])[1]
        victims = [each for each in losers if each.first < first_temporary]
        victims = victims or [each for each in homeless if each.first < first_temporary]
        if not victims:
            raise ProgramError(kernel.line, "the kernel cannot do with so few registers")
        spiller.spill(victims, ranges)


def spill_costs(kernel: MachineKernel, file: str, ranges: dict[int, Range]) -> dict[int, float]:
    """What spilling would cost, for each moment that it frees. A loop is taken to run 8 times."""
    uses: dict[int, float] = defaultdict(float)
    for block, depth in loop_depths(kernel).items():
        for instruction in block.instructions:
            for number in numbers_in(instruction.reads + instruction.writes, file):
                uses[number] += 8 ** min(depth, 8)
    return {n: uses[n] / (1 + sum(live[1::2]) - sum(live[::2])) for n, live in ranges.items()}


def assign(
    tuples: list[Register], ranges: dict[int, Range], busy: list[Range]
) -> tuple[dict[int, int], list[Register]]:
    """First fit. `busy` tells when each physical register is taken. Also return what is left."""
    numbers, homeless, busy = {}, [], [list(times) for times in busy]
    for virtual in tuples:
        places = range(0, len(busy) - virtual.size + 1, alignment(virtual.file, virtual.size))
        lives = [ranges[number] for number in virtual.numbers]
        for place in places:
            if not any(map(overlap, lives, busy[place : place + virtual.size])):
                for k, live in enumerate(lives):
                    unite(busy[place + k], live)
                    numbers[virtual.first + k] = place + k
                break
        else:
            homeless.append(virtual)
    return numbers, homeless

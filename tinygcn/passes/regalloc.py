"""Gives each virtual register a physical one, in both register files.

Registers are a GPU's scarcest resource. All waves on a SIMD share its 256 VGPRs, so a kernel
that needs 24 runs ten waves at once, and one that needs 129 runs one.

A *live range* is the set of times at which a register holds something that will be read. For each
file, SGPRs first because they spill into VGPRs:

1. Coalesce: give the two sides of a copy one register where they never hold different values.
2. Assign: give each range the lowest register that is free during all of it.
3. If some do not fit, spill the cheapest (gcn/spill.py) and try again.

    before                                   after
    k = 0                                    s_mov_b32 s4, 0
    br loop                                  loop:
    loop:                                    s_add_i32 s4, s4, 1
    k = add k, 1
    more = lt k, n
    br more, loop, done
    done:

For VGPRs think like one lane: values on the two sides of an if can share a register, as a write
leaves inactive lanes alone. For SGPRs think like the wave, which runs both sides.

Expects: machine IR with real branches. Leaves: physical registers, counted in the descriptor.
In LLVM: RegisterCoalescer and RegAllocGreedy. It also splits ranges, and evicts one for another.
"""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain

from tinygcn.errors import ProgramError
from tinygcn.gcn.flow import live_ranges, loop_depths, numbers_in
from tinygcn.gcn.machine import (
    FIRST_VIRTUAL,
    SCRATCH_DESCRIPTOR,
    SCRATCH_OFFSET,
    VCC,
    MachineInstruction,
    MachineKernel,
    Register,
    alignment,
)
from tinygcn.gcn.ranges import FOREVER, Range, events_within, overlap, unite
from tinygcn.gcn.spill import Spiller

COPIES = ("s_mov_b32", "s_mov_b64", "v_mov_b32")


def regalloc(kernel: MachineKernel) -> None:
    spiller = Spiller(kernel)
    for file, limit in (("s", kernel.max_sgprs - VCC.size), ("v", kernel.max_vgprs)):
        coalesce(kernel, file)
        reserved = (
            spiller.lane_vgprs()
            if file == "v"
            else [*SCRATCH_DESCRIPTOR.numbers, SCRATCH_OFFSET.first]
        )
        allocate(kernel, file, limit, reserved, spiller)
    spiller.finish()
    registers = [r for i in kernel.instructions() for r in i.operands if isinstance(r, Register)]
    vgprs = [r.first + r.size for r in registers if r.file == "v"]
    sgprs = [r.first + r.size for r in registers if r.file == "s" and r.first < VCC.first]
    kernel.descriptor["next_free_vgpr"] = max([1, *vgprs])
    kernel.descriptor["next_free_sgpr"] = max([SCRATCH_OFFSET.first + 1, *sgprs])
    for block in kernel.blocks:
        block.instructions = [each for each in block.instructions if each.op != "implicit_def"]


def copy_sides(instruction: MachineInstruction, file: str) -> tuple[Register, Register] | None:
    if instruction.op in COPIES:
        result, source = instruction.operands
        if isinstance(result, Register) and isinstance(source, Register):
            return (result, source) if result.file == source.file == file else None
    return None


def find_tuples(kernel: MachineKernel, file: str) -> dict[int, Register]:
    """For each virtual 32-bit register, the widest operand that holds it. These stay together."""
    widest: dict[int, Register] = {}
    for instruction in kernel.instructions():
        for operand in instruction.operands:
            if isinstance(operand, Register) and operand.file == file and operand.virtual:
                if operand.first not in widest or widest[operand.first].size < operand.size:
                    widest.update(dict.fromkeys(operand.numbers, operand))
    return widest


def renumber(kernel: MachineKernel, file: str, new_number: Callable[[int], int]) -> None:
    """Rename the registers of a file, and drop the copies that then do nothing."""
    for block in kernel.blocks:
        kept = []
        for instruction in block.instructions:
            for k, operand in enumerate(instruction.operands):
                if isinstance(operand, Register) and operand.file == file and operand.virtual:
                    instruction.operands[k] = Register(
                        file, new_number(operand.first), operand.size
                    )
            if instruction.op not in COPIES or instruction.operands[0] != instruction.operands[1]:
                kept.append(instruction)
        block.instructions = kept


@dataclass(eq=False)
class Web:
    """32-bit virtual registers that have been merged, and will share one physical register."""

    number: int
    members: list[int]
    live: Range
    writes: list[tuple[int, int]] = field(default_factory=list)  # (time, what it copies, or -1)


def coalesce(kernel: MachineKernel, file: str) -> None:
    webs = {n: Web(n, [n], live) for n, live in live_ranges(kernel, file).items()}
    tuples, copies = find_tuples(kernel, file), []
    depths = [depth for block, depth in loop_depths(kernel).items() for _ in block.instructions]
    for position, instruction in enumerate(kernel.instructions()):
        sides = copy_sides(instruction, file)
        if sides and sides[0].virtual and sides[1].virtual:
            copies.append((depths[position], sides))
        for result in instruction.writes:
            for k, number in enumerate(result.numbers if result.file == file else ()):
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
    """Is one written while the other is live? A copy from the other does no harm (Chaitin)."""
    small, large = sorted((a, b), key=lambda web: len(web.members))
    clashes = [write for write in small.writes if overlap([write[0], write[0] + 1], large.live)]
    clashes += events_within(small.live, large.writes)
    return any(webs.get(source) not in (a, b) for _, source in clashes)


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
    by_cost = False
    while True:
        ranges = live_ranges(kernel, file)
        tuples = list(dict.fromkeys(find_tuples(kernel, file).values()))
        hints = find_hints(kernel, file)
        # In order of their start, ranges pack best. But if some must lose, it should be the cheap.
        cost = spill_costs(kernel, file, ranges) if by_cost else {}
        tuples.sort(
            key=lambda each: (
                each.first < first_temporary,
                -cost.get(each.first, 0) if each.first < first_temporary else 0,
                each.first not in hints,
                -each.size,
                ranges[each.first][0],
            )
        )
        busy = [[0, FOREVER] if n in reserved else list(ranges.get(n, [])) for n in range(limit)]
        numbers, homeless = assign(tuples, ranges, busy, hints)
        if not homeless:
            renumber(kernel, file, numbers.__getitem__)
            return
        if any(each.first >= first_temporary for each in homeless):
            raise ProgramError(0, f"kernel '{kernel.name}' cannot do with so few registers")
        if by_cost:
            spiller.spill(homeless, ranges)
        by_cost = True


def find_hints(kernel: MachineKernel, file: str) -> dict[int, int]:
    """A copy of a physical register, such as the lane's id in v0, would like to stay there."""
    copies = filter(None, (copy_sides(instruction, file) for instruction in kernel.instructions()))
    return {result.first: source.first for result, source in copies if not source.virtual}


def spill_costs(kernel: MachineKernel, file: str, ranges: dict[int, Range]) -> dict[int, float]:
    """What spilling would cost, for each moment that it frees. A loop is taken to run 8 times."""
    uses: dict[int, float] = defaultdict(float)
    for block, depth in loop_depths(kernel).items():
        for instruction in block.instructions:
            for number in numbers_in(instruction.reads + instruction.writes, file):
                uses[number] += 8 ** min(depth, 8)
    return {n: uses[n] / (1 + sum(live[1::2]) - sum(live[::2])) for n, live in ranges.items()}


def assign(
    tuples: list[Register], ranges: dict[int, Range], busy: list[Range], hints: dict[int, int]
) -> tuple[dict[int, int], list[Register]]:
    """First fit. `busy` tells when each physical register is taken. Also return what is left."""
    numbers, homeless = {}, []
    for virtual in tuples:
        places = range(0, len(busy) - virtual.size + 1, alignment(virtual.file, virtual.size))
        hinted = [hints[virtual.first]] if hints.get(virtual.first, FIRST_VIRTUAL) in places else []
        lives = [ranges[number] for number in virtual.numbers]
        for place in chain(hinted, places):
            if not any(map(overlap, lives, busy[place : place + virtual.size])):
                for k, live in enumerate(lives):
                    unite(busy[place + k], live)
                    numbers[virtual.first + k] = place + k
                break
        else:
            homeless.append(virtual)
    return numbers, homeless

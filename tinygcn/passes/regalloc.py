"""Gives each virtual register a physical one, in both register files.

Registers are a GPU's scarcest resource. All waves on a SIMD share its 256 VGPRs, so a kernel
that needs 24 runs ten waves at once, and one that needs 129 runs one.

A *live range* is the set of times at which a register holds something that will be read. It can
have holes, in which another value may use the same register. For each file, SGPRs first because
they spill into VGPRs:

1. Coalesce: give the two sides of a copy one register, where that is safe (regalloc_coalesce.py).
2. Assign: in order of their start, give each range the lowest register that is free during all of
   it. This is linear scan, with holes.
3. If some do not fit, spill those that cost least (regalloc_spill.py), and go back to step 2.

    before                     after
    entry:                     entry:
      s_mov_b32 %s0, 0           s_mov_b32 s4, 0
    loop:                      loop:
      s_mov_b32 %s1, %s0         s_add_i32 s4, s4, 1
      s_add_i32 %s2, %s1, 1      s_cmp_lt_i32 s4, 9
      s_mov_b32 %s0, %s2         s_cbranch_scc1 loop
      s_cmp_lt_i32 %s2, 9      done:
      s_cbranch_scc1 loop        s_endpgm
    done:
      s_endpgm

For VGPRs think like one lane: values on the two sides of an if can share a register, as a write
leaves inactive lanes alone. For SGPRs think like the wave, which runs both sides. gcn/flow.py
finds live ranges on the right graph for each.

Expects: machine IR with real branches. Leaves: physical registers, counted in the descriptor.
In LLVM: RegisterCoalescer and RegAllocGreedy. It also splits ranges, and evicts one for another.
"""

from collections import Counter

from tinygcn.errors import ProgramError
from tinygcn.gcn.abi import SCRATCH_DESCRIPTOR, SCRATCH_OFFSET
from tinygcn.gcn.flow import live_ranges, loop_depths
from tinygcn.gcn.machine import VCC, MachineKernel, Register, alignment, parts_of
from tinygcn.gcn.ranges import Range, length, overlap, unite
from tinygcn.gcn.registers import find_tuples, record_allocation, renumber
from tinygcn.passes.regalloc_coalesce import coalesce
from tinygcn.passes.regalloc_spill import Slots, finish_spilling, spill, vgprs_holding_sgprs

TRIPS = 8  # how often a loop is taken to go round
MAX_DEPTH = 8  # loops that are nested deeper count no more
ROOM_FOR_SPILL_CODE = 2  # registers

Ranges = dict[Register, Range]  # for each 32-bit register, virtual or physical
Assignment = dict[Register, Register]  # from virtual 32-bit registers to physical ones


def regalloc(kernel: MachineKernel) -> None:
    slots = Slots()

    # vcc counts toward the limit. The registers that reach scratch memory are kept for spill code.
    reserved = parts_of([SCRATCH_DESCRIPTOR, SCRATCH_OFFSET])
    sgprs = registers_below("s", kernel.max_sgprs - VCC.size, reserved)
    coalesce(kernel, "s")
    allocate(kernel, "s", sgprs, slots)

    reserved = vgprs_holding_sgprs(slots)
    vgprs = registers_below("v", kernel.max_vgprs, reserved)
    coalesce(kernel, "v")
    allocate(kernel, "v", vgprs, slots)

    finish_spilling(kernel, slots)
    record_allocation(kernel)


def registers_below(file: str, limit: int, reserved: list[Register]) -> list[Register]:
    every = [Register(file, number) for number in range(limit)]
    return [register for register in every if register not in reserved]


def allocate(kernel: MachineKernel, file: str, physical: list[Register], slots: Slots) -> None:
    """Fit one file's virtual registers into the `physical` ones."""
    stand_ins: set[Register] = set()  # these hold a spilled value for one instruction
    while True:
        ranges = live_ranges(kernel, file)
        tuples = list(dict.fromkeys(find_tuples(kernel, file).values()))
        tuples.sort(key=lambda each: ranges[each.part(0)][0].start)
        tuples.sort(key=lambda each: each.size, reverse=True)  # a wide one is the harder to place

        # Spilling a stand-in would gain nothing, so those choose first.
        urgent = [each for each in tuples if each in stand_ins]
        others = [each for each in tuples if each not in stand_ins]
        assignment, unassigned = first_fit(urgent + others, ranges, physical)
        if not unassigned:
            renumber(kernel, assignment)
            return

        # Not all fit. Assign the ranges that cost most to spill first, and spill the rest.
        costs = spill_costs(kernel, others, ranges)
        others.sort(key=lambda each: costs[each], reverse=True)
        _, losers = first_fit(urgent + others, ranges, physical[:-ROOM_FOR_SPILL_CODE])

        victims = [each for each in losers if each not in stand_ins]
        if not victims:  # in this order all would fit, by luck. But each round must spill something
            victims = [each for each in unassigned if each not in stand_ins]
        if not victims:
            raise ProgramError(kernel.line, "the kernel cannot do with so few registers")
        stand_ins.update(spill(kernel, victims, ranges, slots))


def first_fit(
    tuples: list[Register], ranges: Ranges, physical: list[Register]
) -> tuple[Assignment, list[Register]]:
    """Give each tuple in turn the lowest place that is free. Also return those that find none."""
    # Some physical registers are taken from the start: v0, say, until the lane's id is last read.
    busy = {register: list(ranges.get(register, [])) for register in physical}

    assignment = {}
    unassigned = []
    for virtual in tuples:
        place = lowest_free_place(virtual, ranges, busy)
        if place is None:
            unassigned.append(virtual)
            continue
        for part, register in zip(virtual.parts(), place.parts()):
            assignment[part] = register
            unite(busy[register], ranges[part])
    return assignment, unassigned


def lowest_free_place(virtual: Register, ranges: Ranges, busy: Ranges) -> Register | None:
    lives = [ranges[part] for part in virtual.parts()]
    step = alignment(virtual.file, virtual.size)
    for first in busy:
        if first.first % step == 0 and fits(lives, first, busy):
            return first.part(0, virtual.size)
    return None


def fits(lives: list[Range], first: Register, busy: Ranges) -> bool:
    """Are the registers from `first` up free, each while its part of a tuple is live?"""
    for index, live in enumerate(lives):
        register = first.part(index)
        if register not in busy or overlap(live, busy[register]):
            return False
    return True


def spill_costs(
    kernel: MachineKernel, tuples: list[Register], ranges: Ranges
) -> dict[Register, float]:
    """It is cheap to spill what is used seldom and lives long."""
    uses = Counter[Register]()
    for block, depth in loop_depths(kernel).items():
        times_run = TRIPS ** min(depth, MAX_DEPTH)
        for instruction in block.instructions:
            for part in parts_of(instruction.registers):
                uses[part] += times_run

    costs = {}
    for virtual in tuples:
        of_parts = [uses[part] / length(ranges[part]) for part in virtual.parts()]
        costs[virtual] = max(of_parts)
    return costs

"""Live ranges, the pressure that regalloc faced, and what it spilled.

Instruction k reads at time 2k and writes at 2k + 1, as in gcn/flow.py.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from tinygcn.gcn.abi import SCRATCH_OFFSET
from tinygcn.gcn.flow import live_ranges
from tinygcn.gcn.machine import SPECIAL_NAMES, MachineInstruction, MachineKernel, Register
from tinygcn.gcn.ranges import Range
from tinygcn.gcn.target import (
    MAX_SGPRS,
    MAX_VGPRS,
    WAVE_SIZE,
    demands,
    limiting_resource,
    occupancy,
    resources,
)
from tinygcn.ir.program import Program
from tinygcn.tools.explain.room import MAX_LINES, Facts, room_for
from tinygcn.tools.explain.source import code_rows, names_written

Ranges = dict[Register, Range]

CHIP_HAS = {"v": MAX_VGPRS, "s": MAX_SGPRS}
SPILL_CODE = {
    "buffer_store_dword": "spill",
    "v_writelane_b32": "spill",
    "buffer_load_dword": "reload",
    "v_readlane_b32": "reload",
}


@dataclass
class Demand:
    """What a kernel asked of regalloc."""

    pressure: dict[str, dict[MachineInstruction, int]]  # for each file
    added: set[MachineInstruction] = field(default_factory=set)  # by regalloc: the spill code


@dataclass
class Use:
    """How the finished code uses one file. Each list has a count for each instruction."""

    ranges: Ranges
    used: list[int]
    wanted: list[int]  # before regalloc


def demand_before(kernel: MachineKernel) -> Demand:
    code = kernel.instructions()
    pressure = {}
    for file in "vs":
        counts = pressure_of(ranges_of(kernel, file), len(code))
        pressure[file] = dict(zip(code, counts))
    return Demand(pressure)


def note_added(demand: Demand, kernel: MachineKernel) -> None:
    demand.added = set(kernel.instructions()) - demand.pressure["v"].keys()


def ranges_of(kernel: MachineKernel, file: str) -> Ranges:
    ranges = live_ranges(kernel, file)
    return {register: ranges[register] for register in ranges if register not in SPECIAL_NAMES}


def pressure_of(ranges: Ranges, count: int) -> list[int]:
    """For each instruction, how many registers are live as it reads or as it writes."""
    changes = [0] * (2 * count + 1)
    for live in ranges.values():
        for start, end in live:
            changes[start] += 1
            changes[end] -= 1

    live_at = list(accumulate(changes))
    return list(map(max, live_at[0::2], live_at[1::2]))


def register_facts(
    program: Program, asked: dict[MachineKernel, Demand], is_ours: bool, has_lines: bool
) -> Facts:
    """Finished assembly does not say where lanes go, so it has no ranges for its VGPRs."""
    room = room_for("registers")
    files = "vs" if is_ours else "s"
    kernels = {}
    for name, kernel in program.machine.items():
        demand = asked.get(kernel)
        uses = {file: use_of(kernel, file, demand) for file in files}
        facts = summary(kernel, uses)
        facts["saw_regalloc"] = demand is not None
        if not room.take({name: facts}):
            break

        code = kernel.instructions()
        added = demand.added if demand else set()
        facts["spills"] = room.share(4).first_of(spills(code, added))
        facts["code"] = room.share(2).first_of(rows(kernel, uses, added, has_lines))

        shown = code[: len(facts["code"])]
        for file, use in uses.items():
            drawn = bars(use.ranges, shown)
            facts["files"][file]["bars"] = room.share(2).first_of(drawn)
        kernels[name] = facts
    return kernels


def use_of(kernel: MachineKernel, file: str, demand: Demand | None) -> Use:
    code = kernel.instructions()
    ranges = ranges_of(kernel, file)
    used = pressure_of(ranges, len(code))
    if not demand:
        return Use(ranges, used, wanted=used)
    return Use(ranges, used, wanted_at(code, demand.pressure[file]))


def wanted_at(code: list[MachineInstruction], pressure: dict[MachineInstruction, int]) -> list[int]:
    """The pressure before regalloc. What was added since takes that of the instruction above."""
    counts = []
    count = 0
    for instruction in code:
        count = pressure.get(instruction, count)
        counts.append(count)
    return counts


def summary(kernel: MachineKernel, uses: dict[str, Use]) -> Facts:
    """A file's limit is worth showing if the user has set it, or if the kernel has met it."""
    limits = {"v": kernel.max_vgprs, "s": kernel.max_sgprs}
    files = {}
    for file, use in uses.items():
        peak = max(use.wanted)
        facts: Facts = {"peak": peak, "at": use.wanted.index(peak), "count": len(use.ranges)}
        limit = limits[file]
        if limit < CHIP_HAS[file] or limit < peak:
            facts["limit"] = limit
        files[file] = facts

    whole = {"length": len(kernel.instructions()), "files": files}
    if "next_free_vgpr" in kernel.descriptor:
        whole |= occupancy_facts(kernel)
    return whole


def rows(
    kernel: MachineKernel, uses: dict[str, Use], added: set[MachineInstruction], has_lines: bool
) -> Iterator[Facts]:
    code = kernel.instructions()[:MAX_LINES]
    for place, row in zip(range(len(code)), code_rows(kernel, has_lines)):
        for file, use in uses.items():
            row[file] = {"used": use.used[place], "wanted": use.wanted[place]}
        if code[place] in added:
            row["added"] = SPILL_CODE.get(code[place].op, "for spills")
        yield row


def occupancy_facts(kernel: MachineKernel) -> Facts:
    vgprs, sgprs, lds_bytes = demands(kernel.descriptor)
    most_vgprs = {}  # that allow each occupancy
    for count in range(1, MAX_VGPRS + 1):
        most_vgprs[occupancy(count, sgprs, lds_bytes, kernel.group_size)] = count

    return {
        "used": resources(kernel.descriptor, kernel.group_size),
        "limited_by": limiting_resource(vgprs, sgprs, lds_bytes, kernel.group_size),
        "most_vgprs": most_vgprs,
    }


def bars(ranges: Ranges, code: list[MachineInstruction]) -> Iterator[Facts]:
    """Each register's range, in pieces of [start, end, name] that part where it is written."""
    writes: dict[Register, dict[int, str]] = defaultdict(dict)  # the name written at each time
    for number, instruction in enumerate(code):
        for part, name in names_written(instruction).items():
            writes[part][2 * number + 1] = name

    last_time = 2 * len(code)
    for register, live in ranges.items():
        pieces = []
        times = list(writes[register])
        for start, end in live:
            inside = times[bisect_left(times, start + 1) : bisect_left(times, end)]
            for first, last in pairwise([start, *inside, end]):
                if first < last_time:
                    name = writes[register].get(first, "")
                    pieces.append([first, min(last, last_time), name])
        if pieces:
            yield {"register": str(register), "pieces": pieces}


def spills(code: list[MachineInstruction], added: set[MachineInstruction]) -> list[Facts]:
    """For each place to which something was spilled: what it holds, and its spill code."""
    places: dict[str, Facts] = {}
    pages = 0  # bytes of scratch that the last write of the offset register skips
    for number, instruction in enumerate(code):
        if instruction not in added:
            continue
        if instruction.writes == [SCRATCH_OFFSET] and isinstance(instruction.sources[0], int):
            pages = instruction.sources[0] // WAVE_SIZE
        place = place_of(instruction, pages)
        if not place:
            continue

        if place not in places:
            places[place] = {"place": place, "at": number, "holds": [], "spill": 0, "reload": 0}
        entry = places[place]
        role = SPILL_CODE.get(instruction.op, "reload")
        entry[role] += 1

        holds = instruction.name or f"a temporary of line {instruction.line}"
        if role == "reload" and holds not in entry["holds"]:
            entry["holds"].append(holds)
    return list(places.values())


def place_of(instruction: MachineInstruction, pages: int) -> str:
    """Where an instruction of spill code puts or finds a value. It is "" if it only prepares."""
    operands = instruction.operands
    if instruction.op == "v_writelane_b32":
        return f"lane {operands[2]} of {operands[0]}"
    if instruction.op == "v_readlane_b32":
        return f"lane {operands[2]} of {operands[1]}"

    if instruction.form == "buffer":
        offset = instruction.modifiers.get("offset", 0)
        if SCRATCH_OFFSET in operands:
            offset += pages
        return f"scratch + {offset}"

    is_constant = instruction.op in ("s_mov_b32", "v_mov_b32") and not instruction.reads
    if is_constant and operands[0] != SCRATCH_OFFSET:
        return "nowhere: a constant is made again"
    return ""

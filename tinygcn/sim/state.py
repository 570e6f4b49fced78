"""The simulated hardware: memories, and a wave's registers.

A register is four bytes for each lane. We look at the same bytes as unsigned, signed or float
through memory views, so a float is rounded by being stored, just as in the real thing.
"""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from tinygcn.gcn.hazard_rules import Event
from tinygcn.gcn.machine import EXEC, MachineInstruction, MachineKernel
from tinygcn.gcn.tables.row import Compute, Opcode
from tinygcn.gcn.target import WAVE_SIZE
from tinygcn.numeric import WORD

JUNK = 0xBAD0F00D  # what unwritten registers and memory hold
EXEC_PAIR = EXEC.first // 2
FORMATS = {"u": "I", "i": "i", "f": "f", "q": "Q", "l": "q", "m": "Q"}
LANE_BITS = [1 << lane for lane in range(WAVE_SIZE)]


class Fault(Exception):
    """Something that real hardware would let pass in silence, with a wrong result."""


@dataclass
class Memory:
    """Words at consecutive addresses, of which only some regions may be touched."""

    base: int
    outside: str  # how to say that an address is in no region
    words: array[int] = field(default_factory=lambda: array("I"))
    bounds: list[int] = field(default_factory=list)  # of the regions: start, end, start, ...
    written: set[int] = field(default_factory=set)

    def add_region(self, words: Iterable[int], gap: int = 0) -> int:
        start = self.base + 4 * len(self.words)
        self.words.extend(words)
        self.bounds += [start, self.base + 4 * len(self.words)]
        self.words.extend(array("I", [JUNK]) * (gap + -len(self.words) % 4))
        return start

    def locate(self, addresses: list[int]) -> list[int]:
        """The places in `words` of these addresses."""
        regions = {bisect_right(self.bounds, end(addresses)) for end in (min, max) if addresses}
        for address in addresses if len(regions) > 1 else addresses[:1]:
            if bisect_right(self.bounds, address) % 2 == 0:
                raise Fault(f"the address {address:#x} is outside {self.outside}")
        places = [address - self.base >> 2 for address in addresses]
        if sum(addresses) != 4 * sum(places) + self.base * len(places):
            raise Fault("an address is not a multiple of 4")
        return places


class Lanes(NamedTuple):
    """The active lanes, in the forms that vector instructions need."""

    mask: int
    numbers: list[int]
    bits: list[int]
    pick: Callable[[Any], Sequence[Any]]  # takes these lanes' values out of a register


@lru_cache(maxsize=1024)
def lanes_of(mask: int) -> Lanes:
    is_set = [digit == "1" for digit in reversed(f"{mask:b}")]
    numbers = list(compress(range(WAVE_SIZE), is_set))
    first = numbers[0] if numbers else 0
    is_run = not numbers or numbers[-1] - first + 1 == len(numbers)
    pick = itemgetter(slice(first, first + len(numbers))) if is_run else itemgetter(*numbers)
    return Lanes(mask, numbers, list(compress(LANE_BITS, is_set)), pick)


class Slot(NamedTuple):
    """A decoded operand. A constant has been put in a scalar register of its own."""

    is_vector: bool
    kind: str  # a letter of gcn/opcodes.py
    place: int  # in the view of that kind


@dataclass(eq=False, slots=True)
class Step:
    """A decoded instruction."""

    instruction: MachineInstruction
    opcode: Opcode
    run: Callable[[Wave, Step], None]
    compute: Compute
    results: list[Slot]
    sources: list[Slot]
    targets: list[int]  # of a branch
    is_vector: bool
    fills: int = 0  # a bit for each register that this load will fill
    touches: int = 0  # a bit for each register that no load may be filling
    causes: Sequence[Event] = ()
    needs: Sequence[tuple[Event, int]] = ()


@dataclass(eq=False, slots=True)
class Wave:
    kernel: MachineKernel
    number: int  # in the launch
    size: int  # how many lanes it has
    memory: Memory
    lds: Memory
    scalars: dict[str, Any]  # for each kind, a view of all the SGPRs
    vectors: dict[str, dict[int, Any]]  # for each 32-bit kind, a view of each VGPR
    lanes: Lanes = lanes_of(0)  # follows exec, when a vector instruction needs it
    scc: int = 1
    pc: int = 0
    stopped: str = ""  # or "barrier", "end"
    clock: int = 0  # wait states so far
    last: dict[Event, int] = field(default_factory=dict)  # the clock at each hazard's start
    pending: list[Step] = field(default_factory=list)  # memory instructions under way
    filling: int = 0  # the union of their `fills`
    scratch: dict[tuple[int, int], int] = field(default_factory=dict)  # by address and lane
    scratch_base: int = 0
    waiting: dict[int, int] = field(default_factory=dict)  # lanes, before control_flow has run
    messages: list[int] = field(default_factory=list)

    @property
    def exec(self) -> int:
        return int(self.scalars["q"][EXEC_PAIR])

    def read(self, slot: Slot) -> Iterable[Any]:
        """An operand's value in each active lane."""
        is_vector, kind, index = slot
        if not is_vector:
            value = self.scalars[kind][index]
            if kind == "m":
                return [value >> lane & 1 for lane in self.lanes.numbers]
            return repeat(value, len(self.lanes.numbers))
        if kind not in "ql":
            return self.lanes.pick(self.vectors[kind][index])
        lows = self.lanes.pick(self.vectors["u"][index])
        highs = self.lanes.pick(self.vectors["u" if kind == "q" else "i"][index + 1])
        return [high << 32 | low for low, high in zip(lows, highs)]

    def write(self, slot: Slot, values: Iterable[Any]) -> None:
        """Write the active lanes of a VGPR, or a whole mask: inactive lanes get 0."""
        _, kind, index = slot
        if kind == "m":
            self.scalars["m"][index] = sum(compress(self.lanes.bits, values))
        elif kind == "u":
            register = self.vectors["u"][index]
            for lane, value in zip(self.lanes.numbers, values):
                register[lane] = value & WORD
        elif kind in "if":
            register = self.vectors[kind][index]
            for lane, value in zip(self.lanes.numbers, values):
                register[lane] = value
        else:
            low, high = self.vectors["u"][index], self.vectors["u"][index + 1]
            for lane, value in zip(self.lanes.numbers, values):
                low[lane], high[lane] = value & WORD, value >> 32 & WORD

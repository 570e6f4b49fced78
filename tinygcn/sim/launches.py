"""What goes into a launch and what comes out, for the interpreter and the simulator alike."""

import math
import random
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from tinygcn.errors import ProgramError
from tinygcn.ir.program import Argument, Launch
from tinygcn.numeric import signed

MAX_STEPS = 250_000  # instructions that one group may run, counted once a wave
MAX_BUFFER_ELEMENTS = 2**22  # in all the buffers of a launch
MAX_LANES = 2**22


@dataclass
class Options:
    """How to run a launch."""

    max_steps: int = MAX_STEPS
    progress: Callable[[str], None] = lambda status: None  # told as each group starts
    # The order in which the interpreter takes groups, waves, lanes and the sides of a branch.
    reorder: Callable[[Iterable[Any]], list[Any]] = list


@dataclass
class Result:
    kernel: str
    buffers: dict[str, list[Any]] = field(default_factory=dict)
    messages: list[list[int]] = field(default_factory=list)  # a list for each wave
    instructions: int = 0  # run or issued, counted once a wave
    lane_utilization: float | None = None  # None from the interpreter

    def to_json(self) -> dict[str, Any]:
        buffers = {name: list(map(printable, data)) for name, data in self.buffers.items()}
        result: dict[str, Any] = {"kernel": self.kernel, "buffers": buffers}
        result["messages"] = self.messages
        if self.lane_utilization is not None:
            result["instructions"] = self.instructions
            result["lane_utilization"] = round(self.lane_utilization, 4)
        return result


def printable(value: Any) -> Any:
    """A value as JSON can hold it. Nine digits tell any two f32 apart."""
    if not isinstance(value, float):
        return value
    return float(f"{value:.9g}") if math.isfinite(value) else str(value)


def check_size(launch: Launch, group_size: int) -> None:
    if sum(argument.size for argument in launch.arguments) > MAX_BUFFER_ELEMENTS:
        limit = f"{MAX_BUFFER_ELEMENTS:,} elements"
        raise ProgramError(launch.line, f"to be run here, a launch's buffers hold at most {limit}")
    if launch.groups * group_size > MAX_LANES:
        raise ProgramError(launch.line, f"to be run here, a launch has at most {MAX_LANES:,} lanes")


def initial_values(argument: Argument) -> "array[Any]":
    """A buffer's elements before the launch, or a scalar's one value."""
    numbers = argument.numbers
    if argument.kind == "zeros":
        numbers = [0] * argument.size
    elif argument.kind == "range":
        numbers = list(range(argument.size))
    elif argument.kind == "random":
        generator, (low, high) = random.Random(argument.name), numbers
        numbers = [low + (high - low) * generator.random() for _ in range(argument.size)]
    if argument.type.startswith("f32"):
        return array("f", numbers)
    return array("i", [signed(math.floor(number)) for number in numbers])


def name_lanes(lanes: list[int]) -> str:
    """For a message: `lane 3`, or `lanes 0-15, 20`."""
    lanes = sorted(lanes)
    firsts = [lane for lane in lanes if lane - 1 not in lanes]
    lasts = [lane for lane in lanes if lane + 1 not in lanes]
    runs = [f"{first}-{last}" if last > first else str(first) for first, last in zip(firsts, lasts)]
    return ("lanes " if len(lanes) > 1 else "lane ") + ", ".join(runs)


def too_many_steps(line: int, options: Options) -> ProgramError:
    running = f"a group is still running after {options.max_steps:,} instructions"
    return ProgramError(line, f"{running}: is this loop endless? (--max-steps raises the limit)")

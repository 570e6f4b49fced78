"""The interpreter: what a program means, and which programs have no meaning.

It runs a wave at a time. A variable holds a value for each lane, and None is undef. At a branch
each lane goes to wait at its target, and the wave moves on to the earliest block where lanes
wait. So lanes rejoin as soon as they can, and we see which of them run together.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tinygcn.errors import ProgramError
from tinygcn.gcn.target import WAVE_SIZE
from tinygcn.ir.data import UNDEF, Block, Constant, Function, Instruction, Value, Variable
from tinygcn.ir.loops import Loop, Loops, loops_in
from tinygcn.ir.opcodes import ACCESSES, CONVERGENT, DIVISIONS, OPCODES, evaluate
from tinygcn.ir.program import Launch, Program
from tinygcn.numeric import WORD
from tinygcn.sim.arrays import Array
from tinygcn.sim.launches import (
    Options,
    Result,
    check_size,
    initial_values,
    name_lanes,
    too_many_steps,
)

Lanes = list[int]
Column = list[Any]  # a value for each running lane
Place = tuple[object, ...]  # how a lane came to be somewhere: its calls, iterations and path


@dataclass(eq=False)
class Group:
    program: Program
    options: Options
    loops: dict[Function, Loops]
    watch: Callable[[Frame, Instruction], None] | None  # sees each result, and each branch
    number: int
    size: int
    lds: dict[Value, Array] = field(default_factory=dict)
    phase: int = 0  # barriers passed
    steps: int = 0


@dataclass(eq=False)
class Wave:
    group: Group
    first: int  # the local id of its lane 0
    lanes: Lanes
    messages: list[int] = field(default_factory=list)
    private: dict[Place, Array] = field(default_factory=dict)


@dataclass(eq=False)
class Frame:
    """One call of a function by some lanes of a wave."""

    wave: Wave
    function: Function
    block: Block
    lanes: Lanes  # those running now
    values: dict[Value, Column] = field(default_factory=dict)  # each indexed by lane
    waiting: dict[Block, Lanes] = field(default_factory=dict)
    iterations: dict[Loop, int] = field(default_factory=dict)
    paths: dict[int, int] = field(default_factory=dict)  # a digest, inside an irreducible loop
    caller: Frame | None = None
    call: Instruction | None = None
    returned: dict[int, Any] = field(default_factory=dict)
    visitors: dict[Block, Lanes] = field(default_factory=dict)  # for ir/claims.py

    @cached_property
    def position(self) -> dict[Block, int]:
        return {block: number for number, block in enumerate(self.function.blocks)}

    @cached_property
    def named(self) -> dict[str, Block]:
        return {block.name: block for block in self.function.blocks}

    def stack(self) -> list[Frame]:
        """This call, and those that it is inside."""
        frames = [self]
        while caller := frames[-1].caller:
            frames.append(caller)
        return frames

    def read(self, value: Value, lanes: Lanes) -> Column:
        if isinstance(value, Variable):
            column = self.values.get(value) or [None] * WAVE_SIZE
            return column[:] if len(lanes) == WAVE_SIZE else [column[lane] for lane in lanes]
        if isinstance(value, Constant):
            return [None if value == UNDEF else value.value] * len(lanes)
        lds = self.wave.group.lds
        if value not in lds:
            lds[value] = Array(value.name, value.size)
        return [(lds[value], 0)] * len(lanes)

    def write(self, variable: Variable, lanes: Lanes, results: Column) -> None:
        if len(lanes) == WAVE_SIZE:
            self.values[variable] = results
            return
        column = self.values.setdefault(variable, [None] * WAVE_SIZE)
        for lane, result in zip(lanes, results):
            column[lane] = result

    def error(self, instruction: Instruction, lanes: Lanes, message: str) -> ProgramError:
        who = name_lanes([self.wave.first + lane for lane in lanes])
        who += f" of group {self.wave.group.number}"
        return ProgramError(instruction.line, f"{message} ({who})")

    def forbid(self, instruction: Instruction, column: Column, value: Any, message: str) -> None:
        if value in column:
            lanes = [lane for lane, each in zip(self.lanes, column) if each == value]
            raise self.error(instruction, lanes, message)


def interpret(
    program: Program,
    launch: Launch,
    options: Options,
    watch: Callable[[Frame, Instruction], None] | None = None,
) -> Result:
    kernel, result = program.functions[launch.kernel], Result(launch.kernel)
    check_size(launch, kernel.group_size)
    arguments, buffers = [], []
    for argument in launch.arguments:
        data = dict(enumerate(initial_values(argument)))
        if argument.kind != "scalar":
            buffers.append(Array(argument.name, argument.size, data))
        arguments.append([data[0] if argument.kind == "scalar" else (buffers[-1], 0)] * WAVE_SIZE)
    loops: dict[Function, Loops] = {}
    messages = {}
    for done, number in enumerate(options.reorder(range(launch.groups))):
        options.progress(f"interpreting {launch.kernel}, group {done + 1} of {launch.groups}")
        group = Group(program, options, loops, watch, number, kernel.group_size)
        frames = []
        for first in range(0, group.size, WAVE_SIZE):
            wave = Wave(group, first, list(range(min(WAVE_SIZE, group.size - first))))
            messages[number, first] = wave.messages
            frames.append(Frame(wave, kernel, kernel.blocks[0], wave.lanes))
            frames[-1].values = dict(zip(kernel.parameters, map(list, arguments)))
        run_group(group, options.reorder(frames))
        result.instructions += group.steps
    result.buffers = {buffer.name: list(buffer.data.values()) for buffer in buffers}
    result.messages = [messages[wave] for wave in sorted(messages)]
    return result


def run_group(group: Group, frames: list[Frame]) -> None:
    """Run each wave to its next barrier, until all have returned."""
    waves = [run_wave(frame) for frame in frames]
    while any(stops := [next(wave, None) for wave in waves]):
        barrier, place = next(filter(None, stops))
        for frame, stop in zip(frames, stops):
            if stop != (barrier, place):
                message = "not all lanes of the group reach this barrier together; missing"
                raise frame.error(barrier, frame.wave.lanes, message)
        group.phase += 1


def run_wave(frame: Frame) -> Iterator[tuple[Instruction, Place]]:
    """Run the kernel and its calls, on a stack of our own. Pause at each barrier."""
    stack = [run_function(frame)]
    while stack:
        request = next(stack[-1], None)
        if request is None:
            stack.pop()
        elif isinstance(request, Frame):
            stack.append(run_function(request))
        else:
            yield request


def run_function(frame: Frame) -> Generator[Frame | tuple[Instruction, Place], None, None]:
    group = frame.wave.group
    if frame.function not in group.loops:
        group.loops[frame.function] = loops_in(
            {b: group.options.reorder(b.successors) for b in frame.function.blocks}
        )
    loops = group.loops[frame.function]
    frame.waiting[frame.block] = frame.lanes
    while frame.waiting:
        frame.block = block = min(frame.waiting, key=lambda block: turn(block, frame, loops))
        frame.lanes = sorted(frame.waiting.pop(block))
        group.steps += len(block.instructions)
        if group.steps > group.options.max_steps:
            raise too_many_steps(block.terminator.line, group.options.max_steps)
        if (loop := loops.innermost.get(block)) and loop.header is block:
            frame.iterations[loop] = frame.iterations.get(loop, 0) + 1
        for instruction in block.instructions:
            if instruction.op == "call":
                yield (callee := enter(frame, instruction))
                results = [callee.returned.get(lane) for lane in frame.lanes]
            elif instruction.op == "barrier":
                yield instruction, require_together(frame, instruction)
            elif instruction.op not in ("phi", "br"):  # a phi was assigned on the way here
                results = execute(frame, instruction)
            if instruction.result and instruction.op != "phi":
                frame.write(instruction.result, frame.lanes, results)
            if group.watch:
                group.watch(frame, instruction)
        if block.successors:
            branch(frame, block.terminator, loops)


def turn(block: Block, frame: Frame, loops: Loops) -> float:
    """When a block's turn comes. Lanes back at a header wait for the rest of that iteration."""
    if block.plan.parent:
        return frame.position[block]  # the structurizer has chosen the order
    loop = loops.innermost.get(block)
    if loop and loop.header is block and loop in frame.iterations:
        return (
            loops.position[block]
            + len(loop.members)
            - 0.5
            - loops.position[block] / (2 * len(loops.order))
        )
    return loops.position[block]


def branch_sides(frame: Frame, instruction: Instruction) -> list[Lanes]:
    """The lanes that go to each target."""
    if not instruction.operands:
        return [frame.lanes]
    taken = frame.read(instruction.operands[0], frame.lanes)
    frame.forbid(instruction, taken, None, f"the condition '{instruction.operands[0]}' is undef")
    return [[lane for lane, yes in zip(frame.lanes, taken) if yes == side] for side in (1, 0)]


def branch(frame: Frame, instruction: Instruction, loops: Loops) -> None:
    for target, lanes in zip(instruction.labels, branch_sides(frame, instruction)):
        if not lanes:
            continue
        frame.waiting.setdefault(target, []).extend(lanes)
        phis = target.phis
        incoming = [frame.read(phi.operands[phi.labels.index(frame.block)], lanes) for phi in phis]
        for phi, column in zip(phis, incoming):
            assert phi.result
            frame.write(phi.result, lanes, column)
        for loop in loops.left(target, frame.block):  # those entered start counting afresh
            frame.iterations.pop(loop, None)
        if not all(loop.natural for loop in loops.all):
            tangled = any(not loop.natural for loop in loops.left(target, frame.function.blocks[0]))
            for lane in lanes:
                path = (frame.paths.get(lane, 0), loops.position[target])
                frame.paths[lane] = hash(path) if tangled else 0


def enter(frame: Frame, call: Instruction) -> Frame:
    function = frame.wave.group.program.functions[call.callee]
    if not function.blocks:
        raise frame.error(call, frame.lanes, f"'{call.callee}' was removed for this target")
    callee = Frame(frame.wave, function, function.blocks[0], frame.lanes, caller=frame, call=call)
    for parameter, argument in zip(function.parameters, call.operands):
        callee.write(parameter, frame.lanes, frame.read(argument, frame.lanes))
    return callee


def require_together(frame: Frame, instruction: Instruction) -> Place:
    """Check that the whole wave is here, by one path. Return how it came."""
    wave = frame.wave
    absent = [lane for lane in wave.lanes if lane not in frame.lanes]
    place: list[object] = []
    for outer in frame.stack():
        path = outer.paths.get(frame.lanes[0])
        absent = absent or [lane for lane in frame.lanes if outer.paths.get(lane) != path]
        around = wave.group.loops[outer.function].left(outer.block, outer.function.blocks[0])
        place += [outer.call, path, [outer.iterations.get(loop) for loop in around]]
    if absent:
        message = f"not all lanes reach this {instruction.op} together; missing"
        raise frame.error(instruction, absent, message)
    return tuple(place)


def execute(frame: Frame, instruction: Instruction) -> Column:
    op, result, wave, count = instruction.op, instruction.result, frame.wave, len(frame.lanes)
    columns = [frame.read(operand, frame.lanes) for operand in instruction.operands]
    if op in DIVISIONS:
        frame.forbid(instruction, columns[1], None, "the divisor is undef")
        frame.forbid(instruction, columns[1], 0, "division by zero")
    if op == "copy":
        return columns[0]
    if op == "select":
        return [None if yes is None else a if yes else b for yes, a, b in zip(*columns)]
    if result and OPCODES[op].compute:
        if not any(None in column for column in columns):
            return evaluate(op, result.type, columns)
        rows = zip(*columns)
        return [None if None in row else evaluate(op, result.type, zip(row))[0] for row in rows]
    if op in ACCESSES or op in CONVERGENT:
        for operand, column in zip(instruction.operands, columns):
            frame.forbid(instruction, column, None, f"'{operand}' is undef in this {op}")
        return (access if op in ACCESSES else cross_lanes)(frame, instruction, columns)
    if op == "addr":
        return [None if None in (p, i) else (p[0], p[1] + i) for p, i in zip(*columns)]
    if op == "alloca":
        return [(allocate(frame, instruction, lane, columns[0][0]), 0) for lane in frame.lanes]
    if op == "ret":
        frame.returned.update(zip(frame.lanes, columns[0] if columns else []))
        return []
    group = wave.group
    arrays = list(group.program.arrays.values())  # an array's place in this list is its "address"
    if op == "lds_address":
        return [p and arrays.index(group.program.arrays[p[0].name]) for p in columns[0]]
    if op in ("i32_at", "f32_at"):
        starts = {address: frame.read(array, [0])[0] for address, array in enumerate(arrays)}
        return [starts.get(address) for address in columns[0]]
    firsts = {"lane_id": 0, "local_id": wave.first}
    firsts["global_id"] = group.number * group.size + wave.first
    if op in firsts:
        return [firsts[op] + lane for lane in frame.lanes]
    facts = {"group_id": group.number, "group_size": group.size, "wave_size": WAVE_SIZE}
    return [facts.get(op, group.program.target.has_dot)] * count


def allocate(frame: Frame, alloca: Instruction, lane: int, size: int) -> Array:
    """A lane has one array for each way of calling the func. It is undef again at each call."""
    key = (lane, alloca, *(outer.call for outer in frame.stack()))
    array = frame.wave.private.setdefault(key, Array(str(alloca.result), size, private=True))
    array.data.clear()
    return array


def cross_lanes(frame: Frame, instruction: Instruction, columns: list[Column]) -> Column:
    require_together(frame, instruction)
    values = columns[0]
    if instruction.op == "shuffle":
        absent = [source % WAVE_SIZE >= len(values) for source in columns[1]]
        frame.forbid(instruction, absent, True, "shuffle reads a lane that does not exist")
        return [values[source % WAVE_SIZE] for source in columns[1]]
    if instruction.op == "count_lanes":
        return [sum(values)] * len(values)
    if instruction.op == "count_below":
        return [sum(values[:lane]) for lane in range(len(values))]
    if instruction.op == "sendmsg":
        frame.wave.messages.append(values[0])
    return [any(values) if instruction.op == "any" else values[0]] * len(values)


def access(frame: Frame, instruction: Instruction, columns: list[Column]) -> Column:
    kind, _, update = instruction.op.partition("_")
    group, indices = frame.wave.group, columns[1]
    if instruction.offset is not None:
        offsets = [index + instruction.offset & WORD for index in indices]
        frame.forbid(instruction, [each % 4 > 0 for each in offsets], True, "misaligned access")
        indices = [each // 4 for each in offsets]
    places = [(array, start + index) for (array, start), index in zip(columns[0], indices)]
    outside = [not 0 <= index < array.size for array, index in places]
    if True in outside:
        array, index = places[outside.index(True)]
        message = f"{array}[{index}] is out of bounds: it has {array.size} elements"
        frame.forbid(instruction, outside, True, message)
    results = {}
    for lane, (array, index), value in group.options.reorder(zip(frame.lanes, places, columns[-1])):
        who = (group.number, group.phase, frame.wave.first + lane, instruction.line)
        if not array.private and (other := array.touch(index, kind, who)):
            message = f"race on {array}[{index}]: no barrier separates {other} from this {kind}"
            raise frame.error(instruction, [lane], message)
        results[lane] = old = array.data.get(index)
        if kind == "store":
            array.data[index] = value
        elif update and old is not None:
            array.data[index] = evaluate(update, "i32", [[old], [value]])[0]
    return [results[lane] for lane in frame.lanes]

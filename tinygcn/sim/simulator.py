"""Launches a kernel as a driver would, and issues each wave's instructions.

Real hardware returns stale data in silence. This simulator stops and says why: a register is
touched before its `s_waitcnt`, a hazard is short of wait states, m0 cuts off an LDS access, a
barrier is passed with an LDS write pending, a scalar load reads what the launch wrote, a register
is beyond the descriptor's count, or an access is outside every buffer. It counts instructions,
not time.
"""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tinygcn.errors import ProgramError
from tinygcn.gcn.abi import kernarg_layout
from tinygcn.gcn.machine import MachineKernel
from tinygcn.gcn.target import WAVE_SIZE, waves_in
from tinygcn.ir.program import Launch
from tinygcn.numeric import WORD, round_up
from tinygcn.sim.decode import Code, decode
from tinygcn.sim.launches import Options, Result, check_size, initial_values, too_many_steps
from tinygcn.sim.state import EXEC_PAIR, FORMATS, JUNK, Fault, Memory, Step, Wave, lanes_of
from tinygcn.sim.verify_code import verify_code

# Both lie just under a multiple of 4 GiB, so that a lost carry shows.
GLOBAL_BASE, SCRATCH_BASE = 0x7E_FFFF_FFC0, 0x5A_FFFF_FC00
GAP = 1 << 14  # words of nothing after each buffer
# What a descriptor can ask to have in SGPRs, in the order they are packed, with their sizes.
PRELOADS = {
    "user_sgpr_private_segment_buffer": 4,
    "user_sgpr_dispatch_ptr": 2,
    "user_sgpr_queue_ptr": 2,
    "user_sgpr_kernarg_segment_ptr": 2,
    "user_sgpr_dispatch_id": 2,
    "user_sgpr_flat_scratch_init": 2,
    "user_sgpr_private_segment_size": 1,
    **{f"system_sgpr_workgroup_{what}": 1 for what in ("id_x", "id_y", "id_z", "info")},
    "system_sgpr_private_segment_wavefront_offset": 1,
}
Watch = Callable[[Wave, Step], None] | None  # sees each instruction once it has run


@dataclass
class Run:
    kernel: MachineKernel
    code: Code
    options: Options
    watch: Watch
    memory: Memory
    kernarg: int = 0
    issued: int = 0
    active_lanes: int = 0  # summed over the vector instructions
    existing_lanes: int = 0


def simulate(
    kernel: MachineKernel,
    launch: Launch,
    options: Options,
    watch: Watch = None,
    check_waits: bool = True,
    check_hazards: bool = True,
) -> Result:
    check_size(launch, kernel.group_size)
    verify_code(kernel)
    code = decode(kernel, check_waits, check_hazards)
    run = Run(kernel, code, options, watch, Memory(GLOBAL_BASE, "every buffer"))
    buffers = place_arguments(run, launch)
    result = Result(launch.kernel)
    for group in range(launch.groups):
        options.progress(f"simulating {launch.kernel}, group {group + 1} of {launch.groups}")
        lds = Memory(0, "the kernel's LDS")
        lds.add_region([JUNK] * (kernel.descriptor.get("group_segment_fixed_size", 0) // 4))
        firsts = range(0, kernel.group_size, WAVE_SIZE)
        waves = [start_wave(run, group, first, lds) for first in firsts]
        result.messages += [wave.messages for wave in waves]
        limit = run.issued + options.max_steps
        while waves:  # each runs to its next barrier; one that has ended no longer counts
            for wave in waves:
                run_wave(run, wave, limit)
            waves = [wave for wave in waves if wave.stopped == "barrier"]
    for argument, first in zip(launch.arguments, buffers):
        if argument.kind != "scalar":
            words = run.memory.words[first : first + argument.size]
            result.buffers[argument.name] = array(argument.type[0], words.tobytes()).tolist()
    result.instructions = run.issued
    result.lane_utilization = run.active_lanes / run.existing_lanes if run.existing_lanes else 1.0
    return result


def place_arguments(run: Run, launch: Launch) -> list[int]:
    """Fill the buffers and the kernarg segment. Return where in memory each buffer starts."""
    places, size = kernarg_layout([argument.type for argument in launch.arguments])
    segment, firsts = array("I", [JUNK]) * (round_up(size, 16) // 4), []
    for argument, place in zip(launch.arguments, places):
        firsts.append(len(run.memory.words))
        words = array("I", initial_values(argument).tobytes())
        if argument.kind != "scalar":
            address = run.memory.add_region(words, GAP)
            words = array("I", [address & WORD, address >> 32])
        segment[place.start // 4 : place.stop // 4] = words
    run.kernarg = run.memory.add_region(segment)
    return firsts


def start_wave(run: Run, group: int, first_lane: int, lds: Memory) -> Wave:
    """A wave with the registers that the descriptor asks for. All others hold junk."""
    kernel = run.kernel
    sgprs = memoryview(bytearray(run.code.scalars))
    junk = array("I", [JUNK]) * WAVE_SIZE
    vgprs = {number: memoryview(bytearray(junk)) for number in run.code.vgprs}
    formats: dict[str, Any] = FORMATS
    scalars = {kind: sgprs.cast(format) for kind, format in formats.items()}
    vectors = {k: {n: view.cast(formats[k]) for n, view in vgprs.items()} for k in "uif"}
    number = group * waves_in(kernel.group_size) + first_lane // WAVE_SIZE
    size = min(WAVE_SIZE, kernel.group_size - first_lane)
    wave = Wave(kernel, number, size, run.memory, lds, scalars, vectors)
    scratch_offset = 1024 * (1 + number)
    wave.scratch_base = SCRATCH_BASE + scratch_offset
    values = {
        "user_sgpr_private_segment_buffer": SCRATCH_BASE,
        "user_sgpr_kernarg_segment_ptr": run.kernarg,
        "system_sgpr_workgroup_id_x": group,
        "system_sgpr_private_segment_wavefront_offset": scratch_offset,
    }
    position = 0
    for name, count in PRELOADS.items():
        if kernel.descriptor.get(name, name == "system_sgpr_workgroup_id_x"):
            for k in range(count):
                scalars["u"][position + k] = values.get(name, 0) >> 32 * k & WORD
            position += count
    scalars["q"][EXEC_PAIR] = (1 << size) - 1
    vectors["u"][0][:size] = array("I", range(first_lane, first_lane + size))
    return wave


def run_wave(run: Run, wave: Wave, limit: int) -> None:
    """Issue instructions until the wave ends or comes to a barrier."""
    steps, pairs, watch = run.code.steps, wave.scalars["q"], run.watch
    wave.stopped, step = "", steps[0]
    try:
        while not wave.stopped:
            if wave.pc >= len(steps):
                raise Fault("the wave runs past the end of its code")
            step = steps[wave.pc]
            wave.pc += 1
            wave.clock += 1
            run.issued += 1
            if run.issued > limit:
                raise too_many_steps(step.instruction.line, run.options)
            if step.is_vector:
                if wave.lanes.mask != pairs[EXEC_PAIR]:
                    wave.lanes = lanes_of(pairs[EXEC_PAIR])
                run.active_lanes += len(wave.lanes.numbers)
                run.existing_lanes += wave.size
            if wave.filling & step.touches:
                load = next(each for each in wave.pending if each.fills & step.touches)
                text = load.instruction.text(run.kernel.target)
                raise Fault(f"'{text}' has not finished: no s_waitcnt")
            for event, wait_states in step.needs:
                if event in wave.last and wave.clock - wave.last[event] <= wait_states:
                    raise Fault(f"it needs {wait_states} wait state(s) after {event[0]} {event[1]}")
            step.run(wave, step)
            for event in step.causes:
                wave.last[event] = wave.clock
            if step.fills:
                wave.pending.append(step)
                wave.filling |= step.fills
            if watch:
                watch(wave, step)
    except Fault as fault:
        where = f"wave {wave.number}, at '{step.instruction.text(run.kernel.target)}'"
        raise ProgramError(step.instruction.line, f"{where}: {fault}") from None

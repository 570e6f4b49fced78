"""`tinygcn run`."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from tinygcn.commands.common import compile_text, opened, settings_from
from tinygcn.errors import ProgramError, UsageError
from tinygcn.gcn.machine import MachineKernel
from tinygcn.gcn.target import WAVE_SIZE, resources
from tinygcn.ir.data import Instruction, Launch, Program
from tinygcn.ir.interpreter import Frame, interpret
from tinygcn.launches import Options, Result, initial_values
from tinygcn.numeric import round_up, shortest
from tinygcn.running import loadable, read_assembly, read_checked, run_launch, with_room
from tinygcn.sim.simulator import simulate
from tinygcn.sim.state import Step, Wave
from tinygcn.sim.trace import changes_text, mask_text, observe
from tinygcn.stages import read

MAX_SHOWN = 512  # elements of a buffer; --json has them all


def main(arguments: Namespace) -> int:
    if arguments.interpret and arguments.asm:
        raise UsageError("choose one of --interpret and --asm")
    settings = settings_from(arguments)
    with opened(arguments.file) as text:
        is_compiled = not arguments.interpret and not arguments.asm
        program = (
            compile_text(text, settings, arguments)
            if is_compiled
            else read_checked(text, settings.target)
        )
        source = read(text, settings.target) if is_compiled else program
        if arguments.interpret and program.machine:
            raise ProgramError(1, "this stage is machine code, which only the simulator can run")
        outcomes = [
            (launch, *run(program, source, launch, arguments))
            for launch in choose_launches(program, arguments)
        ]
    arguments.progress("")
    if arguments.json:
        print(json.dumps([result.to_json() for _, result, _ in outcomes]))
    else:
        reports = [report(program, *outcome) for outcome in outcomes]
        print("\n\n".join(reports) or f"{arguments.file} has no launch, so there is nothing to run")
    return 0


def choose_launches(program: Program, arguments: Namespace) -> list[Launch]:
    launches = program.launches
    if arguments.launch is not None:
        if not 1 <= arguments.launch <= len(launches):
            raise UsageError(f"there is no launch {arguments.launch}: the file has {len(launches)}")
        launches = [launches[arguments.launch - 1]]
    most = max((each.groups * waves_in_group(program, each) for each in launches), default=1)
    if not 0 <= arguments.wave < most:
        raise UsageError(f"there is no wave {arguments.wave}: the last is {most - 1}")
    return launches


def waves_in_group(program: Program, launch: Launch) -> int:
    return round_up(program.functions[launch.kernel].group_size, WAVE_SIZE) // WAVE_SIZE


def run(
    program: Program, source: Program, launch: Launch, arguments: Namespace
) -> tuple[Result, MachineKernel | None]:
    options = Options(arguments.max_steps or Options.max_steps, arguments.progress)
    if not arguments.interpret and not arguments.no_check:
        options = with_room(options, run_launch(source, launch, options))
    out = sys.stderr if arguments.json else sys.stdout
    if arguments.trace:
        print(
            f"wave {arguments.wave} of {launch.kernel}; exec is shown after each instruction, lane 0 first",
            file=out,
        )

    def trace_wave(wave: Wave, step: Step) -> None:
        if wave.number == arguments.wave:
            issue = observe(wave, step)
            text = issue.instruction.text(program.target)
            print(
                f"{mask_text(issue.exec, issue.lanes)}  {text:<42} {changes_text(issue)}".rstrip(),
                file=out,
            )

    def trace_frame(frame: Frame, instruction: Instruction) -> None:
        wave = frame.wave
        if (
            wave.group.number * waves_in_group(program, launch) + wave.first // WAVE_SIZE
            == arguments.wave
        ):
            lanes = mask_text(sum(1 << lane for lane in frame.lanes), len(wave.lanes))
            values = frame.read(instruction.result, frame.lanes) if instruction.result else []
            print(
                f"{lanes}  {instruction!s:<42} {' '.join(map(value_text, values))}".rstrip(),
                file=out,
            )

    watch: Callable[[Wave, Step], None] | None = trace_wave if arguments.trace else None
    if arguments.asm:
        with opened(arguments.asm) as text:
            kernel = read_assembly(program, text)[launch.kernel]
            return simulate(kernel, launch, options, watch), kernel
    if program.machine:
        return run_launch(program, launch, options, watch), loadable(program, launch.kernel)
    return interpret(program, launch, options, trace_frame if arguments.trace else None), None


def value_text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"&{value[0]}[{value[1]}]"
    return (
        "undef"
        if value is None
        else str(shortest(value) if isinstance(value, float) else value).lower()
    )


def report(program: Program, launch: Launch, result: Result, kernel: MachineKernel | None) -> str:
    size = program.functions[launch.kernel].group_size
    where = f"simulated on {program.target.name}" if kernel else "interpreted"
    lines = [f"{launch.kernel}: {launch.groups} group(s) of {size} lanes, {where}"]
    for argument in launch.arguments:
        if (data := result.buffers.get(argument.name)) is not None:
            is_unchanged = data == initial_values(argument).tolist()
            lines.append(
                f"  {argument.name}: {argument.type[:-1]}[{len(data)}]{', unchanged' * is_unchanged}"
            )
            lines += table(data, 8 if is_unchanged else MAX_SHOWN)
    for wave, messages in enumerate(result.messages):
        lines += [f"  messages of wave {wave}: {' '.join(map(str, messages))}"] if messages else []
    if kernel:
        lines.append(
            f"  {result.instructions} instructions issued, lane utilization {result.lane_utilization:.0%}"
        )
    if kernel and "next_free_vgpr" in kernel.descriptor:
        used = resources(kernel.descriptor, size)
        template = "  {vgprs} VGPRs, {sgprs} SGPRs, {lds} bytes of LDS, {scratch} of scratch: occupancy {occupancy} of 10 waves"
        lines.append(template.format(**used))
    return "\n".join(lines)


def table(data: list[Any], most: int) -> list[str]:
    """Rows of values, each row after the index of its first."""
    texts = [value_text(value) for value in data[:most]]
    width = max(map(len, texts), default=0)
    per_row = 16 if width <= 4 else 8
    starts = range(0, len(texts), per_row)
    rows = [
        f"  {k:>6} | " + " ".join(text.rjust(width) for text in texts[k : k + per_row])
        for k in starts
    ]
    if len(data) > most:
        rows[-1] += " ..." if most < MAX_SHOWN else " ... (--json prints the rest)"
    return rows

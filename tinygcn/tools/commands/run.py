"""`tinygcn run`."""

import json
import sys
from argparse import Namespace
from typing import Any

from tinygcn.errors import ProgramError, UsageError
from tinygcn.gcn.machine import MachineKernel
from tinygcn.gcn.target import resources, waves_in
from tinygcn.ir.program import Launch, Program
from tinygcn.numeric import shortest
from tinygcn.sim.launches import Options, Result, initial_values
from tinygcn.sim.simulator import simulate
from tinygcn.sim.state import Step, Wave
from tinygcn.sim.trace import changes_text, mask_text, observe
from tinygcn.tools.commands.compiling import compile_text
from tinygcn.tools.commands.files import opened
from tinygcn.tools.commands.options import settings_from
from tinygcn.tools.running import loadable, read_assembly, read_checked, run_launch, with_room

MAX_SHOWN = 512  # elements of a buffer; --json has them all


def main(arguments: Namespace) -> int:
    if arguments.interpret and (arguments.asm or arguments.trace):
        raise UsageError("--asm and --trace need the simulator, so they cannot go with --interpret")
    settings = settings_from(arguments)
    with opened(arguments.file) as text:
        program = source = read_checked(text, settings.target)
        if not arguments.interpret and not arguments.asm:
            program = compile_text(text, settings, arguments)
        if arguments.interpret and program.machine:
            raise ProgramError(1, "this stage is machine code, which only the simulator can run")
        if arguments.trace and not (program.machine or arguments.asm):
            raise UsageError("--trace needs machine code: stop after isel, or later")
        launches = choose_launches(program, arguments)
        runs = [run(program, source, launch, arguments) for launch in launches]
    arguments.progress("")
    if arguments.json:
        print(json.dumps([result.to_json() for result, _ in runs]))
    else:
        reports = [report(program, launch, *each) for launch, each in zip(launches, runs)]
        print("\n\n".join(reports) or f"{arguments.file} has no launch, so there is nothing to run")
    return 0


def choose_launches(program: Program, arguments: Namespace) -> list[Launch]:
    launches = program.launches
    if arguments.launch is not None:
        if not 1 <= arguments.launch <= len(launches):
            raise UsageError(f"there is no launch {arguments.launch}: the file has {len(launches)}")
        launches = [launches[arguments.launch - 1]]
    most = 1
    for launch in launches:
        most = max(most, launch.groups * waves_in(program.functions[launch.kernel].group_size))
    if not 0 <= arguments.wave < most:
        raise UsageError(f"there is no wave {arguments.wave}: the last is {most - 1}")
    return launches


def run(
    program: Program, source: Program, launch: Launch, arguments: Namespace
) -> tuple[Result, MachineKernel | None]:
    """The launch's result, and the machine code that gave it, if any."""
    options = Options(arguments.max_steps or Options.max_steps, arguments.progress)
    if not arguments.interpret and not arguments.no_check:
        options = with_room(options, run_launch(source, launch, options))
    out = sys.stderr if arguments.json else sys.stdout

    def trace(wave: Wave, step: Step) -> None:
        if wave.number == arguments.wave:
            issue = observe(wave, step)
            lanes, text = mask_text(issue.exec, issue.lanes), step.instruction.text(program.target)
            print(f"{lanes}  {text:<42} {changes_text(issue)}".rstrip(), file=out)

    if watch := trace if arguments.trace else None:
        heading = "exec afterwards (lane 0 first), the instruction, what it wrote"
        print(f"{launch.kernel}, wave {arguments.wave}: {heading}", file=out)
    if arguments.asm:
        with opened(arguments.asm) as text:
            kernel = read_assembly(program, text)[launch.kernel]
            return simulate(kernel, launch, options, watch), kernel
    result = run_launch(program, launch, options, watch)
    return result, loadable(program, launch.kernel) if program.machine else None


def report(program: Program, launch: Launch, result: Result, kernel: MachineKernel | None) -> str:
    size = program.functions[launch.kernel].group_size
    where = f"simulated on {program.target.name}" if kernel else "interpreted"
    lines = [f"{launch.kernel}: {launch.groups} group(s) of {size} lanes, {where}"]
    for argument in launch.arguments:
        if (data := result.buffers.get(argument.name)) is not None:
            note = ", unchanged" if data == initial_values(argument).tolist() else ""
            lines.append(f"{argument.name}: {argument.type[:-1]}[{len(data)}]{note}")
            lines += table(data, 8 if note else MAX_SHOWN)
    for wave, messages in enumerate(result.messages):
        lines += [f"messages of wave {wave}: {' '.join(map(str, messages))}"] if messages else []
    if kernel:
        busy = f"lane utilization {result.lane_utilization:.0%}"
        lines.append(f"{result.instructions} instructions issued, {busy}")
    if kernel and "next_free_vgpr" in kernel.descriptor:
        template = "{vgprs} VGPRs, {sgprs} SGPRs, {lds} bytes of LDS, {scratch} of scratch: "
        template += "occupancy {occupancy} of 10 waves"
        lines.append(template.format(**resources(kernel.descriptor, size)))
    return "\n  ".join(lines)


def table(data: list[Any], most: int) -> list[str]:
    """Rows of values, each row after the index of its first."""
    texts = [str(shortest(each) if isinstance(each, float) else each) for each in data[:most]]
    width = max(map(len, texts), default=0)
    cells, per_row = [text.rjust(width) for text in texts], 16 if width <= 4 else 8
    rows = [f"{k:>6} | {' '.join(cells[k : k + per_row])}" for k in range(0, len(cells), per_row)]
    if len(data) > most:
        rows[-1] += " ..." if most < MAX_SHOWN else " ... (--json prints the rest)"
    return rows

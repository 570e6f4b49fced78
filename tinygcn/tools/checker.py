"""Runs a program after every pass, and names the first pass that changes what it does.

A GPU miscompile shows as a few wrong lanes, far from its cause. So after each pass we verify the
program, test what the analyses claim, and compare every launch with the source's own run.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from random import Random
from typing import Any

from tinygcn.errors import ProgramError, describe_exception
from tinygcn.gcn.machine import M0
from tinygcn.gcn.target import resources
from tinygcn.ir.data import Instruction
from tinygcn.ir.opcodes import ATOMICS
from tinygcn.ir.program import Launch, Program
from tinygcn.sim.interpreter import Frame, interpret
from tinygcn.sim.launches import Options, Result, printable
from tinygcn.sim.state import Step, Wave
from tinygcn.tools.catalog import STOCK, label_runs
from tinygcn.tools.claims import check_plan, check_scalar_load, check_uniformity
from tinygcn.tools.driver import drive
from tinygcn.tools.ordering import facts_after
from tinygcn.tools.running import loadable, read_checked, run_launch, with_room
from tinygcn.tools.settings import Settings, prepare
from tinygcn.tools.stages import verify

FIGURES = ("instructions", "vgprs", "sgprs", "spills", "m0_writes", "uniform_values")
STRICTER_AFTER = {"divergence", "structurizer", "waitcnt", "hazards"}


@dataclass
class Report:
    verdict: str = "right"  # or "wrong", or "unordered": the result depends on the atomics' order
    culprit: str = ""  # the first pass that went wrong
    message: str = ""
    line: int = 0
    figures: dict[str, int] = field(default_factory=lambda: dict.fromkeys(FIGURES, 0))


def check_passes(
    text: str, settings: Settings, options: Options, each_stage: bool = True
) -> Report:
    """A fault in the program itself is raised, as a ProgramError; a fault in a pass is reported."""
    program, passes = prepare(text, settings)
    source = read_checked(text, settings.target)
    expected = [run_launch(source, launch, options) for launch in source.launches]
    report = find_unordered(source, expected, options)
    if report.message:  # nothing can be compared, but the verifiers still have their say
        expected = []
    last_run = None
    for run_pass, label in zip(passes, label_runs([each.__name__ for each in passes])):
        is_running, stores = True, count_spill_stores(program)
        try:
            list(drive(program, [run_pass]))
            is_running = False
            # A stage that changed nothing need not run again, unless more is now asked of it.
            claims = facts_after(program.history) & STRICTER_AFTER
            verify(program)
            stage = (str(program).partition("\n")[2], claims)
            if stage != last_run and (each_stage or run_pass is passes[-1]):
                compare_launches(program, expected, options, report)
            last_run = stage
        except ProgramError as error:
            if is_running and run_pass in STOCK.values():
                raise  # the program is beyond a stated limit
            return Report("wrong", label, str(error), error.line)
        except Exception as error:  # a student's pass may do, or leave, anything
            return Report("wrong", label, describe_exception(error))
        take_figures(program, run_pass.__name__, stores, report.figures)
    done = f"{len(expected)} launch(es) right after each of {len(passes)} passes"
    report.message = report.message or (done if expected else "well formed, but it has no launch")
    return report


def find_unordered(source: Program, expected: list[Result], options: Options) -> Report:
    """Run the source with lanes, waves and the sides of branches reversed, and then shuffled."""
    atomics = [i for f in source.functions.values() for i in f.instructions() if i.op in ATOMICS]
    rng = Random(0)

    def backward(items: Iterable[Any]) -> list[Any]:
        return list(items)[::-1]

    def shuffled(items: Iterable[Any]) -> list[Any]:
        return sorted(items, key=lambda _: rng.random())

    for reorder in (backward, shuffled, shuffled) if atomics else ():
        for number, (launch, result) in enumerate(zip(source.launches, expected), 1):
            other = interpret(source, launch, replace(options, reorder=reorder))
            if difference := compare(result, other):
                message = "the result depends on the order of atomics: in another order, "
                message += f"in launch {number} ({launch.kernel}) {difference}"
                return Report("unordered", "", message, atomics[0].line)
    return Report()


def compare_launches(
    program: Program, expected: list[Result], options: Options, report: Report
) -> None:
    report.figures["instructions"] = report.figures["m0_writes"] = 0
    for number, (launch, result) in enumerate(zip(program.launches, expected), 1):
        try:
            actual = run_watched(program, launch, with_room(options, result), report.figures)
            if difference := compare(result, actual):
                raise ProgramError(launch.line, difference)
        except ProgramError as error:
            where = f"in launch {number} ({launch.kernel})"
            raise ProgramError(error.line, f"{where}, {error}") from None
        report.figures["instructions"] += actual.instructions


def run_watched(
    program: Program, launch: Launch, options: Options, figures: dict[str, int]
) -> Result:
    facts = facts_after(program.history)

    def count_m0(wave: Wave, step: Step) -> None:
        figures["m0_writes"] += step.instruction.operands[:1] == [M0]

    def check_claims(frame: Frame, instruction: Instruction) -> None:
        check_uniformity(frame, instruction)
        if "scalar" in instruction.marks:
            check_scalar_load(frame, instruction)
        if "structurizer" in facts and instruction.op == "br":
            check_plan(frame, instruction)

    if program.machine:
        return run_launch(program, launch, options, count_m0 if program.assembly else None)
    return interpret(program, launch, options, check_claims if "divergence" in facts else None)


def compare(expected: Result, actual: Result) -> str:
    """The first difference, or "". Texts are compared, so that NaN is NaN and -0 is not 0."""
    rows = [(name, data, actual.buffers[name]) for name, data in expected.buffers.items()]
    messages = enumerate(zip(expected.messages, actual.messages))
    rows += [(f"wave {wave}'s messages", *both) for wave, both in messages]
    for name, right, found in rows:
        if repr(right) != repr(found):
            pairs = enumerate(zip_longest(right, found, fillvalue="missing"))
            wrong = [(k, printable(a), printable(b)) for k, (a, b) in pairs if repr(a) != repr(b)]
            index, should_be, value = wrong[0]
            count = f"{len(wrong)} of {len(right)} differ"
            return f"{name}[{index}] is {value}, not {should_be} ({count})"
    return ""


def count_spill_stores(program: Program) -> int:
    ops = Counter(each.op for kernel in program.machine.values() for each in kernel.instructions())
    return ops["v_writelane_b32"] + ops["buffer_store_dword"]


def take_figures(program: Program, name: str, stores_before: int, figures: dict[str, int]) -> None:
    if name == "divergence":
        values = [i for kernel in program.kernels for i in kernel.definitions().values()]
        figures["uniform_values"] = sum("divergent" not in each.marks for each in values)
    if name == "regalloc":
        figures["spills"] = count_spill_stores(program) - stores_before
    for kernel in program.kernels if name == "emitter" else ():
        used = resources(loadable(program, kernel.name).descriptor, kernel.group_size)
        figures["vgprs"] += used["vgprs"]
        figures["sgprs"] += used["sgprs"]

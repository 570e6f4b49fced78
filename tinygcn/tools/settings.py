"""The options that decide how a program is compiled, and the list of passes that they ask for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from tinygcn.errors import UsageError, unknown
from tinygcn.gcn.target import MAX_SGPRS, MAX_VGPRS
from tinygcn.ir.program import Program
from tinygcn.pipeline import MINIMAL, PIPELINE, Pass
from tinygcn.tools.catalog import STOCK
from tinygcn.tools.ordering import check_order
from tinygcn.tools.stages import read


@dataclass
class Settings:
    """Each field is a command-line option, and a keyword of the Python calls."""

    target: str | None = None  # gfx803, unless a printed stage names another
    optimize: bool = True
    passes: Sequence[str | Pass] | None = None  # in place of the pipeline
    skip: Sequence[str] = ()
    stop_after: str | None = None
    replace: Sequence[Pass] = ()  # each stands in for the pass that has its name
    max_vgprs: int = MAX_VGPRS
    max_sgprs: int = MAX_SGPRS


def prepare(text: str, settings: Settings) -> tuple[Program, list[Pass]]:
    """Read a program, and choose the passes that it is to go through."""
    if settings.max_vgprs < 8 or settings.max_sgprs < 24:
        raise UsageError("a kernel needs at least 8 VGPRs and 24 SGPRs")
    program = read(text, settings.target)
    program.max_vgprs = min(settings.max_vgprs, MAX_VGPRS)
    program.max_sgprs = min(settings.max_sgprs, MAX_SGPRS)
    for kernel in program.machine.values():
        kernel.max_vgprs, kernel.max_sgprs = program.max_vgprs, program.max_sgprs
    passes = choose_passes(program.history, settings)
    check_order(program.history, [each.__name__ for each in passes])
    return program, passes


def choose_passes(history: list[str], settings: Settings) -> list[Pass]:
    known = STOCK | {each.__name__: each for each in settings.replace}
    if settings.passes is None:
        names = [each.__name__ for each in (PIPELINE if settings.optimize else MINIMAL)]
        names = still_to_run(history, names)
    else:
        known |= {each.__name__: each for each in settings.passes if callable(each)}
        names = [each.__name__ if callable(each) else each for each in settings.passes]
    for name in names:
        if name not in known:
            raise UsageError(unknown("pass", name, known))
    for each in settings.replace:
        find_runs(each.__name__, names)  # one that would never run is surely a mistake
    end = find_runs(settings.stop_after, names)[0] + 1 if settings.stop_after else len(names)
    present = [each for each in settings.skip if each in names or each not in STOCK]
    skipped = [position for each in present for position in find_runs(each, names)]
    return [known[name] for position, name in enumerate(names[:end]) if position not in skipped]


def find_runs(wanted: str, names: list[str]) -> list[int]:
    """Where in the list are all runs of `NAME`, or the one run `NAME:N`?"""
    name, _, run = wanted.partition(":")
    if name not in names:
        absent = f"{name} is not among the passes that run here"
        raise UsageError(absent if name in STOCK else unknown("pass", name, STOCK))
    positions = [position for position, each in enumerate(names) if each == name]
    if run and run not in map(str, range(1, len(positions) + 1)):
        raise UsageError(f"there is no {wanted}: {name} runs {len(positions)} time(s)")
    return [positions[int(run) - 1]] if run else positions


def still_to_run(history: list[str], names: list[str]) -> list[str]:
    """For a printed stage: the rest of the list, or else its shortest end that finishes the job."""
    if history == names[: len(history)]:
        return names[len(history) :]
    for start in reversed(range(len(names) + 1)):
        with suppress(UsageError):
            check_order(history, names[start:])
            if "emitter" in history + names[start:]:
                return names[start:]
    return names

"""What the commands share: files, the form of errors, the settings, and watching the passes."""

import os
import re
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tinygcn.errors import ProgramError, UsageError, describe_exception
from tinygcn.ir.program import Program
from tinygcn.pipeline import Pass
from tinygcn.tools.driver import drive
from tinygcn.tools.settings import Settings, find_runs, prepare
from tinygcn.tools.stages import MAX_CHARACTERS, verify


class FileError(Exception):
    """A finished message that names a file."""


def located(path: str, text: str, line: int, message: str) -> str:
    """`FILE:LINE: message`, and the line itself."""
    if not line:
        return f"{path}: {message}"
    shown = "".join(text.split("\n")[line - 1 : line]).strip()
    shown = "".join(each if each.isprintable() else " " for each in shown[:200])
    return f"{path}:{line}: {message}" + (f"\n{line:>5} | {shown}" if shown else "")


@contextmanager
def opened(path: str) -> Iterator[str]:
    """A file's text. Any fault found inside the `with` is reported as that file's."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise FileError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None
    try:
        yield text
    except ProgramError as error:
        raise FileError(located(path, text, error.line, str(error))) from None


def write_output(path: str, text: str, source: str) -> None:
    """Called only once all the work has succeeded, so that a failure leaves the file alone."""
    if os.path.exists(path) and os.path.samefile(path, source):
        raise UsageError(f"-o {path} would overwrite the input")
    try:
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from None


def settings_from(arguments: Namespace) -> Settings:
    settings = Settings(arguments.target, arguments.O != "0", stop_after=arguments.stop_after)
    settings.passes = None if arguments.passes is None else names_in([arguments.passes])
    settings.skip = names_in(arguments.skip)
    if arguments.command != "passes":
        settings.max_vgprs, settings.max_sgprs = arguments.max_vgprs, arguments.max_sgprs
        settings.replace = [load_pass(each) for each in arguments.replace]
    return settings


def names_in(options: list[str]) -> list[str]:
    return ",".join(options).replace(",", " ").split()


def load_pass(option: str) -> Pass:
    from runpy import run_path

    name, _, path = option.partition("=")
    if not os.path.isfile(path):
        raise UsageError(f"--replace takes NAME=FILE.py, but there is no file '{path}'")
    sys.path.append(os.path.dirname(os.path.abspath(path)))  # as for a script
    try:
        function: Pass | None = run_path(path).get(name)
    except Exception as error:
        raise FileError(f"{path}: {describe_exception(error)}") from None
    if not callable(function):
        raise FileError(f"{path}: it defines no function '{name}'")
    function.__name__ = name
    return function


def compile_text(text: str, settings: Settings, arguments: Namespace) -> Program:
    """Run the passes, printing and timing between them as the options ask."""
    program, passes = prepare(text, settings)
    names, wanted = [each.__name__ for each in passes], names_in(arguments.print_after)
    runs = [range(len(names)) if each == "all" else find_runs(each, names) for each in wanted]
    before, times = str(program) if wanted else "", {}
    for position, (label, seconds) in enumerate(guarded(program, passes, settings)):
        times[label] = seconds
        arguments.progress(f"compiling, after {label}")
        after = str(program) if wanted else ""
        if any(position in each for each in runs):
            shown = changes(before, after) if arguments.diff else after
            print(f"# after {label}\n{shown}", file=sys.stderr)
        before = after
    if arguments.time_passes:
        total = sum(times.values())
        for label, seconds in [*times.items(), ("total", total)]:
            share = seconds / total if total else 0
            print(f"{seconds * 1000:9.2f} ms {share:6.1%}  {label}", file=sys.stderr)
    return program


def guarded(
    program: Program, passes: list[Pass], settings: Settings
) -> Iterator[tuple[str, float]]:
    """Run the passes. A user's own pass is verified, and its exceptions are shown as theirs."""
    done = len(program.history)
    try:
        for label, seconds in drive(program, passes):
            if settings.replace:
                try:
                    verify(program)
                except ProgramError as error:
                    raise ProgramError(error.line, f"after {label}, {error}") from None
            yield label, seconds
    except ProgramError:
        raise
    except Exception as error:
        name = passes[min(len(program.history) - done, len(passes) - 1)].__name__
        details = describe_exception(error) if settings.replace else f"{error!r}; try `check`"
        raise ProgramError(0, f"the pass {name} failed with {details}") from None


def changes(before: str, after: str) -> str:
    from difflib import unified_diff

    old, new = (re.sub(r"\Astage .*\n\n", "", text).splitlines() for text in (before, after))
    return "\n".join(list(unified_diff(old, new, n=1, lineterm=""))[2:]) or "(no change)"


@contextmanager
def show_progress() -> Iterator[Callable[[str], None]]:
    """On a terminal, say each second what a long command is doing."""
    status = {"now": "working"}
    if not sys.stderr.isatty():
        yield lambda now: None
        return
    from threading import Event, Thread

    finished, start = Event(), time.monotonic()

    def tick() -> None:
        while not finished.wait(1):  # the cursor returns, so later output covers this line
            sys.stderr.write(f"\033[K{status['now']} ({time.monotonic() - start:.0f} s)\r")

    Thread(target=tick, daemon=True).start()
    try:
        yield lambda now: status.update(now=now)
    finally:
        finished.set()
        print("\033[K", end="", file=sys.stderr, flush=True)

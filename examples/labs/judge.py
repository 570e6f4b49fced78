"""Runs a submission on its trials, in a process of its own, since it may do anything."""

import multiprocessing
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from typing import Any

from examples.labs.own_work import Watch
from examples.labs.trials import Trial
from tinygcn.errors import ProgramError
from tinygcn.passes.contracts import ANALYSES
from tinygcn.pipeline import Pass
from tinygcn.sim.launches import Options
from tinygcn.tools.checker import Report, check_passes
from tinygcn.tools.commands.files import FileError, located
from tinygcn.tools.commands.options import load_pass
from tinygcn.tools.guard import describe_exception

SECONDS_A_KERNEL = 10.0
SECONDS_IN_ALL = 50.0


@dataclass
class Outcome:
    # "right"; "over" a goal; "wrong"; "unfinished", if it hung or exited. Or, whatever the kernel:
    # "unloadable", or "borrowed" if it uses stock code.
    verdict: str
    reason: str = ""
    figures: dict[str, float] = field(default_factory=dict)  # those that have a goal
    limits: dict[str, float] = field(default_factory=dict)


def judge(trial: Trial, run_pass: Pass) -> Outcome:
    """Is the pass right on this kernel, and does it meet the goals?"""
    try:
        report = check(trial, run_pass)
    except ProgramError as error:  # a later pass has refused what this one left
        return Outcome("wrong", located(trial.path, trial.text, error.line, error.message))
    if report.verdict != "right":
        message = f"{report.culprit} went wrong: {report.message}"
        return Outcome("wrong", located(trial.path, trial.text, report.line, message))

    limits = trial.limits()
    figures = {name: report.figures[name] for name in limits}
    for name, limit in limits.items():
        if figures[name] > limit:
            excess = f"{name} is {figures[name]:g}, and the goal is at most {limit:g}"
            return Outcome("over", f"{trial.path}: right, but {excess}", figures, limits)
    return Outcome("right", "", figures, limits)


def check(trial: Trial, run_pass: Pass) -> Report:
    """Running every stage is slow. It is needed to test an analysis's marks, or name a culprit."""
    settings = replace(trial.settings(), replace=[run_pass])
    if run_pass.__name__ not in ANALYSES:
        report = check_passes(trial.text, settings, Options(), each_stage=False)
        if report.verdict == "right":
            return report
    return check_passes(trial.text, settings, Options())


def judge_apart(lab: str, path: str, trials: list[Trial]) -> Iterator[Outcome]:
    """An outcome for each trial, up to the first that is worse than "over"."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=in_child, args=(lab, path, trials, sender))
    child.start()
    sender.close()  # so that the child's end is seen as the end of the pipe

    deadline = time.monotonic() + SECONDS_IN_ALL
    try:
        for trial in trials:
            outcome = receive(receiver, trial, deadline)
            yield outcome
            if outcome.verdict not in ("right", "over"):
                return
    finally:
        child.kill()
        child.join()


def receive(receiver: Connection, trial: Trial, deadline: float) -> Outcome:
    seconds_left = deadline - time.monotonic()
    if receiver.poll(min(SECONDS_A_KERNEL, seconds_left)):
        try:
            outcome: Outcome = receiver.recv()
        except EOFError:
            return Outcome("unfinished", f"{trial.path}: the submission ended the process")
        return outcome

    if seconds_left < SECONDS_A_KERNEL:
        slow = f"the time for all kernels, {SECONDS_IN_ALL:g} seconds, ran out here"
    else:
        slow = f"still running after {SECONDS_A_KERNEL:g} seconds: is a loop of yours endless?"
    return Outcome("unfinished", f"{trial.path}: {slow}")


def in_child(lab: str, path: str, trials: list[Trial], sender: Connection) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard_stream in (0, 1, 2):
        os.dup2(nowhere, standard_stream)
    sys.breakpointhook = lambda *arguments, **keywords: None

    watch = Watch(lab)
    for trial in trials:
        try:
            outcome = judge(trial, load_watched(lab, path, watch))
        except FileError as error:
            outcome = Outcome("unloadable", str(error))
        except SystemExit:
            outcome = Outcome("unfinished", f"{trial.path}: the submission calls exit")
        except BaseException as error:
            outcome = Outcome("wrong", f"{trial.path}: {describe_exception(error)}")

        if watch.offence:
            outcome = Outcome("borrowed", f"{path} {watch.offence}; the work must be its own")
        sender.send(outcome)


def load_watched(lab: str, path: str, watch: Watch) -> Pass:
    """Afresh for each kernel, as the command that shows a failure will load it."""
    with watch.watching():
        function = load_pass(f"{lab}={path}")
    watch.look_at(getattr(function, "__globals__", {}))

    def watched(kernel: Any) -> None:
        with watch.watching():
            function(kernel)

    watched.__name__ = lab
    return watched

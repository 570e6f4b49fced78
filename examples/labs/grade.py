"""Grades a lab: python -m examples.labs.grade LAB FILE.py [--json] [--seed N]

The exit status is 0 for PASS, 1 for FAIL and 2 for a wrong command line.
"""

import json
import shlex
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from examples.labs.judge import Outcome, judge_apart
from examples.labs.trials import GRADED, WARM_UPS, Trial, common_trials, own_trials, seeded_trials
from tinygcn.errors import unknown


@dataclass
class Grade:
    lab: str
    file: str
    seed: int | None
    passed: bool = True
    reason: str = ""
    kernel: str | None = None  # the smallest that fails
    about: str | None = None  # what that kernel is for
    command: str | None = None  # shows the failure
    kernels: list[dict[str, Any]] = field(default_factory=list)  # each one that was tried


def main(argv: list[str] | None = None) -> int:
    parser = make_parser()
    arguments = parser.parse_args(argv)
    check_arguments(parser, arguments)

    trials = own_trials(arguments.lab) + common_trials(arguments.lab)
    if arguments.seed is not None:
        unseen = seeded_trials(arguments.lab, arguments.seed)
        try:
            write_files(unseen)
        except OSError as error:
            parser.error(f"cannot write the seed's kernels: {error}")
        trials += unseen

    result = grade(arguments.lab, arguments.file, arguments.seed, trials)
    if arguments.json:
        print(json.dumps(asdict(result)))
    else:
        print_grade(result)
    return 0 if result.passed else 1


def make_parser() -> ArgumentParser:
    parser = ArgumentParser("python -m examples.labs.grade", description="Grade a lab.")
    parser.add_argument("lab", metavar="LAB", help=", ".join(GRADED))
    parser.add_argument("file", metavar="FILE.py", help="defines the function LAB")
    parser.add_argument("--json", action="store_true", help="print the grade as JSON")
    parser.add_argument("--seed", type=int, metavar="N", help="add kernels made from this seed")
    return parser


def check_arguments(parser: ArgumentParser, arguments: Namespace) -> None:
    lab = arguments.lab
    if lab in WARM_UPS:
        parser.error(f"{lab} is a warm-up, with no grade; examples/labs/{lab}.md has its check")
    if lab not in GRADED:
        parser.error(f"{unknown('lab', lab, GRADED)} (the labs: {', '.join(GRADED)})")
    if not Path(arguments.file).is_file():
        parser.error(f"there is no file '{arguments.file}'")


def write_files(trials: list[Trial]) -> None:
    """For the command that shows a failure. The grade itself does not read them."""
    for trial in trials:
        path = Path(trial.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(trial.text, encoding="utf-8")


def grade(lab: str, path: str, seed: int | None, trials: list[Trial]) -> Grade:
    result = Grade(lab, path, seed)
    smallest_first = sorted(trials, key=lambda trial: trial.size)

    for outcome, trial in zip(judge_apart(lab, path, smallest_first), smallest_first):
        result.kernels.append({"file": trial.path, **asdict(outcome)})

        # A wrong result ends the run, and matters more than a goal that was missed before it.
        is_first_miss = outcome.verdict == "over" and result.passed
        if is_first_miss or outcome.verdict not in ("right", "over"):
            note_failure(result, trial, outcome)

    if result.passed:
        result.reason = f"right on all {len(trials)} kernels, and within every goal"
    return result


def note_failure(result: Grade, trial: Trial, outcome: Outcome) -> None:
    result.passed = False
    result.reason = outcome.reason
    result.kernel = result.about = result.command = None
    if outcome.verdict in ("unloadable", "borrowed"):  # no kernel is to blame
        return

    replacement = f"{result.lab}={result.file}"
    words = ["python", "-m", "tinygcn", "check", trial.path, *trial.options]
    result.kernel = trial.path
    result.about = trial.about
    result.command = shlex.join([*words, "--replace", replacement])


def print_grade(result: Grade) -> None:
    with_goals = [entry for entry in result.kernels if entry["limits"]]
    if with_goals:
        print(f"{'kernel':<24}{'figure':<14}{'yours':>9}{'goal':>9}")
        for entry in with_goals:
            print_goals(entry)
        print()

    print(f"{'PASS' if result.passed else 'FAIL'}: {result.reason}")
    if result.command:
        print()
        print(
            textwrap.fill(f"The smallest kernel that fails is {result.kernel}. {result.about}", 100)
        )
        print(f"To see it:\n  {result.command}")


def print_goals(entry: dict[str, Any]) -> None:
    name = Path(entry["file"]).stem
    for figure, limit in entry["limits"].items():
        yours = entry["figures"][figure]
        remark = "  over" if yours > limit else ""
        print(f"{name:<24}{figure:<14}{yours:>9g}{limit:>9g}{remark}")


if __name__ == "__main__":
    sys.exit(main())

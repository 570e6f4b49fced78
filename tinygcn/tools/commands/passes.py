"""`tinygcn passes`."""

from argparse import Namespace

from tinygcn.tools.catalog import CORE, OFF_BY_DEFAULT, describe, is_needed, label_runs
from tinygcn.tools.commands.common import settings_from
from tinygcn.tools.settings import choose_passes


def main(arguments: Namespace) -> int:
    names = [each.__name__ for each in choose_passes([], settings_from(arguments))]
    for label in label_runs(names):
        print(line(label))
    print("\nOff by default:")
    for each in OFF_BY_DEFAULT:
        print(line(each.__name__))
    print("\n> is one of the six core passes; * is needed for correctness, and runs at -O0.")
    return 0


def line(label: str) -> str:
    name = label.partition(":")[0]
    lesson, counterpart = describe(name)
    flags = (">" if name in CORE else " ") + ("*" if is_needed(name) else " ")
    return f"{flags} {label:<20} {lesson} [{counterpart}]"

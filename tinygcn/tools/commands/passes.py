"""`tinygcn passes`."""

from argparse import Namespace

from tinygcn.tools.catalog import CORE, OFF_BY_DEFAULT, describe, is_needed, label_runs, names_of
from tinygcn.tools.commands.options import settings_from
from tinygcn.tools.settings import choose_passes


def main(arguments: Namespace) -> int:
    passes = choose_passes([], settings_from(arguments))
    for label in label_runs(names_of(passes)):
        print(line(label))

    print("\nOff by default:")
    for name in names_of(OFF_BY_DEFAULT):
        print(line(name))

    print("\n> is one of the six core passes; * is needed for correctness, and runs at -O0.")
    return 0


def line(label: str) -> str:
    name = label.partition(":")[0]
    lesson, counterpart = describe(name)
    core = ">" if name in CORE else " "
    needed = "*" if is_needed(name) else " "
    return f"{core}{needed} {label:<20} {lesson} [{counterpart}]"

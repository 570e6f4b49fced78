"""The command line: its options, and how it fails. Each command is a module in `commands/`."""

import os
import sys
from argparse import ArgumentParser
from importlib import import_module

from tinygcn.commands.common import FileError, show_progress
from tinygcn.errors import UsageError
from tinygcn.gcn.target import MAX_SGPRS, MAX_VGPRS, TARGETS

COMMANDS = {
    "compile": "print a file's amdhsa assembly",
    "run": "interpret each launch, then run it, compiled, in the simulator",
    "check": "run the launches after every pass, and name the first pass that goes wrong",
    "explain": "write a page that shows each pass and each step of a wave",
    "passes": "list the passes",
}


def main(argv: list[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    try:
        with show_progress() as arguments.progress:
            status: int = import_module(f"tinygcn.commands.{arguments.command}").main(arguments)
        sys.stdout.flush()
        return status
    except UsageError as error:
        print(f"tinygcn {arguments.command}: error: {error}", file=sys.stderr)
        return 2
    except FileError as error:
        print(error, file=sys.stderr)
        return 1
    except BrokenPipeError:  # as in `tinygcn run ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130


def make_parser() -> ArgumentParser:
    parser = ArgumentParser("tinygcn", description="A small compiler for AMD's GCN GPUs.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        add = commands.add_parser(name, help=summary, description=summary).add_argument
        if name != "passes":
            add(
                "files" if name == "check" else "file",
                nargs="+" if name == "check" else None,
                metavar="FILE",
            )
            add("--max-vgprs", type=int, default=MAX_VGPRS, metavar="N", help="8 or more")
            add(
                "--max-sgprs",
                type=int,
                default=MAX_SGPRS,
                metavar="N",
                help="24 or more, vcc included",
            )
            add(
                "--replace",
                action="append",
                default=[],
                metavar="NAME=FILE.py",
                help="use your own pass",
            )
        add("--target", choices=TARGETS, help="default: gfx803")
        add(
            "-O",
            choices=("0", "2"),
            default="2",
            help="-O0: only the passes that correctness needs",
        )
        add("--passes", metavar="A,B,C", help="run these in place of the pipeline")
        add("--skip", action="append", default=[], metavar="NAME", help="leave a pass out")
        add("--stop-after", metavar="NAME", help="stop there; NAME:2 is a pass's second run")
        if name in ("compile", "run"):
            add(
                "--print-after",
                action="append",
                default=[],
                metavar="NAME|all",
                help="to standard error",
            )
            add("--diff", action="store_true", help="with --print-after: only what changed")
            add("--time-passes", action="store_true", help="show where the time goes")
        if name in ("compile", "explain"):
            add("-o", dest="output", metavar="OUT", help="the file to write")
        if name in ("run", "check", "explain"):
            add("--max-steps", type=int, metavar="N", help="instructions that a group may run")
        if name in ("run", "check"):
            add("--json", action="store_true", help="print the outcome as JSON")
        if name == "compile":
            add("--emit", choices=("asm", "llvm"), default="asm", help="default: asm")
        if name == "run":
            add("--interpret", action="store_true", help="use the IR interpreter alone")
            add("--no-check", action="store_true", help="do not interpret first")
            add("--asm", metavar="OTHER.s", help="run the launches on this assembly")
            add("--trace", action="store_true", help="print each instruction that one wave issues")
            add("--wave", type=int, default=0, metavar="N", help="the wave to trace, from 0")
            add("--launch", type=int, metavar="N", help="run only this launch, from 1")
    return parser

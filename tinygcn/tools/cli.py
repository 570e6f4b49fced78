"""The command line: its options, and how it fails. Each command is a module in `commands/`."""

import os
import sys
from argparse import ArgumentParser
from functools import partial
from importlib import import_module

from tinygcn.errors import UsageError
from tinygcn.gcn.target import MAX_SGPRS, MAX_VGPRS, TARGETS
from tinygcn.tools.commands.common import FileError, show_progress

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
        if getattr(arguments, "max_steps", None) is not None and arguments.max_steps < 1:
            raise UsageError("--max-steps must be 1 or more")
        with show_progress() as arguments.progress:
            status: int = import_module(f"tinygcn.tools.commands.{arguments.command}").main(
                arguments
            )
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
        number, repeated = partial(add, type=int, metavar="N"), partial(add, action="append")
        flag = partial(add, action="store_true")
        if name == "check":
            add("files", nargs="+", metavar="FILE")
        elif name != "passes":
            add("file", metavar="FILE")
        add("--target", choices=TARGETS, help="default: gfx803")
        add("-O", choices=("0", "2"), default="2", help="-O0: only what correctness needs")
        add("--passes", metavar="A,B,C", help="run these in place of the pipeline")
        repeated("--skip", default=[], metavar="NAME", help="leave a pass out")
        add("--stop-after", metavar="NAME", help="stop there; NAME:2 is a pass's second run")
        if name != "passes":
            number("--max-vgprs", default=MAX_VGPRS, help="8 or more")
            number("--max-sgprs", default=MAX_SGPRS, help="24 or more, vcc included")
            repeated("--replace", default=[], metavar="NAME=FILE.py", help="use your own pass")
        if name in ("compile", "run"):
            repeated("--print-after", default=[], metavar="NAME|all", help="to standard error")
            flag("--diff", help="with --print-after: only what changed")
            flag("--time-passes", help="show where the time goes")
        if name in ("compile", "explain"):
            add("-o", dest="output", metavar="OUT", help="the file to write")
        if name in ("run", "check", "explain"):
            number("--max-steps", help="instructions that one group may run")
        if name in ("run", "check"):
            flag("--json", help="print the outcome as JSON")
        if name == "compile":
            add("--emit", choices=("asm", "llvm"), default="asm", help="default: asm")
        if name == "run":
            flag("--interpret", help="use the IR interpreter alone")
            flag("--no-check", help="do not interpret first")
            add("--asm", metavar="OTHER.s", help="run the launches on this assembly")
            flag("--trace", help="print each instruction that one wave issues")
            number("--wave", default=0, help="the wave to trace, from 0")
            number("--launch", help="run only this launch, from 1")
    return parser

"""`tinygcn compile`."""

from argparse import Namespace

from tinygcn.tools.catalog import FRONT
from tinygcn.tools.commands.common import compile_text, opened, settings_from, write_output
from tinygcn.tools.stages import read


def main(arguments: Namespace) -> int:
    settings = settings_from(arguments)
    with opened(arguments.file) as text:
        if arguments.emit == "llvm" and settings.passes is None and not settings.stop_after:
            done = read(text, settings.target).history  # LLVM gets it before we optimize it
            settings.passes = [each for each in FRONT if each.__name__ not in done]
        program = compile_text(text, settings, arguments)
        if arguments.emit == "llvm":
            from tinygcn.tools.llvm_ir import llvm_ir

            output = llvm_ir(program)
        elif program.assembly and not settings.stop_after:
            output = program.assembly
        else:
            output = str(program)  # a stage, which every command can read
    arguments.progress("")
    if arguments.output:
        write_output(arguments.output, output, arguments.file)
    else:
        print(output, end="")
    return 0

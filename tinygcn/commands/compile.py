"""`tinygcn compile`."""

from argparse import Namespace

from tinygcn.commands.common import compile_text, opened, settings_from, write_output
from tinygcn.pipeline import FRONT


def main(arguments: Namespace) -> int:
    settings = settings_from(arguments)
    if arguments.emit == "llvm" and settings.passes is None and not settings.stop_after:
        settings.stop_after = FRONT[-1].__name__  # LLVM gets the program before we optimize it
    with opened(arguments.file) as text:
        program = compile_text(text, settings, arguments)
    if arguments.emit == "llvm":
        from tinygcn.llvm_ir import llvm_ir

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

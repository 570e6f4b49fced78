"""Questions about the call graph: who calls whom, and which LDS arrays they use."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from tinygcn import graph
from tinygcn.errors import ProgramError
from tinygcn.ir.data import Function, Instruction, LdsArray
from tinygcn.ir.program import Program


def calls(function: Function) -> list[Instruction]:
    return [instruction for instruction in function.instructions() if instruction.op == "call"]


def reached_from(functions: list[Function], program: Program) -> list[Function]:
    return graph.reachable(functions, lambda f: [program.functions[c.callee] for c in calls(f)])


def callees_first(program: Program) -> list[Function]:
    """The functions, each after all that it calls. There is no such order under recursion."""
    lines = {name: {c.callee: c.line for c in calls(f)} for name, f in program.functions.items()}
    try:
        return [program.functions[name] for name in TopologicalSorter(lines).static_order()]
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"recursion is not allowed: {' calls '.join(cycle)}"
        raise ProgramError(lines[cycle[0]][cycle[1]], message) from None


def arrays_used(functions: Iterable[Function]) -> list[LdsArray]:
    operands = [each for f in functions for i in f.instructions() for each in i.operands]
    return list(dict.fromkeys(each for each in operands if isinstance(each, LdsArray)))


def lds_layout(kernel: Function, program: Program) -> dict[LdsArray, range]:
    """The bytes that each array takes, read from the mark that lower_lds left."""
    words = kernel.marks.get("lds", "").split()
    starts = {program.arrays[name]: int(start) for name, start in zip(words[::2], words[1::2])}
    return {array: range(start, start + 4 * array.size) for array, start in starts.items()}

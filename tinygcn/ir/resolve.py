"""Ties each name in a parsed program to what it names, and checks the program's shape."""

from tinygcn import graph
from tinygcn.errors import ProgramError, unknown
from tinygcn.ir.calls import callees_first
from tinygcn.ir.data import Block, Function, Value, Variable
from tinygcn.ir.opcodes import IDS
from tinygcn.ir.program import Launch, Program
from tinygcn.ir.types import check_types, infer_types


def resolve(program: Program) -> None:
    if not program.kernels:
        raise ProgramError(1, "the file defines no kernel")
    for function in program.functions.values():
        resolve_labels(function)
        check_blocks(function)
        resolve_variables(function, program)
        infer_types(function, program)
        check_types(function, program)
        if function.name.endswith(".kd") and function.name[:-3] in program.functions:
            raise ProgramError(function.line, f"'{function.name}' would name a kernel's descriptor")
    callees_first(program)  # refuses recursion
    for launch in program.launches:
        resolve_launch(launch, program)


def resolve_labels(function: Function) -> None:
    blocks: dict[str, Block] = {}
    for block in function.blocks:
        if blocks.setdefault(block.name, block) is not block:
            raise ProgramError(block.line, f"the label '{block.name}' is defined twice")
    function.names = dict.fromkeys(blocks, 0)
    if "" in blocks:
        blocks[""].name = function.fresh("entry")
        blocks[blocks[""].name] = blocks[""]
    for instruction in function.instructions():
        for label in instruction.labels:
            if label.name not in blocks:
                raise ProgramError(instruction.line, unknown("label", label.name, blocks))
        instruction.labels = [blocks[label.name] for label in instruction.labels]


def check_blocks(function: Function) -> None:
    """Phis come first and list each predecessor; one `br` or `ret` comes last."""
    for block in function.blocks:
        if not block.instructions or block.terminator.op not in ("br", "ret"):
            line = block.terminator.line if block.instructions else block.line
            raise ProgramError(line, f"the block '{block.name}' must end in 'br' or 'ret'")
        for before, after in zip(block.instructions, block.instructions[1:]):
            if before.op in ("br", "ret"):
                raise ProgramError(after.line, f"expected a label: '{before.op}' ends its block")
            if after.op == "phi" and before.op != "phi":
                raise ProgramError(after.line, "a block's phis must come first")
        for instruction in block.instructions:
            if instruction.op == "alloca" and block is not function.blocks[0]:
                raise ProgramError(instruction.line, "'alloca' belongs in the first block")
        if function.blocks[0] in block.successors:
            raise ProgramError(block.terminator.line, "the first block cannot be a branch target")
    for block, sources in graph.predecessors(function.graph()).items():
        for phi in block.phis:
            names = sorted({source.name for source in sources})
            if not names or sorted(label.name for label in phi.labels) != names:
                listed = ", ".join(names) or "this block has none"
                raise ProgramError(phi.line, f"a phi must list each predecessor once: {listed}")


def resolve_variables(function: Function, program: Program) -> None:
    variables: dict[str, Variable] = {}
    for parameter in function.parameters:
        if variables.setdefault(parameter.name, parameter) is not parameter:
            raise ProgramError(function.line, f"the parameter '{parameter}' is defined twice")
        if parameter.name in program.arrays:
            raise ProgramError(function.line, f"'{parameter}' is the name of an LDS array")
        if parameter.type == "bool" and function.group_size:
            raise ProgramError(function.line, f"'{parameter}': a kernel cannot take a bool")
    for instruction in function.instructions():
        if written := instruction.result:
            if written.name in program.arrays:
                raise ProgramError(instruction.line, f"'{written}' is the name of an LDS array")
            instruction.result = variables.setdefault(written.name, written)
            if written.type and written.type != (instruction.result.type or written.type):
                raise ProgramError(instruction.line, f"'{written}' is {instruction.result.type}")
            instruction.result.type = instruction.result.type or written.type
    known: dict[str, Value] = {**program.arrays, **variables}
    function.names |= dict.fromkeys(known, 0)
    for instruction in function.instructions():
        for position, operand in enumerate(instruction.operands):
            if isinstance(operand, Variable):
                if operand.name not in known:
                    raise ProgramError(
                        instruction.line, unknown("variable", operand.name, [*known, *IDS])
                    )
                instruction.operands[position] = known[operand.name]


def resolve_launch(launch: Launch, program: Program) -> None:
    kernel = program.functions.get(launch.kernel)
    if kernel is None or not kernel.group_size:
        names = [each.name for each in program.kernels]
        raise ProgramError(launch.line, unknown("kernel", launch.kernel, names))
    types = {parameter.name: parameter.type for parameter in kernel.parameters}
    given = {}
    for argument in launch.arguments:
        name, line = argument.name, argument.line
        if name not in types:
            raise ProgramError(line, unknown("parameter", name, types))
        if name in given:
            raise ProgramError(line, f"the launch names '{name}' twice")
        given[name], argument.type = argument, types[name]
        if argument.type.endswith("*") == (argument.kind == "scalar"):
            needs = "a buffer, such as 'zeros 64'" if argument.kind == "scalar" else "one number"
            raise ProgramError(line, f"'{name}' is {argument.type}, so it needs {needs}")
        exact = [n for n in argument.numbers if argument.kind != "random" or abs(n) >= 2**32]
        if "i32" in argument.type and any(isinstance(each, float) for each in exact):
            raise ProgramError(line, f"'{name}' is {argument.type}, so it needs whole numbers")
    if missing := [name for name in types if name not in given]:
        raise ProgramError(launch.line, f"the launch gives no value for '{missing[0]}'")
    launch.arguments = [given[name] for name in types]

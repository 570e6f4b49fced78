"""Translates a kernel, and then each helper that turns up, into the lines of one file."""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePath
from types import FunctionType

from tinygcn.frontend.arithmetic import constant
from tinygcn.frontend.ranges import find_counters
from tinygcn.frontend.scope import Function, Module, Scope
from tinygcn.frontend.source import BOOL, INT, NOTHING
from tinygcn.frontend.statements import translate_body
from tinygcn.frontend.writer import IR_TYPES, Line, Value, body_text, comment


@dataclass
class Translation:
    kernel: Function
    parameters: dict[str, str]  # the IR's name for each of the kernel's
    lines: list[Line]


def translate(python: FunctionType, group_size: int) -> Translation:
    module = Module()
    kernel = module.include(python)
    blank = Line("", kernel.source.place)
    if kernel.signature.result != NOTHING:
        raise kernel.source.place.error("a kernel returns nothing: store the result in a list")

    scope = Scope(module, kernel)
    parameters = declare_parameters(scope)
    lines = translate_function(scope, parameters, "kernel", f" group {group_size}")
    if module.lds:
        lines = [*module.lds.values(), blank, *lines]

    for helper in module.functions:  # the list grows as calls are found
        if helper is not kernel:
            lines += [blank, *translate_helper(Scope(module, helper))]
    refuse_recursion(module)

    ir_names = [parameter.name for parameter in parameters]
    return Translation(kernel, dict(zip(kernel.signature.parameters, ir_names)), lines)


def translate_helper(scope: Scope) -> list[Line]:
    result = scope.function.signature.result
    suffix = "" if result == NOTHING else f" -> {IR_TYPES[result]}"
    return translate_function(scope, declare_parameters(scope), "func", suffix)


def declare_parameters(scope: Scope) -> list[Value]:
    parameters = []
    for name, type in scope.function.signature.parameters.items():
        variable = scope.variable(name, type)
        if type == BOOL and scope.is_kernel:  # a launch has only numbers to give
            number = scope.writer.variable(INT, f"{name}.int")
            scope.writer.emit("ne", number, constant(0), result=variable)
            parameters.append(number)
        else:
            parameters.append(variable)
    return parameters


def translate_function(
    scope: Scope, parameters: list[Value], keyword: str, suffix: str
) -> list[Line]:
    function, writer = scope.function, scope.writer
    tree, place = function.source.tree, function.source.place

    scope.counters = find_counters(scope)
    try:
        translate_body(scope, tree.body)
    except RecursionError:
        raise writer.error("this is nested too deeply: split it into several statements") from None

    if writer.block.is_reachable and function.signature.result != NOTHING:
        raise place.error(f"'{tree.name}' can reach its end without a result: end it with 'return'")
    writer.emit("ret")

    origin = comment(f"{tree.name}, from line {place.line} of {PurePath(place.path).name}")
    declared = ", ".join(f"{each.name}: {IR_TYPES[each.type]}" for each in parameters)
    header = f"{keyword} {function.name}({declared}){suffix} {{"
    body = body_text(writer, [*parameters, *scope.module.lds])
    return [Line(origin, place), Line(header, place), *body, Line("}", place)]


def refuse_recursion(module: Module) -> None:
    callees = {function: function.calls for function in module.functions}
    try:
        TopologicalSorter(callees).prepare()
    except CycleError as error:
        callee, caller = error.args[1][:2]
        raise caller.calls[callee].error(
            f"this call of '{callee.source.tree.name}' is recursive, and a kernel has no call "
            "stack: write a loop, with a stack of your own from private(int, size)"
        ) from None

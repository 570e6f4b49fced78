"""Finds a Python function's text, its syntax tree and the types that it is annotated with."""

import ast
import inspect
import linecache
import typing
from dataclasses import dataclass
from functools import lru_cache
from tokenize import TokenError
from types import CodeType, FunctionType

from tinygcn.errors import ProgramError

# A kernel's types, as Python spells them. NOTHING is what a function without a result gives.
INT, FLOAT, BOOL, NOTHING = "int", "float", "bool", "None"
INTS, FLOATS = "list[int]", "list[float]"
NUMBERS = (BOOL, INT, FLOAT)  # each is narrower than the next
ELEMENT = {INTS: INT, FLOATS: FLOAT}

ANNOTATIONS = {INT: int, FLOAT: float, BOOL: bool, INTS: list[int], FLOATS: list[float]}


@dataclass(frozen=True)
class Place:
    """A line of a Python file."""

    path: str
    line: int

    def error(self, message: str) -> ProgramError:
        return ProgramError(self.line, f"{self.path}:{self.line}: {message}")


@dataclass(eq=False)
class Source:
    function: FunctionType
    tree: ast.FunctionDef
    file_lines: list[str]
    place: Place  # of the `def`


@dataclass
class Signature:
    python: inspect.Signature  # matches arguments to parameters, and knows the defaults
    parameters: dict[str, str]  # the type of each
    result: str


def find_source(function: FunctionType) -> Source:
    return read_source(function, function.__code__)


@lru_cache(maxsize=1024)  # the file may be edited later, but the function stays what it was
def read_source(function: FunctionType, code: CodeType) -> Source:
    place = Place(code.co_filename, code.co_firstlineno)
    if code.co_name == "<lambda>":
        raise place.error("a lambda has no annotations: write it with 'def'")
    if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise place.error(f"'{code.co_name}' must be a plain function, without 'yield' or 'async'")

    linecache.checkcache(place.path)
    file_lines = linecache.getlines(place.path, function.__globals__)  # a notebook's cells too
    tree = parse_definition(file_lines, place.line)
    if not isinstance(tree, ast.FunctionDef) or tree.name != code.co_name:
        raise place.error(
            f"cannot find the source of '{code.co_name}': define it in a file or a notebook's "
            "cell, not at the prompt or with exec, and load the file again if it has changed"
        )
    return Source(function, tree, file_lines, Place(place.path, tree.lineno))


def parse_definition(file_lines: list[str], first_line: int) -> ast.stmt | None:
    """The statement that starts on that line, if one does."""
    try:
        own_lines = inspect.getblock(file_lines[first_line - 1 :])
        lines_above = ["\n"] * (first_line - 1)  # these keep the line numbers right
        is_indented = own_lines[0].startswith((" ", "\t"))
        if is_indented:
            lines_above[-1] = "if True:\n"  # something for the `def` to stand in
        module = ast.parse("".join(lines_above + own_lines))
        statement = module.body[0]
    except (SyntaxError, TokenError, IndexError):
        return None
    return statement.body[0] if isinstance(statement, ast.If) else statement


def read_signature(source: Source) -> Signature:
    function, place = source.function, source.place
    if source.tree.args.vararg or source.tree.args.kwarg:
        raise place.error(f"'{source.tree.name}' cannot take * or **: name each parameter")
    try:
        annotations = typing.get_type_hints(function)  # evaluates those that are strings
    except Exception as error:
        raise place.error(f"cannot read the annotations of '{source.tree.name}': {error}") from None

    python = inspect.signature(function, follow_wrapped=False)
    parameters = {}
    for name in python.parameters:
        parameters[name] = annotated_type(annotations.get(name))
        if not parameters[name]:
            raise place.error(f"annotate '{name}' with int, float, bool, list[int] or list[float]")

    returned = annotations.get("return", type(None))
    if returned is type(None):
        return Signature(python, parameters, NOTHING)
    result = annotated_type(returned)
    if result not in NUMBERS:
        raise place.error("a function returns one int, float or bool: store more in a list")
    return Signature(python, parameters, result)


def annotated_type(annotation: object) -> str:
    """The type that an annotation names, or "" if a kernel has no such type."""
    if typing.get_origin(annotation) is list:  # typing.List[int] is list[int]
        annotation = list.__class_getitem__(typing.get_args(annotation))
    for name, known in ANNOTATIONS.items():
        if annotation == known:
            return name
    return ""

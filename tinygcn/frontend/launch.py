"""`@kernel`, and what a call does: write a `.tir` file with a launch, run it, fill the lists."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, update_wrapper
from numbers import Integral, Real
from types import FunctionType
from typing import TYPE_CHECKING, Any, NoReturn, overload

import tinygcn
from tinygcn.errors import ProgramError, UsageError
from tinygcn.frontend.arithmetic import INT_MAX, INT_MIN
from tinygcn.frontend.source import BOOL, ELEMENT, FLOAT, INT, Place, find_source
from tinygcn.frontend.translate import Translation, translate
from tinygcn.frontend.writer import Line
from tinygcn.numeric import to_f32

if TYPE_CHECKING:
    from tinygcn.sim.launches import Result

NUMBERS_A_LINE = 16


@overload
def kernel(function: Callable[..., None], /, *, group: int = 64) -> Kernel: ...
@overload
def kernel(*, group: int = 64) -> Callable[[Callable[..., None]], Kernel]: ...
def kernel(function: Callable[..., None] | None = None, /, *, group: int = 64) -> Any:
    """Make a function a kernel, to be run by groups of `group` lanes."""
    if function is None:
        return partial(kernel, group=group)
    if not isinstance(function, FunctionType):
        raise UsageError("write @kernel or @kernel(group=128) right above a 'def'")
    if hasattr(function, "__wrapped__"):
        place = find_source(function).place
        raise place.error(f"this decorator hides '{function.__name__}': put @kernel next to 'def'")
    return Kernel(function, group)


class Kernel:
    """`k[groups](...)` runs it, and `str(k)` is its IR.

    Each use translates it afresh, as Python would look up its constants and helpers at each call.
    """

    def __init__(self, function: FunctionType, group_size: int) -> None:
        update_wrapper(self, function)
        self.function = function
        self.group_size = group_size
        self.place = find_source(function).place
        if type(group_size) is not int or not 1 <= group_size <= 256:
            raise self.place.error(f"a group has 1 to 256 lanes, not {group_size!r}")

    def __str__(self) -> str:
        return as_text(translate(self.function, self.group_size).lines)

    def __repr__(self) -> str:
        return f"<kernel {self.function.__name__}, in groups of {self.group_size}>"

    def __getitem__(self, groups: int) -> Launch:
        if not isinstance(groups, Integral) or not 1 <= groups <= INT_MAX:
            raise self.place.error(
                f"the brackets hold the number of groups, 1 or more, not {groups!r}; "
                "the size of a group is set with @kernel(group=128)"
            )
        return Launch(self, int(groups))

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        name = self.function.__name__
        raise self.place.error(f"say how many groups are to run the kernel: {name}[groups](...)")


@dataclass
class Launch:
    """A kernel and a number of groups, waiting for the arguments."""

    kernel: Kernel
    groups: int

    def tir(self, *arguments: Any) -> str:
        """The text of a `.tir` file, with this launch."""
        translation = translate(self.kernel.function, self.kernel.group_size)
        given = bind_arguments(translation, arguments)
        return as_text(translation.lines + launch_lines(translation, self.groups, given))

    def __call__(self, /, *arguments: Any, **settings: Any) -> Result:
        """Compile and simulate it, and fill the lists. The keywords go to `tinygcn.run`."""
        translation = translate(self.kernel.function, self.kernel.group_size)
        not_given = list(translation.parameters)[len(arguments) :]
        for name in not_given:
            if name in settings:
                raise self.kernel.place.error(f"pass '{name}' by position: keywords are settings")

        given = bind_arguments(translation, arguments)
        lines = translation.lines + launch_lines(translation, self.groups, given)
        try:
            (result,) = tinygcn.run(as_text(lines), **settings)
        except ProgramError as error:
            raise in_pythons_terms(error, lines, self.kernel.place) from None

        buffers = {}
        for name, ir_name in translation.parameters.items():
            if ir_name in result.buffers:
                buffers[name] = result.buffers[ir_name]
                copy_changes(buffers[name], given[name])
        result.buffers = buffers
        return result


def as_text(lines: list[Line]) -> str:
    return "".join(f"{line.text}\n" for line in lines)


# The arguments.


def bind_arguments(translation: Translation, arguments: tuple[Any, ...]) -> dict[str, Any]:
    signature, place = translation.kernel.signature, translation.kernel.source.place
    try:
        bound = signature.python.bind(*arguments)
    except TypeError as error:
        raise place.error(f"in this launch: {error}") from None
    bound.apply_defaults()

    owners: dict[int, str] = {}
    for name, argument in bound.arguments.items():
        if isinstance(argument, list):
            owner = owners.setdefault(id(argument), name)
            if owner != name:
                raise place.error(
                    f"'{owner}' and '{name}' are given the same list, but buffers never overlap: "
                    "pass a copy for one of them"
                )
    return dict(bound.arguments)


def launch_lines(translation: Translation, groups: int, given: dict[str, Any]) -> list[Line]:
    kernel = translation.kernel
    place = kernel.source.place

    texts = ["", f"launch {kernel.name} groups {groups} {{"]
    for name, type in kernel.signature.parameters.items():
        if type in ELEMENT:
            value = buffer_text(given[name], type, name, place)
        else:
            value = number_text(given[name], type, name, place)
        texts += f"  {translation.parameters[name]} = {value}".split("\n")
    texts.append("}")
    return [Line(text, place) for text in texts]


def buffer_text(argument: object, type: str, name: str, place: Place) -> str:
    if not isinstance(argument, list):
        found = argument.__class__.__name__
        raise place.error(f"'{name}' is a {type}, but is given {found}: pass a list")

    numbers = []
    for index, element in enumerate(argument):
        numbers.append(number_text(element, ELEMENT[type], f"{name}[{index}]", place))
    if set(numbers) <= {"0", "0.0"}:
        return f"zeros {len(numbers)}"

    starts = range(0, len(numbers), NUMBERS_A_LINE)
    rows = [", ".join(numbers[start : start + NUMBERS_A_LINE]) for start in starts]
    return "[" + ",\n    ".join(rows) + "]"


def number_text(argument: Any, type: str, name: str, place: Place) -> str:
    if type == BOOL and isinstance(argument, bool):
        return str(int(argument))

    if type == INT and isinstance(argument, int | Integral):
        if not INT_MIN <= int(argument) <= INT_MAX:
            raise place.error(f"'{name}' does not fit in an int: keep it in -2**31 to 2**31 - 1")
        return str(int(argument))

    if type == FLOAT and isinstance(argument, float | Real):
        try:
            return repr(float(argument))
        except OverflowError:
            raise place.error(f"'{name}' is too large for a float: pass math.inf") from None

    found = argument.__class__.__name__
    raise place.error(f"'{name}' must be {type}, but is given {found}")


# The outcome.


def copy_changes(buffer: list[Any], original: list[Any]) -> None:
    """An element with the same 32 bits as before is left alone, so a 0.1 keeps all its digits."""
    for index, (new, old) in enumerate(zip(buffer, original)):
        before = to_f32(float(old)) if isinstance(new, float) else int(old)
        if repr(new) != repr(before):  # unlike `!=`, right for a NaN and for -0.0
            original[index] = new


def in_pythons_terms(error: ProgramError, lines: list[Line], kernel_place: Place) -> ProgramError:
    """The compiler and the interpreter speak of lines of the IR."""
    if not 1 <= error.line <= len(lines):
        return kernel_place.error(error.message)
    line = lines[error.line - 1]

    def python_line(mention: re.Match[str]) -> str:
        other = lines[int(mention[1]) - 1].place
        in_file = "" if other.path == line.place.path else f" of {other.path}"
        return f"on line {other.line}{in_file}"

    message = re.sub(r"on line (\d+)", python_line, error.message)
    message = message.replace("--max-steps", "the keyword max_steps")
    if line.fault:
        message = message.replace("division by zero", line.fault)
    if re.search(r"\[-\d+\]", message):
        message += "; an index does not count from the end: write a[n - 1] for a[-1]"

    # What is undef may be a temporary, whose name the user has never seen.
    message = re.sub(r"^'\S+' is undef", "a value is undef", message)
    message = re.sub(r" '\S+' is undef", " is undef", message)
    return line.place.error(message)

"""The IR in memory. Every object prints as the text that it is read from.

What a pass learns, it leaves on blocks and instructions as *marks*, printed as `!key(note)`.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tinygcn.gcn.machine import marks_text
from tinygcn.gcn.target import Target
from tinygcn.ir.opcodes import ACCESSES
from tinygcn.numeric import WORD, bits_float, float_bits, shortest, signed


@dataclass(eq=False)
class Variable:
    name: str
    type: str = ""  # "i32", "f32", "bool", "i32*" or "f32*"

    def __repr__(self) -> str:
        return self.name


@dataclass(eq=False)
class LdsArray:
    """An array that a group shares. As an operand, it is a pointer to its first element."""

    name: str
    type: str
    size: int
    line: int

    def __repr__(self) -> str:
        return self.name


class Constant(NamedTuple):
    type: str
    bits: int  # so that 0.0 and -0.0 differ

    @property
    def value(self) -> int | float:
        if self.type == "f32":
            return bits_float(self.bits)
        return bool(self.bits) if self.type == "bool" else signed(self.bits)

    def __repr__(self) -> str:
        if self.type == "f32":
            infinite = math.isinf(self.value)
            return str(self.value).replace("inf", "1e99") if infinite else str(shortest(self.value))
        return str(self.value).lower() if self.type else "undef"


def constant(value: int | float) -> Constant:
    if isinstance(value, bool):
        return Constant("bool", int(value))
    if isinstance(value, float):
        return Constant("f32", float_bits(value))
    return Constant("i32", value & WORD)


Value = Variable | LdsArray | Constant
UNDEF = Constant("", 0)  # fits any type


@dataclass(eq=False)
class Instruction:
    op: str
    result: Variable | None = None
    operands: list[Value] = field(default_factory=list)
    labels: list[Block] = field(default_factory=list)  # a branch's targets, a phi's predecessors
    line: int = 0
    callee: str = ""
    offset: int | None = None  # once set, an access counts in bytes, and adds this many
    marks: dict[str, str] = field(default_factory=dict)

    @property
    def variables(self) -> list[Variable]:
        return [operand for operand in self.operands if isinstance(operand, Variable)]

    def __repr__(self) -> str:
        parts = [str(operand) for operand in self.operands]
        if self.op == "phi":
            parts = [f"[{value}, {block.name}]" for value, block in zip(parts, self.labels)]
        elif self.op == "br":
            parts += [block.name for block in self.labels]
        elif self.op == "call":
            parts = [f"{self.callee}({', '.join(parts)})"]
        elif self.op == "alloca" and self.result:
            parts = [f"{self.result.type[:-1]}[{parts[0]}]"]
        elif self.op in ACCESSES or self.op == "addr":
            added = f" + {self.offset}" if self.offset else ""
            unit = "" if self.offset is None else " bytes"
            parts[:2] = [f"{parts[0]}[{parts[1]}{added}{unit}]"]
        text = parts[0] if self.op == "copy" else f"{self.op} {', '.join(parts)}".rstrip()
        return (f"{self.result} = " if self.result else "") + text + marks_text(self.marks)


@dataclass(eq=False)
class Block:
    name: str
    instructions: list[Instruction] = field(default_factory=list)  # phis first, `br` or `ret` last
    marks: dict[str, str] = field(default_factory=dict)
    line: int = 0

    @property
    def terminator(self) -> Instruction:
        return self.instructions[-1]

    @property
    def successors(self) -> list[Block]:
        return self.instructions[-1].labels

    @property
    def phis(self) -> list[Instruction]:
        count = 0
        while self.instructions[count].op == "phi":
            count += 1
        return self.instructions[:count]

    def __repr__(self) -> str:
        indent = "    " * min(int(self.marks.get("depth", 0)), 16)
        lines = [f"{indent}  {instruction}" for instruction in self.instructions]
        return "\n".join([f"{indent}{self.name}:{marks_text(self.marks)}", *lines])


@dataclass(eq=False)
class Function:
    name: str
    target: Target
    line: int
    group_size: int = 0  # 0 for a func, which is not a kernel
    parameters: list[Variable] = field(default_factory=list)
    return_type: str = ""
    blocks: list[Block] = field(default_factory=list)  # the entry first; none in a declaration
    marks: dict[str, str] = field(default_factory=dict)
    names: dict[str, int] = field(default_factory=dict)  # all in use, each with its last suffix

    def instructions(self) -> list[Instruction]:
        return [instruction for block in self.blocks for instruction in block.instructions]

    def definitions(self) -> dict[Value, Instruction]:
        """In SSA form, the instruction that assigns each variable."""
        return {i.result: i for block in self.blocks for i in block.instructions if i.result}

    def users(self) -> dict[Value, list[Instruction]]:
        """The instructions that read each value. One that is not read has an empty list."""
        users = defaultdict[Value, list[Instruction]](list)
        for instruction in self.instructions():
            for operand in instruction.operands:
                users[operand].append(instruction)
        return users

    def graph(self) -> dict[Block, list[Block]]:
        return {block: block.successors for block in self.blocks}

    def fresh(self, name: str) -> str:
        """An unused name for a variable or a block: `x`, or else `x.1`, `x.2`, ..."""
        stem, _, suffix = name.rpartition(".")
        stem = stem if suffix.isdigit() else name
        while name in self.names:
            self.names[stem] = self.names.get(stem, 0) + 1
            name = f"{stem}.{self.names[stem]}"
        self.names[name] = 0
        return name

    def _repr_svg_(self) -> str:
        """A notebook shows a function as its graph."""
        from tinygcn.tools.explain.drawing import function_svg

        return function_svg(self)

    def __repr__(self) -> str:
        parameters = ", ".join(f"{each.name}: {each.type}" for each in self.parameters)
        header = f"{'kernel' if self.group_size else 'func'} {self.name}({parameters})"
        header += f" group {self.group_size}" if self.group_size else ""
        header += f" -> {self.return_type}" if self.return_type else ""
        header += marks_text(self.marks)
        return "\n".join([header + " {", *map(str, self.blocks), "}"]) if self.blocks else header

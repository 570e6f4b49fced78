"""Machine IR: assembly whose registers may be virtual, in basic blocks.

A virtual register is just a register with a high number, printed with a `%`. So `%s[4:5]` is a
pair, and `%s5` its upper half, exactly as with real registers.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from tinygcn.gcn.opcodes import OPCODES, spelling
from tinygcn.gcn.target import MAX_SGPRS, MAX_VGPRS, TARGETS, Target
from tinygcn.numeric import WORD, float_bits, round_up, signed

FIRST_VIRTUAL = 256
INLINE_FLOATS = {float_bits(x): str(x) for x in (0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0)}
INLINE_FLOATS[0x3E22F983] = "0.15915494"  # 1 / (2 pi)


class Register(NamedTuple):
    """`size` consecutive 32-bit registers of the scalar ("s") or the vector ("v") file."""

    file: str
    first: int
    size: int = 1

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + self.size)

    @property
    def virtual(self) -> bool:
        return self.first >= FIRST_VIRTUAL

    def part(self, index: int, size: int = 1) -> Register:
        return Register(self.file, self.first + index, size)

    def parts(self) -> list[Register]:
        return [Register(self.file, number) for number in self.numbers]

    def __repr__(self) -> str:
        if self in SPECIAL_NAMES:
            return SPECIAL_NAMES[self]
        name = "%" + self.file if self.virtual else self.file
        first = self.first - FIRST_VIRTUAL if self.virtual else self.first
        return f"{name}{first}" if self.size == 1 else f"{name}[{first}:{first + self.size - 1}]"


# The special registers have the scalar numbers that the hardware gives them.
VCC, M0, EXEC = Register("s", 106, 2), Register("s", 124), Register("s", 126, 2)
SPECIAL_NAMES = {VCC: "vcc", VCC.part(0): "vcc_lo", VCC.part(1): "vcc_hi", M0: "m0"}
SPECIAL_NAMES |= {EXEC: "exec", EXEC.part(0): "exec_lo", EXEC.part(1): "exec_hi"}

Operand = Register | int | str  # a constant is its 32 bits, unsigned; text is a label or `off`
ALL_LANES = WORD  # -1, which a 64-bit operand extends to 64 ones


def is_vgpr(operand: Operand) -> bool:
    return isinstance(operand, Register) and operand.file == "v"


def is_literal(operand: Operand) -> bool:
    """Is it a constant that needs a word of its own in the instruction?"""
    return isinstance(operand, int) and 64 < operand < WORD - 15 and operand not in INLINE_FLOATS


def operand_text(operand: Operand) -> str:
    if not isinstance(operand, int):
        return str(operand)
    return hex(operand) if is_literal(operand) else INLINE_FLOATS.get(operand, str(signed(operand)))


def marks_text(marks: dict[str, str]) -> str:
    """What passes have noted on a block or an instruction, of either IR."""
    return "".join(f"  !{key}({note})" for key, note in marks.items() if note)


@dataclass(eq=False)
class MachineInstruction:
    op: str
    operands: list[Operand]  # results first, as in assembly
    modifiers: dict[str, int] = field(default_factory=dict)  # offset, vmcnt, ...
    line: int = 0  # of the source file
    name: str = ""  # of the source variable that it writes, if it writes one
    type: str = ""  # of that variable

    @property
    def form(self) -> str:
        return OPCODES[self.op].form  # its family of encodings: salu, vop2, ds (for LDS), ...

    @property
    def sources(self) -> list[Operand]:
        return self.operands[len(OPCODES[self.op].results) :]

    @property
    def reads(self) -> list[Register]:
        return [operand for operand in self.sources if isinstance(operand, Register)]

    @property
    def writes(self) -> list[Register]:
        results = self.operands[: len(OPCODES[self.op].results)]
        return [operand for operand in results if isinstance(operand, Register)]

    @property
    def writes_exec(self) -> bool:
        return self.form == "saveexec" or EXEC in self.writes

    def beside(self, op: str, *operands: Operand, **modifiers: int) -> MachineInstruction:
        """A new instruction that serves the same source line."""
        return MachineInstruction(op, list(operands), modifiers, self.line, self.name)

    def text(self, target: Target) -> str:
        words = [spelling(self.op, target), ", ".join(map(operand_text, self.operands))]
        if self.form == "buffer" and "off" not in self.operands:
            words.append("offen")  # a VGPR holds the offset
        for key, value in self.modifiers.items():
            if self.op == "s_waitcnt":
                words.append(f"{key}({value})")
            elif value:
                words.append(f"{key}:{value}")
        if self.op.endswith("_rtn"):
            words.append("glc")  # an atomic returns the old value
        return " ".join(word for word in words if word)

    def __repr__(self) -> str:
        return self.text(TARGETS["gfx906"])


@dataclass(eq=False)
class MachineBlock:
    """Branches come only at its end. Unless the last is unconditional, it falls through."""

    label: str
    instructions: list[MachineInstruction] = field(default_factory=list)
    marks: dict[str, str] = field(default_factory=dict)  # "lanes": where its lanes go next

    @property
    def body_size(self) -> int:
        """How many instructions stand before its branches."""
        size = len(self.instructions)
        while size and self.instructions[size - 1].form == "branch":
            size -= 1
        return size

    def __repr__(self) -> str:
        lines = [f"  {instruction}" for instruction in self.instructions]
        return "\n".join([f"{self.label}:{marks_text(self.marks)}", *lines])


@dataclass(eq=False)
class MachineKernel:
    name: str
    target: Target
    group_size: int
    blocks: list[MachineBlock] = field(default_factory=list)
    descriptor: dict[str, int] = field(default_factory=dict)  # keys without `.amdhsa_`
    line: int = 0
    max_vgprs: int = MAX_VGPRS
    max_sgprs: int = MAX_SGPRS
    next_virtual: int = FIRST_VIRTUAL

    def instructions(self) -> list[MachineInstruction]:
        return [instruction for block in self.blocks for instruction in block.instructions]

    def new_register(self, file: str, size: int = 1) -> Register:
        first = round_up(self.next_virtual, alignment(file, size))
        self.next_virtual = first + size
        return Register(file, first, size)

    def __repr__(self) -> str:
        lines = [f"{self.name}:"]
        for block in self.blocks:
            lines.append(f"{block.label}:{marks_text(block.marks)}")
            for instruction in block.instructions:
                text = "  " + instruction.text(self.target)
                origin = f"line {instruction.line}: {instruction.name}".removesuffix(": ")
                lines.append(f"{text:<55} ; {origin}" if instruction.line else text)
        return "\n".join(lines)


def alignment(file: str, size: int) -> int:
    """SGPR pairs start on an even number, larger tuples on a multiple of 4; VGPRs anywhere."""
    return min(size, 4) if file == "s" else 1


def descriptor_text(name: str, descriptor: dict[str, int]) -> str:
    fields = [f"  .amdhsa_{key} {value}" for key, value in descriptor.items()]
    return "\n".join([f".amdhsa_kernel {name}", *fields, ".end_amdhsa_kernel"])


def reads_m0(instruction: MachineInstruction, target: Target) -> bool:
    touches_lds = instruction.form == "ds" and instruction.op != "ds_bpermute_b32"
    implicitly = instruction.op == "s_sendmsg" or (touches_lds and target.generation == 8)
    return implicitly or M0 in instruction.sources

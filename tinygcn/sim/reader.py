"""Reads machine IR and assembly, ours or LLVM's: they differ only in registers and pseudos."""

import re

from tinygcn.errors import ProgramError, unknown
from tinygcn.gcn.machine import (
    FIRST_VIRTUAL,
    SPECIAL_NAMES,
    MachineBlock,
    MachineInstruction,
    MachineKernel,
    Operand,
    Register,
)
from tinygcn.gcn.opcodes import OPCODES, exists, spelling
from tinygcn.gcn.target import MAX_SGPRS, MAX_VGPRS, Target
from tinygcn.numeric import WORD, float_bits

LABEL = re.compile(r"([\w.$]+):(.*)")
MARK = re.compile(r"!(\w+)\(([^)]*)\)")
ORIGIN = re.compile(r"; line (\d{1,9})(?:: (\S+)(?: \((\S+)\))?)?$")
MODIFIER = re.compile(r"\b(offset[01]?|vmcnt|lgkmcnt|expcnt)[:(](-?\w+)\)?|\b(?:offen|glc|slc)\b")
REGISTER = re.compile(r"(%?)([sv])(?:(\d{1,7})|\[(\d{1,7}):(\d{1,7})\])")
SPECIAL = {name: register for register, name in SPECIAL_NAMES.items()}


def read_kernels(
    lines: list[str], target: Target, group_sizes: dict[str, int], follow_origins: bool = False
) -> dict[str, MachineKernel]:
    """A kernel runs from its label to its descriptor.

    An instruction's line is its place in `lines`, or with `follow_origins` what its comment says.
    """
    names = {spelling(op, target): op for op in reversed(OPCODES) if exists(op, target)}
    kernels: dict[str, MachineKernel] = {}
    kernel = described = None
    for number, line in enumerate(lines, 1):
        text = re.split(r";|#|//", line, maxsplit=1)[0].strip()
        word, rest = [*text.split(maxsplit=1), "", ""][:2]
        if word == ".amdgpu_metadata":
            break
        if label := LABEL.match(text):
            if kernel:
                kernel.blocks.append(MachineBlock(label[1]))
            elif label[1] in group_sizes:
                kernel = kernels[label[1]] = MachineKernel(label[1], target, group_sizes[label[1]])
            if MARK.sub("", label[2]).strip():
                raise ProgramError(number, "a label must stand on a line of its own")
        elif word == ".amdgcn_target" and f"--{target.name}" not in rest:
            raise ProgramError(
                number, f"this is not {target.name} code: see --target, and llc's -mcpu"
            )
        elif word == ".amdhsa_kernel":
            kernel, described = None, kernels.get(rest)
        elif word.startswith(".amdhsa_") and described:
            described.descriptor[word.removeprefix(".amdhsa_")] = read_integer(rest, number)
        elif kernel and word and not word.startswith("."):
            instruction = read_instruction(word, rest, number, names)
            origin = ORIGIN.search(line.rstrip())
            instruction.name = origin[2] or "" if origin else ""
            instruction.type = origin[3] or "" if origin else ""
            instruction.line = number if not follow_origins else int(origin[1]) if origin else 0
            kernel.blocks = kernel.blocks or [MachineBlock("$")]
            kernel.blocks[-1].instructions.append(instruction)
            for register in instruction.reads + instruction.writes:
                kernel.next_virtual = max(kernel.next_virtual, register.first + register.size)
    for name in group_sizes:
        if name not in kernels or not kernels[name].instructions():
            raise ProgramError(0, f"there is no code for kernel '{name}'")
    return kernels


def read_instruction(word: str, rest: str, line: int, names: dict[str, str]) -> MachineInstruction:
    word = word.removesuffix("_e32").removesuffix("_e64")
    if word not in names:
        raise ProgramError(line, unknown("opcode", word, names))
    op = names[word]
    if "glc" in rest.split() and op + "_rtn" in OPCODES:
        op += "_rtn"
    instruction = MachineInstruction(op, [], line=line)
    if not set(OPCODES[op].sources) & {"x"}:  # a label could look like a modifier
        for key, value in MODIFIER.findall(rest):
            instruction.modifiers |= {key: read_integer(value, line)} if key else {}
        rest = MODIFIER.sub("", rest)
    kinds = OPCODES[op].results + OPCODES[op].sources
    texts = [text.strip() for text in rest.split(",")] if rest.strip() else []
    if len(texts) != len(kinds):
        raise ProgramError(line, f"'{word}' takes {len(kinds)} operand(s), not {len(texts)}")
    for position, (kind, text) in enumerate(zip(kinds, texts)):
        if kind == "f" and (changed := re.fullmatch(r"(-?)(\|?)([%a-z][^|]*)\|?", text)):
            # LLVM negates a float source, or takes its magnitude, in passing.
            source = position - len(OPCODES[op].results)
            instruction.modifiers |= {f"neg{source}": 1} if changed[1] else {}
            instruction.modifiers |= {f"abs{source}": 1} if changed[2] else {}
            text = changed[3]
        is_text = kind == "x" or (text == "off" and kind in "ab")
        instruction.operands.append(text if is_text else read_operand(text, line))
    return instruction


def read_operand(text: str, line: int) -> Operand:
    if text in SPECIAL:
        return SPECIAL[text]
    if match := REGISTER.fullmatch(text):
        first, last = int(match[3] or match[4]), int(match[3] or match[5])
        count = MAX_VGPRS if match[2] == "v" else MAX_SGPRS - 2
        if not 0 <= last - first < 16 or (last >= count and not match[1]):
            raise ProgramError(line, f"there is no register {text}")
        return Register(match[2], first + (FIRST_VIRTUAL if match[1] else 0), last - first + 1)
    if re.fullmatch(r"-?\d+\.\d+", text):
        return float_bits(float(text))
    return read_integer(text, line) & WORD


def read_integer(text: str, line: int) -> int:
    if not re.fullmatch(r"-?(0|[1-9]\d{0,9}|0x[\da-fA-F]{1,8})", text):
        raise ProgramError(line, f"expected a register or a number, but found '{text[:40]}'")
    return int(text, 0)

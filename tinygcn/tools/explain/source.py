"""The machine code that is run, with the source line and the variable that each part serves."""

from collections import Counter
from collections.abc import Iterator

from tinygcn.gcn.machine import MachineInstruction, MachineKernel, Register, parts_of
from tinygcn.tools.explain.room import Facts, room_for


def code_facts(kernels: dict[str, MachineKernel], has_lines: bool) -> Facts:
    room = room_for("code")
    facts = {}
    for name, kernel in kernels.items():
        entry: Facts = {"length": len(kernel.instructions()), "code": []}
        if not room.take({name: entry}):
            break
        entry["code"] = room.first_of(code_rows(kernel, has_lines))
        facts[name] = entry
    return facts


def code_rows(kernel: MachineKernel, has_lines: bool) -> Iterator[Facts]:
    """A row has the `labels` that stand above it, as an empty block has no row of its own."""
    labels = []
    for block in kernel.blocks:
        labels.append(block.label)
        for instruction in block.instructions:
            row: Facts = {"text": instruction.text(kernel.target)}
            if labels:
                row["labels"] = labels
            if instruction.name:
                row["name"] = instruction.name
            if has_lines:
                row["line"] = instruction.line
            labels = []
            yield row


def names_written(instruction: MachineInstruction) -> dict[Register, str]:
    """The variable in each word that it writes. Merged loads name several, and a carry has none."""
    names = dict.fromkeys(parts_of(instruction.writes), "")
    first_result = parts_of(instruction.writes[:1])
    given = instruction.name.split(",")
    if len(given) == len(first_result):
        names.update(zip(first_result, given))
    else:
        names.update(dict.fromkeys(first_result, instruction.name))
    return names


def instructions_by_line(kernels: dict[str, MachineKernel], line_count: int) -> list[int]:
    """How many each of the first lines became, whether or not the page has room for them."""
    counts = Counter[int]()
    for kernel in kernels.values():
        counts.update(instruction.line for instruction in kernel.instructions())
    return [counts[number] for number in range(1, line_count + 1)]

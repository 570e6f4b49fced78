"""An annotate_uniform with a bug in it. See hunts.md."""

from tinygcn.ir.opcodes import ACCESSES


def annotate_uniform(kernel):
    buffers = {parameter for parameter in kernel.parameters if parameter.type.endswith("*")}
    written = set()
    for block in kernel.blocks:  # in the order in which the wave comes by them
        for instruction in block.instructions:
            if instruction.op not in ACCESSES or instruction.marks["space"] != "global":
                continue
            pointer = instruction.operands[0]
            touched = {pointer} if pointer in buffers else buffers
            if instruction.op != "load":
                written |= touched
            elif "divergent" not in instruction.marks and not touched & written:
                instruction.marks["scalar"] = "unwritten"

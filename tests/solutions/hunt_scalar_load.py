"""A solution to the hunt "A stale load"."""

from tinygcn.ir.loops import find_loops
from tinygcn.ir.opcodes import ACCESSES


def global_accesses(block):
    return [
        each
        for each in block.instructions
        if each.op in ACCESSES and each.marks["space"] == "global"
    ]


def annotate_uniform(kernel):
    buffers = {parameter for parameter in kernel.parameters if parameter.type.endswith("*")}
    loops = find_loops(kernel)

    def touched(access):
        pointer = access.operands[0]
        return {pointer} if pointer in buffers else buffers

    written = set()
    for block in kernel.blocks:  # in the order in which the wave first comes by them
        loop = loops.innermost.get(block)
        if loop and block is loop.header:  # a store anywhere in a loop precedes its next iteration
            for member in loops.blocks(loop):
                for access in global_accesses(member):
                    if access.op != "load":
                        written |= touched(access)
        for access in global_accesses(block):
            if access.op != "load":
                written |= touched(access)
            elif "divergent" not in access.marks and not touched(access) & written:
                access.marks["scalar"] = "unwritten"

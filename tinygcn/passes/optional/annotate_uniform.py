"""Marks the global loads that may go through the scalar unit.

If all lanes want the same element, one `s_load` fetches it into an SGPR: no address in each lane,
no VGPR. But the scalar cache does not see vector stores. So the buffer must be one that no store
or atomic can have reached on any path to the load. Other waves need no thought: their stores come
before this load only by way of a barrier, which puts them on such a path.

    before                   after
    a = load out[0 bytes]    a = load out[0 bytes]  !scalar(unwritten)
    store out[4 bytes], a    store out[4 bytes], a
    b = load out[8 bytes]    b = load out[8 bytes]

Buffers never overlap, so a store to one does not matter to another.

Expects: divergence marks, with pointers lowered. Leaves: a `scalar` mark on such loads.
In LLVM: AMDGPUAnnotateUniformValues. It must ask alias analysis, and so needs `noalias`.
"""

from tinygcn import graph
from tinygcn.ir.data import Block, Function, Instruction, Value
from tinygcn.ir.opcodes import ACCESSES


def annotate_uniform(kernel: Function) -> None:
    parameters = {each for each in kernel.parameters if each.type.endswith("*")}

    def buffers(access: Instruction) -> set[Value]:
        """Those it may touch: a pointer from a phi or a select could be any."""
        if access.op not in ACCESSES or access.marks["space"] != "global":
            return set()
        return {access.operands[0]} if access.operands[0] in parameters else set(parameters)

    written_before: dict[Block, set[Value]] = {block: set() for block in kernel.blocks}
    stores = {b: [buffers(i) for i in b.instructions if i.op != "load"] for b in kernel.blocks}
    stored = {block: set[Value]().union(*stores[block]) for block in kernel.blocks}
    for buffer in parameters:
        starts = [s for block in kernel.blocks if buffer in stored[block] for s in block.successors]
        for block in graph.reachable(starts, lambda block: block.successors):
            written_before[block].add(buffer)
    for block, written in written_before.items():
        for instruction in block.instructions:
            touched = buffers(instruction)
            if instruction.op != "load":
                written |= touched
            elif touched and not touched & written and "divergent" not in instruction.marks:
                instruction.marks["scalar"] = "unwritten"

"""Marks the global loads that may go through the scalar unit.

If all lanes want the same element, one `s_load` fetches it into an SGPR: no address in each lane,
no VGPR, and an eighth of the wait. But the scalar cache does not see vector stores. So the buffer
must be one that no store or atomic can have reached on any path to the load. Other waves need no
thought: their stores come before this load only by way of a barrier, which puts them on such a
path.

In `kernel k(out: i32*)`:

    before
    entry:
      a = load out[0 bytes]  !space(global)
      store out[4 bytes], a  !space(global)
      b = load out[8 bytes]  !space(global)
      ret

    after
    entry:
      a = load out[0 bytes]  !space(global)  !scalar(unwritten)
      store out[4 bytes], a  !space(global)
      b = load out[8 bytes]  !space(global)
      ret

Buffers never overlap, so a store to one does not matter to another.

Expects: divergence marks, with pointers lowered. Leaves: a `scalar` mark on such loads.
In LLVM: AMDGPUAnnotateUniformValues. It must ask alias analysis, and so needs `noalias`.
"""

from collections import defaultdict

from tinygcn import graph
from tinygcn.ir.data import Block, Function, Instruction, Value, is_pointer
from tinygcn.ir.opcodes import ACCESSES


def annotate_uniform(kernel: Function) -> None:
    buffers: set[Value] = {each for each in kernel.parameters if is_pointer(each)}
    written_at_top = find_written(kernel, buffers)

    for block in kernel.blocks:
        written = written_at_top[block]
        for instruction in block.instructions:
            touched = buffers_touched(instruction, buffers)
            if instruction.op != "load":
                written |= touched
            elif touched and touched.isdisjoint(written) and "divergent" not in instruction.marks:
                instruction.marks["scalar"] = "unwritten"


def buffers_touched(instruction: Instruction, buffers: set[Value]) -> set[Value]:
    if instruction.op not in ACCESSES or instruction.marks["space"] != "global":
        return set()
    pointer = instruction.operands[0]
    return {pointer} if pointer in buffers else buffers  # one from a phi or a select could be any


def find_written(kernel: Function, buffers: set[Value]) -> dict[Block, set[Value]]:
    """The buffers that may have been written on some path to the top of each block."""
    after_a_write: dict[Value, list[Block]] = defaultdict(list)
    for block in kernel.blocks:
        for instruction in block.instructions:
            if instruction.op != "load":
                for buffer in buffers_touched(instruction, buffers):
                    after_a_write[buffer] += block.successors

    written: dict[Block, set[Value]] = {block: set() for block in kernel.blocks}
    for buffer, starts in after_a_write.items():
        for block in graph.reachable(starts, lambda block: block.successors):
            written[block].add(buffer)
    return written

"""Removes blocks that only jump on, and joins blocks that always run together.

On a CPU an empty block costs a jump. Here it may also cost a mask, and the instructions that park
lanes in it and bring them back.

    before                  after
      c = lt i, n             c = lt i, n
      br c, empty, then       br c, join, then
    empty:                  then:
      br join                 store out[i], 1
    then:                     br join
      store out[i], 1       join:
      br join
    join:

A loop's header and the blocks that jump to it stay: without them two loops could become one,
which would change the lanes that a wave operation sees together.

Expects: SSA form. Leaves: the same.
In LLVM: SimplifyCFG.
"""

from tinygcn import graph
from tinygcn.ir.data import Function
from tinygcn.ir.edit import merge_blocks, redirect, remove_unreachable
from tinygcn.ir.loops import find_loops


def simplify_cfg(kernel: Function) -> None:
    merge_blocks(kernel)
    loops = find_loops(kernel)
    headers = {loop.header for loop in loops.all}
    sources = graph.predecessors(kernel.graph())
    for block in reversed(loops.order[1:]):
        if len(block.instructions) > 1 or len(block.successors) != 1:
            continue
        target = block.successors[0]
        if block in headers or target in headers:
            continue
        for source in sources[block]:
            if target in source.successors and target.phis:
                continue  # a phi tells its edges apart by where they come from
            redirect(source, block, target)
            for phi in target.phis:
                phi.operands.append(phi.operands[phi.labels.index(block)])
                phi.labels.append(source)
    remove_unreachable(kernel)
    merge_blocks(kernel)

"""Turns a short if into selects.

The wave runs both sides of a divergent if anyway. Where they are short, running them in all lanes
and choosing afterwards is cheaper than switching lanes off and on.

    before                             after
      c = lt i, n                      c = lt i, n
      br c, then, join                 y = add i, 5
    then:                              x.1 = select c, y, n
      y = add i, 5                     store out[i], x.1
      br join
    join:
      x = phi [n, entry], [y, then]
      store out[i], x

Only harmless arithmetic may run in lanes that did not ask for it: no load, and no division.

Expects: SSA form. Leaves: the same.
In LLVM: SimplifyCFG. There this is called folding two-entry phis.
"""

from dataclasses import replace

from tinygcn import graph
from tinygcn.ir.data import Block, Function
from tinygcn.ir.edit import Builder, jump, merge_blocks, remove_unreachable
from tinygcn.ir.opcodes import is_speculatable

MAX_INSTRUCTIONS = 8  # on both sides together, with the selects


def if_convert(kernel: Function) -> None:
    while True:  # an if whose inner if has gone may be short itself
        sources = graph.predecessors(kernel.graph())
        converted = [block for block in kernel.blocks if convert(kernel, block, sources)]
        if not converted:
            return
        remove_unreachable(kernel)
        merge_blocks(kernel)


def convert(kernel: Function, block: Block, sources: dict[Block, list[Block]]) -> bool:
    if len(block.successors) != 2:
        return False
    # Each side is a block of its own that jumps to the join, or else it is the edge to the join.
    arms = [side for side in block.successors if len(sources[side]) == len(side.successors) == 1]
    joins = [side.successors[0] if side in arms else side for side in block.successors]
    if joins[0] is not joins[1]:
        arms = [arm for arm in arms if arm.successors[0] in block.successors]
        if len(arms) != 1:
            return False
    join, branch = arms[0].successors[0], block.terminator
    ends = [side if side in arms else block for side in block.successors]
    moved = [instruction for arm in arms for instruction in arm.instructions[:-1]]
    if not all(is_speculatable(instruction.op) for instruction in moved):
        return False
    choices = {phi: [phi.operands[phi.labels.index(end)] for end in ends] for phi in join.phis}
    if len(moved) + sum(yes != no for yes, no in choices.values()) > MAX_INSTRUCTIONS:
        return False
    builder = Builder(kernel, branch, moved)
    for phi, (yes, no) in choices.items():
        builder.origin = replace(phi, line=branch.line)
        chosen = yes if yes == no else builder.emit("select", branch.operands[0], yes, no)
        phi.operands.append(chosen)
        phi.labels.append(block)  # remove_unreachable keeps a predecessor's last operand
    block.instructions[-1:] = [*builder.instructions, jump(join, branch.line)]
    return True

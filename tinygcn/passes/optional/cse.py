"""Reuses a value that a dominating instruction has already computed.

    before                  after
    a = add i, n            a = add i, n
    b = add i, n            store out[a], a
    store out[a], b

A value from inside a loop is not reused after it: leaving the loop could make it divergent. Wave
operations are left alone, as two that look alike may run under different masks.

Expects: SSA form. Leaves: the same.
In LLVM: EarlyCSE. It also reuses loads.
"""

from tinygcn import graph
from tinygcn.ir.data import Block, Function, Value
from tinygcn.ir.edit import substitute
from tinygcn.ir.loops import find_loops
from tinygcn.ir.opcodes import DIVISIONS, is_speculatable


def cse(kernel: Function) -> None:
    loops = find_loops(kernel)
    subtree = graph.depth_first(graph.children(graph.dominators(kernel.graph())))
    computed: dict[tuple[object, ...], tuple[Value, Block]] = {}
    values: dict[Value, Value] = {}
    for block in sorted(subtree, key=lambda block: subtree[block].start):  # dominators first
        kept = []
        for instruction in block.instructions:
            substitute([instruction], values)
            op, result = instruction.op, instruction.result
            if result and (is_speculatable(op) or op in DIVISIONS):
                key = (op, result.type, *instruction.operands)
                earlier, home = computed.get(key, (None, block))
                dominates = subtree[block].start in subtree[home]
                if earlier and dominates and not loops.left(home, block):
                    values[result] = earlier
                    continue
                computed[key] = result, block
            kept.append(instruction)
        block.instructions = kept
    substitute([phi for block in kernel.blocks for phi in block.phis], values)

"""Deletes the instructions on which no store, message or branch depends.

    before                                   after
    unused = mul i, i                        entry:
    store out[i], n                          i = global_id
                                             store out[i], n

Expects: SSA form. Leaves: the same.
In LLVM: ADCE. It also deletes branches and loops that have no effect.
"""

from tinygcn import graph
from tinygcn.ir.data import Function
from tinygcn.ir.opcodes import EFFECTS


def dce(kernel: Function) -> None:
    definition = kernel.definitions()
    roots = [instruction for instruction in kernel.instructions() if instruction.op in EFFECTS]
    live = set(
        graph.reachable(roots, lambda i: [definition[v] for v in i.operands if v in definition])
    )
    for block in kernel.blocks:
        block.instructions = [
            instruction for instruction in block.instructions if instruction in live
        ]

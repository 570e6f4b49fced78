"""Deletes the instructions on which no store, message or branch depends.

    before                  after
    unused = mul i, i       store out[i], n
    store out[i], n

Expects: SSA form. Leaves: the same.
In LLVM: ADCE. It also deletes branches and loops that have no effect.
"""

from tinygcn import graph
from tinygcn.ir.data import Function
from tinygcn.ir.opcodes import EFFECTS


def dce(kernel: Function) -> None:
    definition = kernel.definitions()
    instructions = kernel.instructions()
    roots = [instruction for instruction in instructions if instruction.op in EFFECTS]
    sources = {i: [definition[v] for v in i.operands if v in definition] for i in instructions}
    live = set(graph.reachable(roots, sources.__getitem__))
    for block in kernel.blocks:
        block.instructions = [each for each in block.instructions if each in live]

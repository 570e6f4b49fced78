"""Turns a private array that is only indexed by constants into plain variables.

Private arrays live in scratch memory, which is as slow as global memory. This pass runs before
unrolling, so that a trip count kept in an array is known, and after it, so that the indices are.

    before                   after
    a = alloca i32[2]        store out[0 bytes], i
    store a[4 bytes], i
    x = load a[4 bytes]
    store out[0 bytes], x

Expects: SSA form, with pointers lowered. Leaves: the same.
In LLVM: SROA and AMDGPUPromoteAlloca. They can also index registers by a variable, or use LDS.
"""

from tinygcn.ir.data import Constant, Function, Instruction, Variable
from tinygcn.ir.ssa import build_ssa

MAX_ELEMENTS = 64  # that are used; more would only be spilled again


def promote_alloca(kernel: Function) -> None:
    users = kernel.users()
    entry, promoted = kernel.blocks[0], False
    for alloca in [instruction for instruction in entry.instructions if instruction.op == "alloca"]:
        assert alloca.result
        array, accesses = alloca.result, users[alloca.result]
        indices = [constant_index(access) for access in accesses]
        if None in indices or len(set(indices)) > MAX_ELEMENTS:
            continue
        type, used = array.type[:-1], dict.fromkeys(indices)
        elements = {index: Variable(kernel.fresh(f"{array}_{index}"), type) for index in used}
        for access, index in zip(accesses, indices):
            if access.op == "load":
                access.operands = [elements[index]]
            else:
                access.result, access.operands = elements[index], access.operands[2:]
            access.op = "copy"
        entry.instructions.remove(alloca)
        promoted = True
    if promoted:
        build_ssa(kernel)


def constant_index(access: Instruction) -> int | None:
    if access.op in ("load", "store") and isinstance(access.operands[1], Constant):
        return (access.operands[1].bits + (access.offset or 0)) // 4
    return None

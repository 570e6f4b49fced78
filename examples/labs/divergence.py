"""The starter of the divergence lab: everything is divergent. That is right, and slow."""

from tinygcn.ir.data import Function


def divergence(kernel: Function) -> None:
    for instruction in kernel.instructions():
        is_conditional_branch = instruction.op == "br" and instruction.operands
        if instruction.result or is_conditional_branch:
            instruction.marks["divergent"] = "nothing is proved"

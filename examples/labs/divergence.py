"""Lab 1's starting point: everything is divergent. That is right, and slow. See divergence.md."""


def divergence(kernel):
    for instruction in kernel.instructions():
        is_conditional_branch = instruction.op == "br" and instruction.operands
        if instruction.result or is_conditional_branch:
            instruction.marks["divergent"] = "nothing is proved"

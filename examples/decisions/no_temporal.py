"""A wrong divergence pass, for ask_the_branch.tir: it forgets that values can leave loops."""

from tinygcn.passes import divergence as stock


def divergence(kernel):
    stock.divergence(kernel)
    for instruction in kernel.instructions():
        if instruction.marks.get("divergent", "").startswith("leaves"):
            del instruction.marks["divergent"]

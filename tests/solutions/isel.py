"""A solution to the isel warm-up."""

from tinygcn.ir.data import Constant
from tinygcn.passes import isel as stock

WIDTH_OF_MASK = {2**width - 1: width for width in range(32)}


def isel(program):
    definition, users = {}, {}
    for kernel in program.kernels:
        definition |= kernel.definitions()
        users |= kernel.users()

    def is_field(instruction):
        """Whether this is a divergent `and` of low ones with a shift that has no other user."""
        if instruction.op != "and" or "divergent" not in instruction.marks:
            return False
        shifted, mask = instruction.operands
        if not isinstance(mask, Constant) or mask.bits not in WIDTH_OF_MASK:
            return False
        shift = definition.get(shifted)
        return shift is not None and shift.op == "lshr" and len(users[shifted]) == 1

    def bit_field(state, instruction):
        """Return True if this instruction is dealt with, or False to leave it to the stock isel."""
        if instruction.op == "lshr":
            return any(is_field(user) for user in users.get(instruction.result, []))
        if not is_field(instruction):
            return False
        shifted, mask = instruction.operands
        x, start = (state.operand(each) for each in definition[shifted].operands)
        width = WIDTH_OF_MASK[mask.bits]
        state.operands[instruction.result] = state.builder.compute("v_bfe_u32", x, start, width)
        return True

    stock.isel(program, [bit_field])

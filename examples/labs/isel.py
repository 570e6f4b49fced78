"""Lab 5's starting point: the stock isel, with a pattern that never matches. See isel.md."""

from tinygcn.passes import isel as stock


def isel(program):
    definition, users = {}, {}
    for kernel in program.kernels:
        definition |= kernel.definitions()
        for instruction in kernel.instructions():
            for operand in instruction.operands:
                users.setdefault(operand, []).append(instruction)

    def bit_field(state, instruction):
        """Return True if this instruction is dealt with, or False to leave it to the stock isel."""
        return False

    stock.isel(program, [bit_field])

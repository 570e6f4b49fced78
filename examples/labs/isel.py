"""The starter of the isel warm-up: the stock isel, with a pattern that never matches."""

from tinygcn.passes import isel as stock


def isel(program):
    definition, users = {}, {}
    for kernel in program.kernels:
        definition |= kernel.definitions()
        users |= kernel.users()

    def bit_field(state, instruction):
        """Return True if this instruction is dealt with, or False to leave it to the stock isel."""
        return False

    stock.isel(program, [bit_field])

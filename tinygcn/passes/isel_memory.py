"""The instructions for a load, a store or an atomic, in each kind of memory.

An address is an array's start, plus a byte offset in a register, plus a constant. Each kind of
memory instruction adds a different selection of these by itself.
"""

from tinygcn.gcn.abi import SCRATCH_DESCRIPTOR
from tinygcn.gcn.encoding import offset_range
from tinygcn.gcn.machine import M0, Operand, Register, is_vgpr
from tinygcn.numeric import WORD
from tinygcn.passes.isel_builder import MachineBuilder, halves

# For each operation: the end of its global opcode, and its LDS opcode.
OPCODE_NAMES = {
    "load": ("load_dword", "ds_read_b32"),
    "store": ("store_dword", "ds_write_b32"),
    "atomic_add": ("atomic_add", "ds_add_u32"),
    "atomic_min": ("atomic_smin", "ds_min_i32"),
    "atomic_max": ("atomic_smax", "ds_max_i32"),
}


def select_access(
    builder: MachineBuilder, op: str, space: str, sources: list[Operand], constant: int, used: bool
) -> Operand:
    """`space` is an address space, or "scalar" for a global load through the scalar cache."""
    start, offset, *data = sources
    if space in ("global", "scalar") and not isinstance(start, Register):  # an undef pointer
        start = builder.copy(builder.kernel.new_register("s", 2), 0)
    if space == "scalar":
        return scalar_load(builder, start, offset, constant)
    generation = builder.kernel.target.generation
    results = [builder.kernel.new_register("v")] if used else []
    data = [builder.in_vgpr(operand) for operand in data]
    suffix, lds_opcode = OPCODE_NAMES[op]
    returns = "_rtn" if used and data else ""

    if space == "global":
        # gfx906 adds a scalar start by itself. Else we form the 64-bit sum: offset * 1 + start.
        form = "global" if generation == 9 else "flat"
        offset, constant = fit(builder, offset, constant, form)
        if form == "global" and not is_vgpr(start):
            operands = [builder.in_vgpr(offset), *data, start]
        else:
            address = builder.compute("v_mad_u64_u32", offset, 1, start)
            operands = [address, *data, "off"] if form == "global" else [address, *data]
        builder.emit(f"{form}_{suffix}{returns}", *results, *operands, offset=constant)
        return results[0] if used else 0

    start = halves(start)[0]
    if isinstance(start, int):
        constant += start
    else:
        offset = builder.compute("v_add_u32", start, offset)
    if space == "lds":
        offset, constant = fit(builder, offset, constant, "ds")
        operands = [builder.in_vgpr(offset), *data]
        if generation == 8:  # LDS addresses are checked against m0: allow them all
            builder.emit("s_mov_b32", M0, WORD)
        name = lds_opcode[:-4] + returns + lds_opcode[-4:]  # as in ds_add_rtn_u32
        builder.emit(name, *results, *operands, offset=constant)
    else:
        offset, constant = fit(builder, offset, constant, "buffer")
        operands = [*data, builder.in_vgpr(offset) if offset else "off", SCRATCH_DESCRIPTOR, 0]
        builder.emit(f"buffer_{suffix}", *results, *operands, offset=constant)
    return results[0] if used else 0


def fit(builder: MachineBuilder, offset: Operand, constant: int, form: str) -> tuple[Operand, int]:
    """Keep the constant for the instruction's offset field if it fits, and else add it now."""
    if isinstance(offset, int):
        offset, constant = 0, (offset + constant) & WORD
    if constant in offset_range(form, builder.kernel.target.generation):
        return offset, constant
    if offset == 0:
        return constant, 0
    return builder.compute("v_add_u32" if is_vgpr(offset) else "s_add_i32", offset, constant), 0


def scalar_load(builder: MachineBuilder, start: Operand, offset: Operand, constant: int) -> Operand:
    if isinstance(offset, int):
        offset, constant = (offset + constant) & WORD, 0
        if offset >= 1 << 20:
            offset = builder.compute("s_mov_b32", offset)
    else:
        offset, constant = fit(builder, offset, constant, "smem")
    result = builder.kernel.new_register("s")
    builder.emit("s_load_dword", result, start, offset, offset=constant)
    return result

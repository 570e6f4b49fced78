"""Selects a load, a store or an atomic, in each kind of memory.

After lower_pointers an address has three parts: `load p[k + 8 bytes]` means the array's *start*,
plus an *offset* that is computed, plus a *constant*. Each kind of instruction adds some of these
by itself, and we add the others first.

    memory    instruction             it adds
    global    s_load                  a start and an offset, both in SGPRs
    global    global_ (gfx906)        a start in SGPRs, an offset in a VGPR, and a constant
    global    flat_ (gfx803)          nothing: each lane gives a whole 64-bit address
    LDS       ds_                     an offset in a VGPR, and a constant
    private   buffer_                 the lane's own scratch, an offset in a VGPR, and a constant
"""

from dataclasses import dataclass
from typing import NamedTuple

from tinygcn.gcn.abi import SCRATCH_DESCRIPTOR
from tinygcn.gcn.encoding import offset_range
from tinygcn.gcn.machine import M0, Operand, Register, is_vgpr
from tinygcn.ir.data import Instruction
from tinygcn.numeric import WORD
from tinygcn.passes.isel_builder import MachineBuilder, Selection, halves, is_uniform


class Names(NamedTuple):
    """An operation's opcodes. `_rtn` means that an atomic returns the old value."""

    vector: str  # to follow `global_`, `flat_` or `buffer_`
    lds: str


WITH_RESULT = {
    "load": Names("load_dword", "ds_read_b32"),
    "atomic_add": Names("atomic_add_rtn", "ds_add_rtn_u32"),
    "atomic_min": Names("atomic_smin_rtn", "ds_min_rtn_i32"),
    "atomic_max": Names("atomic_smax_rtn", "ds_max_rtn_i32"),
}
WITHOUT_RESULT = {
    "store": Names("store_dword", "ds_write_b32"),
    "atomic_add": Names("atomic_add", "ds_add_u32"),
    "atomic_min": Names("atomic_smin", "ds_min_i32"),
    "atomic_max": Names("atomic_smax", "ds_max_i32"),
}


@dataclass
class Access:
    names: Names
    results: list[Register]  # none or one
    start: Operand
    offset: Operand
    constant: int
    data: list[Operand]  # none, or what a store or an atomic takes to memory


def select_access(state: Selection, instruction: Instruction) -> Operand:
    builder = state.builder
    start, offset, *data = [state.operand(operand) for operand in instruction.operands]
    constant = instruction.offset or 0
    if "scalar" in instruction.marks and is_uniform(instruction):  # see annotate_uniform
        return scalar_load(builder, start, offset, constant)

    if instruction.result:
        names, results = WITH_RESULT[instruction.op], [builder.kernel.new_register("v")]
    else:
        names, results = WITHOUT_RESULT[instruction.op], []
    data = [builder.in_vgpr(operand) for operand in data]
    access = Access(names, results, start, offset, constant, data)

    if instruction.marks["space"] == "global":
        global_access(builder, access)
    elif instruction.marks["space"] == "lds":
        lds_access(builder, access)
    else:
        private_access(builder, access)
    return results[0] if results else 0


def scalar_load(builder: MachineBuilder, start: Operand, offset: Operand, constant: int) -> Operand:
    start = builder.in_sgpr_pair(start)
    if isinstance(offset, int):  # then the sum can stand in the SGPR's place, if it has 20 bits
        offset, constant = (offset + constant) & WORD, 0
        if offset >= 2**20:
            offset = builder.compute("s_mov_b32", offset)
    else:
        offset, constant = fit(builder, offset, constant, "smem")

    result = builder.kernel.new_register("s")
    builder.emit("s_load_dword", result, start, offset, offset=constant)
    return result


def global_access(builder: MachineBuilder, access: Access) -> None:
    start = builder.in_sgpr_pair(access.start)  # it is a constant if the pointer is undef
    form = "global" if builder.kernel.target.generation == 9 else "flat"
    offset, constant = fit(builder, access.offset, access.constant, form)

    operands: list[Operand]
    if form == "flat":
        operands = [whole_address(builder, start, offset), *access.data]
    elif is_vgpr(start):  # lanes have different arrays; `off` says that there is no scalar start
        operands = [whole_address(builder, start, offset), *access.data, "off"]
    else:
        operands = [builder.in_vgpr(offset), *access.data, start]
    builder.emit(f"{form}_{access.names.vector}", *access.results, *operands, offset=constant)


def whole_address(builder: MachineBuilder, start: Register, offset: Operand) -> Register:
    return builder.compute("v_mad_u64_u32", offset, 1, start)


def lds_access(builder: MachineBuilder, access: Access) -> None:
    offset, constant = add_start(builder, access, "ds")
    address = builder.in_vgpr(offset)
    if builder.kernel.target.generation == 8:  # it checks LDS addresses against m0: allow them all
        builder.emit("s_mov_b32", M0, WORD)
    builder.emit(access.names.lds, *access.results, address, *access.data, offset=constant)


def private_access(builder: MachineBuilder, access: Access) -> None:
    offset, constant = add_start(builder, access, "buffer")
    address = "off" if offset == 0 else builder.in_vgpr(offset)
    operands = [*access.results, *access.data, address, SCRATCH_DESCRIPTOR, 0]
    builder.emit(f"buffer_{access.names.vector}", *operands, offset=constant)


def add_start(builder: MachineBuilder, access: Access, form: str) -> tuple[Operand, int]:
    """In LDS and scratch the start has 32 bits, and is a constant unless a phi or select chose."""
    start, _ = halves(access.start)
    if isinstance(start, int):
        return fit(builder, access.offset, access.constant + start, form)
    offset = builder.compute("v_add_u32", start, access.offset)
    return fit(builder, offset, access.constant, form)


def fit(builder: MachineBuilder, offset: Operand, constant: int, form: str) -> tuple[Operand, int]:
    """An offset and a constant with the same sum, of which the constant fits the instruction."""
    allowed = offset_range(form, builder.kernel.target.generation)
    if isinstance(offset, int):
        total = (offset + constant) & WORD
        return (0, total) if total in allowed else (total, 0)

    if constant in allowed:
        return offset, constant
    add = "v_add_u32" if is_vgpr(offset) else "s_add_i32"
    return builder.compute(add, offset, constant), 0

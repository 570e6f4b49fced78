"""Writes amdhsa assembly: the code, a descriptor for the hardware, and metadata for the driver.

Code alone cannot be launched. The *descriptor* tells the hardware how many registers and how much
memory to set aside for a wave, which values to preload into SGPRs, and how floats behave. The
*metadata* tells the driver where each argument goes. The assembler checks neither against the
code: a register count that is too low lets one wave overwrite another's registers.

    before                      after
      v_mov_b32 v1, 0           ...
      s_endpgm                  .globl k
    .amdhsa_kernel k            ...
    .amdhsa_next_free_vgpr 2      v_mov_b32 v1, 0
    .amdhsa_next_free_sgpr 8    ...
                                  .amdhsa_kernarg_size 12
                                ...
                                amdhsa.kernels:
                                ...

Expects: finished machine code. Leaves: `program.assembly`, for code object version 5.
In LLVM: AMDGPUAsmPrinter. It can also write the binary directly.
"""

from dataclasses import replace

from tinygcn.errors import ProgramError
from tinygcn.gcn.abi import ENTRY_REGISTERS, kernarg_layout
from tinygcn.gcn.encoding import size_in_bytes
from tinygcn.gcn.machine import VCC, MachineBlock, MachineKernel, descriptor_text
from tinygcn.gcn.target import WAVE_SIZE
from tinygcn.ir.data import Function
from tinygcn.ir.program import Program

BRANCH_REACH = 2**17  # bytes: a branch holds a signed 16-bit count of dwords


def emitter(program: Program) -> None:
    lines = [f'.amdgcn_target "{program.target.triple}"', ".amdhsa_code_object_version 5"]
    entries = []
    for number, function in enumerate(program.kernels):
        kernel, name = program.machine[function.name], function.name
        check_branches(kernel)
        lines += ["", ".text", f".globl {name}", ".p2align 8", f".type {name},@function"]
        lines += [str(with_local_labels(kernel, f".L{number}_")), f".size {name}, .-{name}"]
        lines += ["", ".rodata", ".p2align 6", descriptor_text(name, descriptor(kernel, function))]
        entries += metadata(kernel, function)
    lines += ["", ".amdgpu_metadata", "---", "amdhsa.version: [1, 2]"]
    lines += [f"amdhsa.target: {program.target.triple}", "amdhsa.kernels:", *entries]
    program.assembly = "\n".join([*lines, "...", ".end_amdgpu_metadata", ""])


def with_local_labels(kernel: MachineKernel, prefix: str) -> MachineKernel:
    """A copy whose labels start with `prefix`. One in `.L` stays out of the symbol table."""
    blocks: list[MachineBlock] = []
    for block in kernel.blocks:
        if not block.label.endswith("$") or not blocks:  # control_flow's, and only fallen into
            blocks.append(MachineBlock(prefix + block.label))
        for each in block.instructions:
            if each.form == "branch":
                each = each.beside(each.op, f"{prefix}{each.operands[0]}")
            blocks[-1].instructions.append(each)
    return replace(kernel, blocks=blocks)


def check_branches(kernel: MachineKernel) -> None:
    address, labels, branches = 0, {}, []
    for block in kernel.blocks:
        labels[block.label] = address
        for instruction in block.instructions:
            address += size_in_bytes(instruction)
            if instruction.form == "branch":
                branches.append((address, instruction))
    for address, branch in branches:
        if not -BRANCH_REACH <= labels[str(branch.operands[0])] - address < BRANCH_REACH:
            raise ProgramError(branch.line, "this branch would jump over more than 128 KiB of code")


def descriptor(kernel: MachineKernel, function: Function) -> dict[str, int]:
    return {
        **kernel.descriptor,  # LDS and scratch sizes from isel, register counts from regalloc
        "kernarg_size": kernarg_layout([parameter.type for parameter in function.parameters])[1],
        **ENTRY_REGISTERS,
        "reserve_flat_scratch": 0,  # we reach scratch through a buffer descriptor
        "float_denorm_mode_32": 3,  # keep denormals; by default they are flushed to zero
    }


def metadata(kernel: MachineKernel, function: Function) -> list[str]:
    """One kernel's entry, in YAML. `!str` keeps a name such as `true` or `nan` a string."""
    places, size = kernarg_layout([parameter.type for parameter in function.parameters])
    fields = {
        "symbol": f"!str {kernel.name}.kd",
        "kernarg_segment_size": size,
        "kernarg_segment_align": 16,
        "group_segment_fixed_size": kernel.descriptor["group_segment_fixed_size"],
        "private_segment_fixed_size": kernel.descriptor["private_segment_fixed_size"],
        "wavefront_size": WAVE_SIZE,
        "sgpr_count": kernel.descriptor["next_free_sgpr"] + VCC.size,
        "vgpr_count": kernel.descriptor["next_free_vgpr"],
        "max_flat_workgroup_size": kernel.group_size,
        "reqd_workgroup_size": [kernel.group_size, 1, 1],
    }
    lines = [f"  - .name: !str {kernel.name}"]
    lines += [f"    .{key}: {value}" for key, value in fields.items()]
    lines += ["    .args:"] if places else []
    for parameter, place in zip(function.parameters, places):
        is_buffer = parameter.type.endswith("*")
        lines.append(f"      - .name: !str {parameter.name}")
        lines += [f"        .offset: {place.start}", f"        .size: {len(place)}"]
        lines.append(f"        .value_kind: {'global_buffer' if is_buffer else 'by_value'}")
        lines += ["        .address_space: global"] if is_buffer else []
    return lines

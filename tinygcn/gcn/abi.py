"""The conventions by which a driver starts a kernel: what a wave finds, and where."""

from tinygcn.gcn.machine import MachineInstruction, Register
from tinygcn.numeric import round_up

# What every kernel of ours asks the driver for. They are packed into SGPRs in this order.
ENTRY_REGISTERS = {
    "user_sgpr_private_segment_buffer": 1,
    "user_sgpr_kernarg_segment_ptr": 1,
    "system_sgpr_workgroup_id_x": 1,
    "system_sgpr_private_segment_wavefront_offset": 1,
}
SCRATCH_DESCRIPTOR, KERNARG_POINTER = Register("s", 0, 4), Register("s", 4, 2)
GROUP_ID, SCRATCH_OFFSET, LOCAL_ID = Register("s", 6), Register("s", 7), Register("v", 0)


def kernarg_layout(types: list[str]) -> tuple[list[range], int]:
    """The bytes that each argument takes in the kernarg segment, and the segment's size."""
    places, end = [], 0
    for type in types:
        size = 8 if type.endswith("*") else 4
        end = round_up(end, size) + size
        places.append(range(end - size, end))
    return places, end


def scratch_prologue() -> list[MachineInstruction]:
    """Point the scratch descriptor, which all waves are given alike, at this wave's share."""
    low, high = SCRATCH_DESCRIPTOR.parts()[:2]
    return [
        MachineInstruction("s_add_u32", [low, low, SCRATCH_OFFSET]),
        MachineInstruction("s_addc_u32", [high, high, 0]),
    ]

"""Deletes the barriers of a group that is a single wave.

The lanes of a wave run in step, and its accesses to one memory stay in order. So it has no one to
wait for. The real gain is that waitcnt need not then wait for its stores. For a group of 64 lanes:

    before                           after
    entry:                           entry:
      ds_write_b32 v0, v0              ds_write_b32 v0, v0
      s_barrier                        ds_read_b32 v0, v0 offset:4
      ds_read_b32 v0, v0 offset:4      s_endpgm
      s_endpgm

This comes late, as the passes that move accesses must still see where the barriers were.

Expects: physical registers, and no waits yet. Leaves: the same.
In LLVM: AMDGPULowerIntrinsics. It leaves a wave barrier, which costs no instruction.
"""

from tinygcn.gcn.machine import MachineKernel
from tinygcn.gcn.target import WAVE_SIZE


def drop_barriers(kernel: MachineKernel) -> None:
    if kernel.group_size > WAVE_SIZE:
        return
    for block in kernel.blocks:
        block.instructions = [each for each in block.instructions if each.op != "s_barrier"]

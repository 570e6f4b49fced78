"""The starter of the emitter warm-up: the stock text around a descriptor of our own."""

import re

from tinygcn.gcn.machine import descriptor_text
from tinygcn.passes import emitter as stock


def fields(kernel):
    """The descriptor of a MachineKernel, without the `.amdhsa_` prefixes."""
    return {
        "next_free_vgpr": kernel.descriptor["next_free_vgpr"],
        "next_free_sgpr": kernel.descriptor["next_free_sgpr"],
        "private_segment_fixed_size": kernel.descriptor["private_segment_fixed_size"],
        "user_sgpr_private_segment_buffer": 1,
        "user_sgpr_kernarg_segment_ptr": 1,
    }


def emitter(program):
    stock.emitter(program)
    program.assembly = re.sub(
        r"(?s)\.amdhsa_kernel (\S+).*?\.end_amdhsa_kernel",
        lambda found: descriptor_text(found[1], fields(program.machine[found[1]])),
        program.assembly,
    )

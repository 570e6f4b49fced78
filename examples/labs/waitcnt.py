"""The starter of the waitcnt lab: the wave waits for each access at once. Right, and slow."""

from tinygcn.gcn.machine import MachineKernel
from tinygcn.gcn.opcodes import COUNTERS


def waitcnt(kernel: MachineKernel) -> None:
    for block in kernel.blocks:
        code = []
        for instruction in block.instructions:
            code.append(instruction)
            if instruction.form in COUNTERS:
                counts = {COUNTERS[instruction.form]: 0}
                code.append(instruction.beside("s_waitcnt", **counts))
        block.instructions = code

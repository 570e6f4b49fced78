"""x

In LLVM: SIFoldOperands.
"""

from tinygcn.gcn.machine import MachineKernel


def peephole(kernel: MachineKernel) -> None:
    pass

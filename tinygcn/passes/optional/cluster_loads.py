"""Issues independent loads together, ahead of what uses them, so that one wait covers them all.

In `kernel k(out: i32*, n: i32)`:

    before               after
    entry:               entry:
      a = load out[0]      a = load out[0]
      b = add a, 1         c = load out[n]
      c = load out[n]      b = add a, 1
      ret                  ret

Each load under way holds a register, so a batch is bounded. Nothing moves past a store, a barrier
or a wave operation.

Expects: SSA form. Leaves: the same.
In LLVM: the machine scheduler. It weighs latency against occupancy for every instruction.
"""

from tinygcn.ir.data import Function, Instruction, Variable
from tinygcn.ir.opcodes import CONVERGENT, EFFECTS

MAX_BATCH = 8


def cluster_loads(kernel: Function) -> None:
    for block in kernel.blocks:
        ordered: list[Instruction] = []
        held: list[Instruction] = []  # these need the batch, and so go after it
        late: set[Variable | None] = set()  # the results of the batch and of what is held
        loads = 0
        for instruction in block.instructions:
            is_load, is_late = instruction.op == "load", not late.isdisjoint(instruction.variables)
            starts_batch = is_load and (is_late or loads == MAX_BATCH)
            if starts_batch or instruction.op in EFFECTS + CONVERGENT:
                ordered += held
                held, late, loads, is_late = [], set(), 0, False
            (held if is_late else ordered).append(instruction)
            if is_late or is_load:
                late.add(instruction.result)
                loads += is_load
        block.instructions = ordered

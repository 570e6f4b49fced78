"""Replaces a loop whose trip count is known by that many copies of its body.

The counter and the branch go away, and what depended on the counter becomes constant: offsets
that fit in an instruction, and indices that let a private array live in registers.

    before                                after
      br loop                               br loop
    loop:                                 loop:
      k = phi [0, entry], [next, loop]      store out[0], i
      store out[k], i                       next = add 0, 1
      next = add k, 1                       more = lt next, 2
      more = lt next, 2                     br loop.1
      br more, loop, done                 loop.1:
    done:                                   store out[next], i
                                            next.1 = add next, 1
                                            more.1 = lt next.1, 2
                                            br done
                                          done:

We find the trip count by running the loop on what is constant, so any counter will do: one that
halves, as in a reduction, as well as one that steps.

Expects: SSA form. It skips loops that are not tested at their one latch. Leaves: SSA form.
In LLVM: LoopUnroll. It also unrolls in part, when the count is large or unknown.
"""

from tinygcn.ir.data import Block, Constant, Function, Value, constant
from tinygcn.ir.edit import copy_blocks, fold_constants, jump
from tinygcn.ir.loops import Loop, disjoint_loops, find_loops
from tinygcn.ir.ssa import build_ssa, leave_ssa

MAX_TRIPS = 32
MAX_SIZE = 400  # instructions, of one loop once unrolled
MAX_KERNEL = 2000  # instructions, beyond which a kernel is not grown


def unroll(kernel: Function) -> None:
    loops = find_loops(kernel)
    room = MAX_KERNEL - len(kernel.instructions())
    chosen: dict[Loop, int] = {}
    for loop, size in disjoint_loops(loops, chosen, MAX_SIZE):
        trips = count_trips(loop, loops.blocks(loop), min(MAX_TRIPS, min(MAX_SIZE, room) // size))
        if trips:
            chosen[loop] = trips
            room -= (trips - 1) * size
    if not chosen:
        return
    leave_ssa(kernel)
    for loop, trips in chosen.items():
        blocks, header, latch = loops.blocks(loop), loop.header, loop.latches[0]
        rounds = [{header: header, latch: latch}]
        rounds += [copy_blocks(kernel, blocks) for _ in range(trips - 1)]
        exit = next(side for side in latch.successors if side is not header)
        for this, following in zip(rounds, [*(each[header] for each in rounds[1:]), exit]):
            this[latch].instructions[-1] = jump(following, latch.terminator.line)
    build_ssa(kernel)


def count_trips(loop: Loop, blocks: list[Block], most: int) -> int:
    """How often the body runs unless it is left early; 0 if unknown, or more than `most`."""
    source, latch = loop.preheader, loop.latches[0]
    if not source or len(loop.latches) > 1 or not any(block is latch for block, _ in loop.exits):
        return 0
    known: dict[Value, Value] = {}
    for trips in range(1, most + 1):
        incoming = {phi.result: phi.operands[phi.labels.index(source)] for phi in loop.header.phis}
        known = {result: known.get(value, value) for result, value in incoming.items() if result}
        for instruction in (instruction for block in blocks for instruction in block.instructions):
            value = fold_constants(instruction, [known.get(v, v) for v in instruction.operands])
            if value and instruction.result:
                known[instruction.result] = value
        condition = known.get(latch.terminator.operands[0])
        if not isinstance(condition, Constant):
            return 0
        if latch.successors[0 if condition == constant(True) else 1] is not loop.header:
            return trips
        source = latch
    return 0

"""Replaces a loop whose trip count is known by that many copies of its body.

The counter and the branch go away, and what depended on the counter becomes constant: offsets
that fit in an instruction, and indices that let a private array live in registers.

In `kernel k(out: i32*, n: i32)`:

    before                                after
    entry:                                entry:
      br loop                               br loop
    loop:                                 loop:
      k = phi [0, entry], [next, loop]      store out[0], n
      store out[k], n                       next = add 0, 1
      next = add k, 1                       more = lt next, 2
      more = lt next, 2                     br loop.1
      br more, loop, done                 loop.1:
    done:                                   store out[next], n
      ret                                   next.1 = add next, 1
                                            more.1 = lt next.1, 2
                                            br done
                                          done:
                                            ret

We find the trip count by running the loop on what is constant, so any counter will do: one that
halves, as in a reduction, as well as one that steps.

Expects: SSA form. It skips loops that are not tested at their one latch. Leaves: SSA form.
In LLVM: LoopUnroll. It also unrolls in part, when the count is large or unknown.
"""

from tinygcn.ir.data import FALSE, TRUE, Block, Function, Value
from tinygcn.ir.edit import copy_blocks, jump_instead
from tinygcn.ir.loops import Loop, find_loops
from tinygcn.ir.simplify import fold_constants
from tinygcn.ir.ssa import build_ssa, leave_ssa
from tinygcn.passes.optional.growth import holds_any, room_to_grow, size_of

MAX_TRIPS = 32
MAX_SIZE = 400  # instructions, of one loop once unrolled


def unroll(kernel: Function) -> None:
    loops = find_loops(kernel)
    room = room_to_grow(kernel)
    chosen: dict[Loop, int] = {}
    for loop in loops.all:
        size = size_of(loop)
        most = min(MAX_TRIPS, MAX_SIZE // size, room // size)
        trips = count_trips(loop, loops.blocks(loop), most)
        if trips and not holds_any(loop, chosen):
            chosen[loop] = trips
            room -= (trips - 1) * size
    if not chosen:
        return

    leave_ssa(kernel)
    for loop, trips in chosen.items():
        unroll_loop(kernel, loop, loops.blocks(loop), trips)
    build_ssa(kernel)


def count_trips(loop: Loop, blocks: list[Block], most: int) -> int:
    """How often the body runs unless it is left early; 0 if unknown, or more than `most`."""
    latch = loop.latches[0]
    is_tested_at_latch = any(source is latch for source, _ in loop.exits)
    if not loop.preheader or len(loop.latches) > 1 or not is_tested_at_latch:
        return 0

    known: dict[Value, Value] = {}
    came_from = loop.preheader
    for trips in range(1, most + 1):
        known = run_iteration(blocks, came_from, known)
        outcome = known.get(latch.terminator.operands[0])
        if outcome not in (TRUE, FALSE):
            return 0
        yes, no = latch.successors
        target = yes if outcome == TRUE else no
        if target is not loop.header:
            return trips
        came_from = latch
    return 0


def run_iteration(
    blocks: list[Block], came_from: Block, earlier: dict[Value, Value]
) -> dict[Value, Value]:
    """What is known in one iteration, given what was known in the one before."""
    known: dict[Value, Value] = {}
    for phi in blocks[0].phis:
        assert phi.result
        incoming = phi.value_from(came_from)
        known[phi.result] = earlier.get(incoming, incoming)

    for block in blocks:
        for instruction in block.instructions:
            operands = [known.get(operand, operand) for operand in instruction.operands]
            value = fold_constants(instruction, operands)
            if value and instruction.result:
                known[instruction.result] = value
    return known


def unroll_loop(kernel: Function, loop: Loop, blocks: list[Block], trips: int) -> None:
    [latch] = loop.latches
    [exit_block] = [side for side in latch.successors if side is not loop.header]
    copies = [copy_blocks(kernel, blocks) for _ in range(trips - 1)]

    last_latch = latch
    for twins in copies:
        jump_instead(last_latch, twins[loop.header])
        last_latch = twins[latch]
    jump_instead(last_latch, exit_block)

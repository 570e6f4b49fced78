"""Runs four iterations of a short loop at a time, for as long as four are left.

A wave waits some 300 cycles for a load. In a short loop it has nothing else to do, so it waits once
in each iteration. With four iterations in one block, the scheduler starts their loads together, and
the wave waits once for all four. Neighbouring loads may even become one.

In `kernel k(n: i32)`:

    before                                after
    entry:                                entry:
      br loop                               limit = max n, -2147483645
    loop:                                   limit.1 = sub limit, 3
      k = phi [0, entry], [next, loop]      has_four = lt 0, limit.1
      next = add k, 1                       br has_four, loop.fast, loop.rest
      more = lt next, n                   loop.fast:
      br more, loop, done                   br loop.1
    done:                                 loop.1:
      ret                                   k = phi [0, loop.fast], [next.3, loop.4]
                                            next = add k, 1
                                            more = lt next, n
                                            br loop.2
                                          loop.2:
                                            next.1 = add next, 1
                                            more.1 = lt next.1, n
                                            br loop.3
                                          loop.3:
                                            next.2 = add next.1, 1
                                            more.2 = lt next.2, n
                                            br loop.4
                                          loop.4:
                                            next.3 = add next.2, 1
                                            more.3 = lt next.3, n
                                            has_four.1 = lt next.3, limit.1
                                            br has_four.1, loop.1, loop.after
                                          loop.after:
                                            has_any = lt next.3, n
                                            br has_any, loop.rest, done
                                          loop.rest:
                                            k.1 = phi [0, entry], [next.3, loop.after]
                                            br loop
                                          loop:
                                            k.2 = phi [k.1, loop.rest], [next.4, loop]
                                            next.4 = add k.2, 1
                                            more.4 = lt next.4, n
                                            br more.4, loop, done
                                          done:
                                            ret

The old loop stays, for the iterations that are left over. If lanes differed in their trip counts,
the wave would run the most of each loop that any lane needs, so such loops are left alone.

Expects: SSA form, with address spaces. It takes loops of one block that count up to a limit.
Leaves: SSA form.
In LLVM: LoopUnroll, which calls this runtime unrolling.
"""

from typing import NamedTuple

from tinygcn.ir.data import Block, Function, Instruction, Value
from tinygcn.ir.edit import Builder, branch, copy_blocks, jump, jump_instead, new_block
from tinygcn.ir.loops import Loop, find_loops
from tinygcn.ir.opcodes import CONVERGENT
from tinygcn.ir.ssa import build_ssa, leave_ssa
from tinygcn.numeric import SIGN
from tinygcn.passes.optional.bounds import limit_of, step_of
from tinygcn.passes.optional.growth import room_to_grow, size_of
from tinygcn.passes.optional.guess_divergence import likely_divergent

COPIES = 4
MAX_SIZE = 48  # instructions, of the loop as it is
MAX_STEP = 2**16


class Counter(NamedTuple):
    """The loop goes round while `stepped`, which is the counter plus `step`, is below `limit`."""

    first: Value
    stepped: Value
    step: int
    limit: Value


def unroll_partly(kernel: Function) -> None:
    candidates = [loop for loop in find_loops(kernel).all if is_short_block(loop)]
    if not candidates:
        return
    definition = kernel.definitions()
    divergent = likely_divergent(kernel)
    room = room_to_grow(kernel)

    chosen = []
    for loop in candidates:
        counter = find_counter(loop, definition)
        growth = COPIES * size_of(loop)
        if counter and growth <= room and divergent.isdisjoint([counter.first, counter.limit]):
            chosen.append((loop, counter))
            room -= growth
    if not chosen:
        return

    leave_ssa(kernel)
    for loop, counter in chosen:
        assert loop.preheader
        add_fast_loop(kernel, loop.preheader, loop.header, counter)
    build_ssa(kernel)


def is_short_block(loop: Loop) -> bool:
    if len(loop.members) > 1 or not loop.preheader or size_of(loop) > MAX_SIZE:
        return False
    return not any(each.op in CONVERGENT for each in loop.header.instructions)


def find_counter(loop: Loop, definition: dict[Value, Instruction]) -> Counter | None:
    assert loop.preheader
    body = loop.header
    computed_in_loop = {each.result for each in body.instructions}
    for phi in body.phis:
        stepped = phi.value_from(body)
        step = step_of(phi, stepped, definition)
        limit = limit_of(stepped, body, body, definition)
        if step and step <= MAX_STEP and limit and limit not in computed_in_loop:
            return Counter(phi.value_from(loop.preheader), stepped, step, limit)
    return None


def add_fast_loop(kernel: Function, preheader: Block, body: Block, counter: Counter) -> None:
    test = body.terminator
    _, exit_block = body.successors
    copies = [copy_blocks(kernel, [body])[body] for _ in range(COPIES)]
    for this, following in zip(copies, copies[1:]):
        jump_instead(this, following)

    # Four iterations are left while the counter is more than three steps below the limit. The
    # `max` keeps the subtraction from wrapping round.
    builder = Builder(kernel, test)
    slack = (COPIES - 1) * counter.step
    safe_limit = builder.emit("max", counter.limit, -SIGN + slack, name="limit")
    early_limit = builder.emit("sub", safe_limit, slack, name="limit")
    has_four = builder.emit("lt", counter.first, early_limit, name="has_four")
    to_fast = new_block(kernel, f"{body.name}.fast", [jump(copies[0], test.line)])
    to_rest = new_block(kernel, f"{body.name}.rest", [jump(body, test.line)])
    preheader.instructions[-1:] = [
        *builder.instructions,
        branch(has_four, to_fast, to_rest, test.line),
    ]

    # After the fast loop, the old one runs if any iteration is left.
    builder = Builder(kernel, test)
    has_any = builder.emit("lt", counter.stepped, counter.limit, name="has_any")
    builder.instructions.append(branch(has_any, to_rest, exit_block, test.line))
    after = new_block(kernel, f"{body.name}.after", builder.instructions)

    builder = Builder(kernel, test)
    has_four = builder.emit("lt", counter.stepped, early_limit, name="has_four")
    builder.instructions.append(branch(has_four, copies[0], after, test.line))
    last_copy = copies[-1]
    last_copy.instructions[-1:] = builder.instructions

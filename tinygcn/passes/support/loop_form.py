"""Gives each loop a preheader, one latch, and a phi for each value that leaves it.

The preheader is the place to prepare the loop's masks. The one latch is where all lanes that go
round again meet. And a value that leaves needs a second name, as it can be uniform inside the
loop and divergent after it, when lanes leave at different times.

    before                                after
      br loop                               br loop
    loop:                                 loop:
      k = phi [0, entry], [next, loop]      k = phi [0, entry], [next, loop]
      next = add k, 1                       next = add k, 1
      more = lt next, i                     more = lt next, i
      br more, loop, done                   br more, loop, done
    done:                                 done:
      store out[i], next                    next.1 = phi [next, loop]
                                            store out[i], next.1

Expects: SSA form, with natural loops. Leaves: the same, in loop form.
In LLVM: LoopSimplify and LCSSA. They also give each loop exit blocks of its own.
"""

from tinygcn.ir.data import Block, Function
from tinygcn.ir.edit import jump, new_block, redirect
from tinygcn.ir.loops import find_loops
from tinygcn.ir.ssa import build_ssa, leave_ssa


def loop_form(function: Function) -> None:
    loops = find_loops(function)
    if not loops.all:
        return
    leave_ssa(function)
    for loop in loops.all:
        if not loop.preheader:
            funnel(function, [source for source, _ in loop.entries], loop.header, "preheader")
        if len(loop.latches) > 1 or loops.innermost[loop.latches[0]] is not loop:
            funnel(function, loop.latches, loop.header, "latch")
    loops = find_loops(function)
    exits = {loop: list(dict.fromkeys(target for _, target in loop.exits)) for loop in loops.all}
    build_ssa(function, {block: exits[loop] for block, loop in loops.innermost.items()})


def funnel(function: Function, sources: list[Block], header: Block, role: str) -> None:
    """Lead the edges from `sources` to `header` through one new block."""
    block = new_block(function, f"{header.name}.{role}", [jump(header, header.terminator.line)])
    for source in sources:
        redirect(source, header, block)

"""Gives each loop a preheader, one latch, and a phi for each value that leaves it.

The *preheader* is the one block that leads into the loop, and the place to prepare its masks. The
one *latch* is where all lanes that go round again meet. And a value that leaves needs a second
name, as it can be uniform inside the loop and divergent after it, when lanes exit at different
times.

In `kernel k(out: i32*, n: i32)`:

    before                                after
    entry:                                entry:
      br loop                               br loop
    loop:                                 loop:
      k = phi [0, entry], [next, loop]      k = phi [0, entry], [next, loop]
      next = add k, 1                       next = add k, 1
      more = lt next, n                     more = lt next, n
      br more, loop, done                   br more, loop, done
    done:                                 done:
      x = mul next, 3                       next.1 = phi [next, loop]
      ret                                   x = mul next.1, 3
                                            ret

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
            sources = [source for source, _ in loop.entries]
            funnel(function, sources, loop.header, "preheader")

        is_in_inner_loop = loops.innermost[loop.latches[0]] is not loop
        if len(loop.latches) > 1 or is_in_inner_loop:
            funnel(function, loop.latches, loop.header, "latch")

    # What a block of a loop assigns gets a phi in each exit block at which it is live.
    loops = find_loops(function)
    exit_blocks = {loop: loop.exit_blocks for loop in loops.all}
    exits = {block: exit_blocks[loop] for block, loop in loops.innermost.items()}
    build_ssa(function, exits)


def funnel(function: Function, sources: list[Block], header: Block, role: str) -> None:
    """Lead the edges from `sources` to `header` through one new block."""
    onward = jump(header, header.terminator.line)
    block = new_block(function, f"{header.name}.{role}", [onward])
    for source in sources:
        redirect(source, header, block)

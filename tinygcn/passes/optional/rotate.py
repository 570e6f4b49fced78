"""Moves a loop's test from its top to its bottom, with a copy ahead of the loop as a guard.

Each iteration then ends in one branch, which both tests and jumps back. For a divergent loop that
branch is `s_cbranch_execnz`: go round while any lane is left.

    before                   after
      br test                  br test.1
    test:                    test.1:
      x = load out[i]          x = load out[i]
      more = lt x, n           more = lt x, n
      br more, body, done      br more, body.preheader, done
    body:                    body.preheader:
      store out[i], n          br body
      br test                body:
    done:                      store out[i], n
                               br test
                             test:
                               x.1 = load out[i]
                               more.1 = lt x.1, n
                               br more.1, body, done
                             done:

Expects: SSA form. It skips loops that lack a preheader or a single latch. Leaves: SSA form.
In LLVM: LoopRotate.
"""

from tinygcn import graph
from tinygcn.ir.data import Function
from tinygcn.ir.edit import copy_blocks, jump, new_block, redirect
from tinygcn.ir.loops import find_loops
from tinygcn.ir.opcodes import CONVERGENT
from tinygcn.ir.ssa import build_ssa, leave_ssa

MAX_HEADER = 10  # instructions to copy, besides phis


def rotate(kernel: Function) -> None:
    loops, sources = find_loops(kernel), graph.predecessors(kernel.graph())
    chosen = []
    for loop in loops.all:
        header = loop.header
        inside = [side for side in header.successors if loops.holds(loop, side)]
        exits = len(inside) < len(header.successors)
        tests_at_top = exits and sources[inside[0]] == [header]
        jumps_back = [latch.successors for latch in loop.latches] == [[header]]
        is_small = len(header.instructions) - len(header.phis) <= MAX_HEADER
        is_convergent = any(instruction.op in CONVERGENT for instruction in header.instructions)
        if loop.preheader and tests_at_top and jumps_back and is_small and not is_convergent:
            chosen.append((loop.preheader, header, inside[0]))
    if not chosen:
        return
    leave_ssa(kernel)
    for preheader, header, body in chosen:
        guard = copy_blocks(kernel, [header])[header]
        redirect(preheader, header, guard)
        redirect(guard, body, new_block(kernel, f"{body.name}.preheader", [jump(body, body.line)]))
    build_ssa(kernel)

"""Gives each loop that has several entries a single one.

Lanes that stand at different entries of a loop have no common place to start an iteration from.
So every edge into the loop, and every edge back to its header, notes its target in a selector and
goes to a new header, which sends the lanes on. No block is copied.

    before                  after
      c = lt i, n             c = lt i, n
      br c, a, b              br c, to.a, to.b
    a:                      to.a:
      br b                    br dispatch
    b:                      to.b:
      br c, a, done           br dispatch
    done:                   dispatch:
      ret                     way = phi [1, to.a], [0, to.b], [0, to.b.1]
                              is.b = eq way, 0
                              br is.b, b, a
                            b:
                              br c, a, done
                            done:
                              ret
                            a:
                              br to.b.1
                            to.b.1:
                              br dispatch

A cycle that avoids the old header remains, as a loop inside the new one, and is mended in turn.

Expects: SSA form. Leaves: only natural loops.
In LLVM: FixIrreducible. It uses a bool for each entry where we use one integer.
"""

from tinygcn.ir.data import Function, Instruction, Variable, constant
from tinygcn.ir.edit import Builder, jump, new_block, redirect
from tinygcn.ir.loops import Loop, find_loops
from tinygcn.ir.ssa import build_ssa, leave_ssa


def fix_irreducible(function: Function) -> None:
    loops = find_loops(function)
    if not loops.irreducible:
        return
    leave_ssa(function)
    while loops.irreducible:
        for loop in loops.all:
            around = loops.left(loop.header, function.blocks[0])[1:]
            if not loop.natural and all(outer.natural for outer in around):
                add_dispatch(function, loop)
        loops = find_loops(function)
    build_ssa(function)


def add_dispatch(function: Function, loop: Loop) -> None:
    edges = [*loop.entries, *((latch, loop.header) for latch in loop.latches)]
    targets = list(dict.fromkeys(target for _, target in edges))
    selector = Variable(function.fresh("way"), "i32")
    line = loop.header.terminator.line
    dispatch = targets[-1]
    for number, target in reversed(list(enumerate(targets[:-1]))):
        builder = Builder(function, loop.header.terminator)
        chosen = builder.emit("eq", selector, number, name=f"is.{target.name}")
        branch = Instruction("br", None, [chosen], [target, dispatch], line)
        dispatch = new_block(function, "dispatch", [*builder.instructions, branch])
    for source, target in edges:
        note = Instruction("copy", selector, [constant(targets.index(target))], line=line)
        noting = new_block(function, f"to.{target.name}", [note, jump(dispatch, line)])
        redirect(source, target, noting)

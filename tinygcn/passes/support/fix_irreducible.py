"""Gives each loop that has several entries a single one.

Lanes that stand at different entries of a loop have no common place to start an iteration from.
So every edge into the loop, and every edge back to its header, notes its target in a selector and
goes to a new header, which sends the lanes on. No block is copied.

    before                  after
      c = lt i, n             c = lt i, n
      br c, a, b              br c, to.a, to.b
    a:                      ...
      br b                  dispatch:
    b:                        way = phi [1, to.a], [0, to.b], [0, to.b.1]
      br c, a, done           is.b = eq way, 0
    done:                     br is.b, enter.b, enter.a
      ret                   ...

An irreducible loop directly inside another shares its new header. Natural loops inside stay.

Expects: SSA form. Leaves: only natural loops.
In LLVM: FixIrreducible. It uses a bool for each entry where we use one integer.
"""

from collections import Counter
from dataclasses import replace

from tinygcn.ir.data import Block, Function, Instruction, Variable, constant
from tinygcn.ir.edit import Builder, copy, jump, new_block, redirect
from tinygcn.ir.loops import Edge, Loop, find_loops
from tinygcn.ir.ssa import build_ssa, leave_ssa


def fix_irreducible(function: Function) -> None:
    outermost: dict[Loop | None, Loop] = {}
    edges: dict[Loop, list[Edge]] = {}  # to lead through each new header
    for loop in reversed(find_loops(function).all):
        if not loop.natural:
            outer = outermost[loop] = outermost.get(loop.parent, loop)
            edges.setdefault(outer, list(loop.entries))
            edges[outer] += [(latch, loop.header) for latch in loop.latches]
    if edges:
        phis = {block: block.phis for block in function.blocks}
        leave_ssa(function)
        for each in edges.values():
            add_dispatch(function, each, phis)
        build_ssa(function)


def add_dispatch(
    function: Function, edges: list[Edge], phis: dict[Block, list[Instruction]]
) -> None:
    targets = list(dict.fromkeys(target for _, target in edges))
    selector, line = Variable(function.fresh("way"), "i32"), targets[0].terminator.line
    # A lane is bound for one entry, so the entries' phis can share the variables that take their
    # values through the new header. Each would otherwise cost a register.
    slots: dict[tuple[str, str, int], Variable] = {}
    notes, dispatch = {}, None
    for number, target in reversed(list(enumerate(targets))):
        notes[target], landing = [copy(selector, constant(number), line)], []
        seen = Counter[str]()
        carriers = [phi.variables[0] for phi in phis[target]]
        for carrier in (each for each in carriers if "*" not in each.type):  # spaces may differ
            stem = carrier.name.partition(".")[0]
            seen[stem] += 1
            slot = slots.setdefault((stem, carrier.type, seen[stem]), Variable(stem, carrier.type))
            notes[target].append(copy(slot, carrier, line))
            landing.append(copy(carrier, slot, line))
        onward = new_block(function, f"enter.{target.name}", [*landing, jump(target, line)])
        if dispatch:
            builder = Builder(function, targets[0].terminator)
            chosen = builder.emit("eq", selector, number, name=f"is.{target.name}")
            branch = Instruction("br", None, [chosen], [onward, dispatch], line)
            onward = new_block(function, "dispatch", [*builder.instructions, branch])
        dispatch = onward
    for source, target in edges:
        noting = [*map(replace, notes[target]), jump(onward, line)]
        redirect(source, target, new_block(function, f"to.{target.name}", noting))

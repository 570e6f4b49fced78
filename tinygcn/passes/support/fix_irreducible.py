"""Gives each loop that has several entries a single one.

Lanes that stand at different entries of a loop have no common place to start an iteration from.
So every edge into the loop, and every edge back to its header, notes its target in a selector and
goes to a new header, the *dispatch*, which sends the lanes on. No block is copied.

In `kernel k(n: i32)`:

    before             after
    entry:             entry:
      i = local_id       i = local_id
      c = lt i, n        c = lt i, n
      br c, a, b         br c, to.a, to.b
    b:                 to.a:
      br c, a, done      br dispatch
    a:                 to.b:
      br b               br dispatch
    done:              dispatch:
      ret                way = phi [0, to.a], [1, to.b], [1, to.b.1]
                         is.a = eq way, 0
                         br is.a, enter.a, enter.b
                       enter.a:
                         br a
                       enter.b:
                         br b
                       b:
                         br c, a, done
                       a:
                         br to.b.1
                       to.b.1:
                         br dispatch
                       done:
                         ret

An irreducible loop directly inside another shares its dispatch. Natural loops inside stay.

Expects: SSA form. Leaves: only natural loops.
In LLVM: FixIrreducible. It uses a bool for each entry but the last, where we use one integer.
"""

from collections import Counter

from tinygcn.ir.data import Block, Function, Instruction, Variable, constant, is_pointer
from tinygcn.ir.edit import Builder, branch, copy, jump, new_block, redirect
from tinygcn.ir.loops import Edge, Loop, find_loops
from tinygcn.ir.ssa import build_ssa, leave_ssa

# For each entry: the variables that feed its phis, each with the one that holds it in the dispatch.
Luggage = dict[Block, dict[Variable, Variable]]


def fix_irreducible(function: Function) -> None:
    groups = edges_to_gather(function)
    if not groups:
        return

    phis = {block: block.phis for block in function.blocks}
    leave_ssa(function)
    for edges in groups:
        add_dispatch(function, edges, phis)
    build_ssa(function)


def edges_to_gather(function: Function) -> list[list[Edge]]:
    """For each dispatch that is needed, the edges that are to go through it."""
    owner: dict[Loop, Loop] = {}  # for each irreducible loop, the one whose dispatch it uses
    edges: dict[Loop, list[Edge]] = {}
    for loop in reversed(find_loops(function).all):  # outer ones first
        if loop.natural:
            continue
        if loop.parent and loop.parent in owner:
            owner[loop] = owner[loop.parent]
        else:
            owner[loop] = loop
            edges[loop] = list(loop.entries)
        edges[owner[loop]] += [(latch, loop.header) for latch in loop.latches]
    return list(edges.values())


def add_dispatch(
    function: Function, edges: list[Edge], phis: dict[Block, list[Instruction]]
) -> None:
    targets = list(dict.fromkeys(target for _, target in edges))
    selector = Variable(function.fresh("way"), "i32")
    line = targets[0].terminator.line
    luggage = share_variables(targets, phis)

    # A block to enter each target by, and ahead of those a chain of tests, built from its end.
    landings = []
    for target in targets:
        unpack = [copy(own, shared, line) for own, shared in luggage[target].items()]
        landings.append(new_block(function, f"enter.{target.name}", [*unpack, jump(target, line)]))
    dispatch = landings[-1]
    for number in reversed(range(len(targets) - 1)):
        builder = Builder(function, targets[0].terminator)
        is_chosen = builder.emit("eq", selector, number, name=f"is.{targets[number].name}")
        builder.instructions.append(branch(is_chosen, landings[number], dispatch, line))
        dispatch = new_block(function, "dispatch", builder.instructions)

    # A block on each edge, which notes where its lanes are bound.
    for source, target in edges:
        note = copy(selector, constant(targets.index(target)), line)
        pack = [copy(shared, own, line) for own, shared in luggage[target].items()]
        on_edge = new_block(function, f"to.{target.name}", [note, *pack, jump(dispatch, line)])
        redirect(source, target, on_edge)


def share_variables(targets: list[Block], phis: dict[Block, list[Instruction]]) -> Luggage:
    """Let the entries' phis share the variables that take their values through the dispatch.

    A lane is bound for one entry, so that is safe, and each would otherwise cost a register. Any
    pairing is right. Pairing those that come from one source variable leaves the fewest copies.
    """
    shared: dict[tuple[str, str, int], Variable] = {}
    luggage: Luggage = {}
    for target in targets:
        luggage[target] = {}
        seen = Counter[str]()
        for phi in phis[target]:
            [own] = phi.variables  # leave_ssa has made it a copy
            if is_pointer(own):  # two pointers may be of different address spaces
                continue
            stem, _, _ = own.name.partition(".")
            seen[stem] += 1
            key = (stem, own.type, seen[stem])
            luggage[target][own] = shared.setdefault(key, Variable(stem, own.type))
    return luggage

"""Into and out of SSA form.

The language lets a variable be assigned many times. So a pass that rewires the graph need not
mend phis: it calls `leave_ssa`, copies and redirects as it likes, and calls `build_ssa`.
"""

from collections import defaultdict
from typing import NamedTuple

from tinygcn import graph
from tinygcn.ir.data import UNDEF, Block, Function, Instruction, Value, Variable
from tinygcn.ir.edit import copy, remove_unreachable

Phis = dict[Block, dict[Variable, Instruction]]  # a block's new phis, by the variable each is for
Live = dict[Block, set[Variable]]


class Assignment(NamedTuple):
    """What a variable holds at some point, and the source line that put it there."""

    value: Value
    line: int


def leave_ssa(function: Function) -> None:
    """Turn each phi into copies through a variable of its own, so that phis still read together."""
    for block in function.blocks:
        for phi in block.phis:
            assert phi.result
            carrier = Variable(phi.result.name, phi.result.type)
            for value, source in zip(phi.operands, phi.labels):
                source.instructions.insert(-1, copy(carrier, value, phi.line_from(source)))

            phi.op = "copy"
            phi.operands = [carrier]
            phi.labels = []


def build_ssa(function: Function, exits: dict[Block, list[Block]] | None = None) -> None:
    """Give each assignment its own variable, add phis, and drop copies (Cytron and others).

    A value assigned in a block also gets a phi in that block's `exits`, if it is live there.
    """
    remove_unreachable(function)
    leave_ssa(function)

    successors = function.graph()
    dominator = graph.dominators(successors)
    frontier = graph.frontiers(successors, dominator)
    if exits:
        for block, targets in exits.items():
            frontier[block] += targets

    live_in = live_variables(function)
    phis = place_phis(function, frontier, live_in)
    rename(function, dominator, phis, live_in)


def live_variables(function: Function) -> Live:
    uses = {}
    for block in function.blocks:
        uses[block] = block_uses = graph.Uses[Variable](set(), set())
        for instruction in block.instructions:
            results = [instruction.result] if instruction.result else []
            block_uses.add(instruction.variables, results)
    live_in, _ = graph.liveness(function.graph(), uses)
    return live_in


def place_phis(function: Function, frontier: dict[Block, list[Block]], live_in: Live) -> Phis:
    """Add an empty phi wherever two assignments of a live variable can meet."""
    assigned_in: dict[Variable, list[Block]] = defaultdict(list)
    last_line = {}
    for block in function.blocks:
        for instruction in block.instructions:
            if instruction.result:
                assigned_in[instruction.result].append(block)
                last_line[instruction.result] = instruction.line

    phis: Phis = {block: {} for block in function.blocks}
    for variable, work in assigned_in.items():
        while work:
            for join in frontier[work.pop()]:
                if variable in live_in[join] and variable not in phis[join]:
                    phis[join][variable] = Instruction("phi", variable, line=last_line[variable])
                    work.append(join)  # a phi is an assignment too
    return phis


def rename(function: Function, dominator: dict[Block, Block], phis: Phis, live_in: Live) -> None:
    """Walk the dominator tree. Unless it has a phi, a variable holds what it held in the parent."""
    entry = function.blocks[0]
    at_end = {entry: {each: Assignment(each, function.line) for each in function.parameters}}
    taken = {parameter.name for parameter in function.parameters}

    for block in graph.preorder(dominator):
        above = at_end[dominator[block]]
        current = {each: above[each] for each in live_in[block] if each in above}
        block.instructions[:0] = phis[block].values()
        rename_block(function, block, current, taken)
        at_end[block] = current

        for successor in block.successors:
            for variable, phi in phis[successor].items():
                value, line = current.get(variable, Assignment(UNDEF, phi.line))
                phi.add_incoming(value, block, line)


def rename_block(
    function: Function, block: Block, current: dict[Variable, Assignment], taken: set[str]
) -> None:
    """Bring `current` from the top of the block to its end. `taken` holds the names given out."""
    kept = []
    for instruction in block.instructions:
        if instruction.op != "phi":
            instruction.operands = [value_of(each, current) for each in instruction.operands]

        variable = instruction.result
        if variable and instruction.op == "copy":
            current[variable] = Assignment(instruction.operands[0], instruction.line)
            continue

        if variable:
            name = function.fresh(variable.name) if variable.name in taken else variable.name
            taken.add(name)
            instruction.result = Variable(name, variable.type)
            current[variable] = Assignment(instruction.result, instruction.line)
        kept.append(instruction)
    block.instructions = kept


def value_of(operand: Value, current: dict[Variable, Assignment]) -> Value:
    if not isinstance(operand, Variable):
        return operand
    return current[operand].value if operand in current else UNDEF

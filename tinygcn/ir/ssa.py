"""Into and out of SSA form.

The language lets a variable be assigned many times. So a pass that rewires the graph need not
mend phis: it calls `leave_ssa`, copies and redirects as it likes, and calls `build_ssa`.
"""

from tinygcn import graph
from tinygcn.ir.data import UNDEF, Block, Function, Instruction, Value, Variable
from tinygcn.ir.edit import copy, remove_unreachable


def leave_ssa(function: Function) -> None:
    """Turn each phi into copies through a variable of its own, so that phis still read together."""
    for block in function.blocks:
        for phi in block.phis:
            assert phi.result
            carrier = Variable(phi.result.name, phi.result.type)
            for value, source in zip(phi.operands, phi.labels):
                source.instructions.insert(-1, copy(carrier, value, phi.line))
            phi.op, phi.operands, phi.labels = "copy", [carrier], []


def build_ssa(function: Function, exits: dict[Block, list[Block]] | None = None) -> None:
    """Give each assignment its own variable, add phis, and drop copies (Cytron and others).

    A value assigned in a block also gets a phi in that block's `exits`, if it is live there.
    """
    remove_unreachable(function)
    leave_ssa(function)
    dominator = graph.dominators(function.graph())
    frontier = graph.frontiers(function.graph(), dominator)
    for block, targets in (exits or {}).items():
        frontier[block] += targets
    rename(function, graph.children(dominator), place_phis(function, frontier))


def place_phis(
    function: Function, frontier: dict[Block, list[Block]]
) -> dict[Block, dict[Variable, Instruction]]:
    """Add an empty phi wherever two assignments of a live variable can meet."""
    accesses = {
        block: [(i.variables, [i.result] if i.result else []) for i in block.instructions]
        for block in function.blocks
    }
    crossing, live_in, _ = graph.liveness(function.graph(), accesses)
    bit = {variable: 1 << position for position, variable in enumerate(crossing)}
    assigned, line = dict.fromkeys(function.blocks, 0), {}  # sets of variables, as bits
    for block in function.blocks:
        for instruction in block.instructions:
            if instruction.result in bit:
                assigned[block] |= bit[instruction.result]
                line[instruction.result] = instruction.line
    placed = dict.fromkeys(function.blocks, 0)
    while assigned:
        block, variables = assigned.popitem()
        for join in frontier[block]:
            if (meeting := variables & live_in[join]) and meeting & ~placed[join]:
                placed[join] |= meeting
                assigned[join] = assigned.get(join, 0) | meeting  # a phi is an assignment too
    met = {block: [crossing[k] for k in graph.members(bits)] for block, bits in placed.items()}
    return {b: {v: Instruction("phi", v, line=line[v]) for v in met[b]} for b in met}


def rename(
    function: Function,
    children: dict[Block, list[Block]],
    phis: dict[Block, dict[Variable, Instruction]],
) -> None:
    """Walk the dominator tree, knowing each variable's current value."""
    current: dict[Value, Value] = {parameter: parameter for parameter in function.parameters}
    used = {parameter.name for parameter in function.parameters}

    def read(value: Value) -> Value:
        return current.get(value, UNDEF) if isinstance(value, Variable) else value

    stack: list[Block | dict[Value, Value]] = [function.blocks[0]]
    while stack:
        block = stack.pop()
        if isinstance(block, dict):  # leaving a subtree: back to the values from before it
            current.update(block)
            continue
        before: dict[Value, Value] = {}
        instructions, block.instructions = [*phis[block].values(), *block.instructions], []
        for instruction in instructions:
            if instruction.op != "phi":
                instruction.operands = [read(operand) for operand in instruction.operands]
            if variable := instruction.result:
                before.setdefault(variable, read(variable))
                if instruction.op == "copy":
                    current[variable] = instruction.operands[0]
                    continue
                name = function.fresh(variable.name) if variable.name in used else variable.name
                used.add(name)
                current[variable] = instruction.result = Variable(name, variable.type)
            block.instructions.append(instruction)
        for successor in block.successors:
            for variable, phi in phis[successor].items():
                phi.operands.append(read(variable))
                phi.labels.append(block)
        stack += [before, *reversed(children[block])]

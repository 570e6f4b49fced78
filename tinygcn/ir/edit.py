"""The edits that several passes make: new instructions and blocks, copies, and clean-up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from tinygcn import graph
from tinygcn.ir.data import Block, Constant, Function, Instruction, Value, Variable, constant
from tinygcn.ir.opcodes import DIVISIONS, OPCODES, evaluate


@dataclass
class Builder:
    """Collects new instructions, which take their line and their names from `origin`."""

    function: Function
    origin: Instruction
    instructions: list[Instruction] = field(default_factory=list)

    def emit(self, op: str, *operands: Value | int | float, name: str = "") -> Variable:
        """Add `op operands` and return its result. A Python number stands for a constant."""
        values = [constant(each) if isinstance(each, int | float) else each for each in operands]
        type = OPCODES[op].result
        if "T" in type:
            generic = [v.type for v, t in zip(values, OPCODES[op].operands) if "T" in t and v.type]
            type = generic[0] if generic else "i32"
            type = type.removesuffix("*") if op == "load" else type
        name = name or (self.origin.result.name if self.origin.result else op)
        result = Variable(self.function.fresh(name), type)
        self.instructions.append(Instruction(op, result, values, line=self.origin.line))
        return result


def copy(result: Variable, value: Value, line: int) -> Instruction:
    return Instruction("copy", result, [value], line=line)


def jump(target: Block, line: int = 0) -> Instruction:
    return Instruction("br", labels=[target], line=line)


def new_block(function: Function, name: str, instructions: list[Instruction]) -> Block:
    function.blocks.append(Block(function.fresh(name), instructions))
    return function.blocks[-1]


def redirect(source: Block, old: Block, new: Block) -> None:
    """Make the edge from `source` to `old` lead to `new`. Phis are not mended."""
    source.terminator.labels = [new if target is old else target for target in source.successors]


def rename_predecessor(block: Block, old: Block, new: Block) -> None:
    for phi in block.phis:
        phi.labels = [new if label is old else label for label in phi.labels]


def split_block(function: Function, block: Block, position: int) -> Block:
    """Move the instructions from `position` on to a new block. The old one needs a new branch."""
    rest = new_block(function, block.name, block.instructions[position:])
    del block.instructions[position:]
    for successor in rest.successors:
        rename_predecessor(successor, block, rest)
    return rest


def gather_allocas(function: Function) -> int:
    """Move every `alloca` to the top of the first block, and count them. This may add copies."""
    assignments = Counter([*function.parameters, *(i.result for i in function.instructions())])
    allocas = []
    for block in function.blocks:
        for k, alloca in enumerate(block.instructions):
            if alloca.op == "alloca" and (variable := alloca.result):
                allocas.append(alloca)
                if assignments[variable] > 1:  # then it must still get this value here
                    alloca.result = array = Variable(function.fresh(variable.name), variable.type)
                    block.instructions[k] = copy(variable, array, alloca.line)
        block.instructions = [each for each in block.instructions if each.op != "alloca"]
    function.blocks[0].instructions[:0] = allocas
    return len(allocas)


def copy_blocks(function: Function, blocks: list[Block], prefix: str = "") -> dict[Block, Block]:
    """Add copies that branch among themselves and assign the same variables as the originals."""
    copies = {block: new_block(function, prefix + block.name, []) for block in blocks}
    for block, twin in copies.items():
        for old in block.instructions:
            new = replace(old, operands=list(old.operands), marks=dict(old.marks))
            new.labels = [copies.get(label, label) for label in old.labels]
            twin.instructions.append(new)
    return copies


def substitute(instructions: list[Instruction], values: Mapping[Value, Value]) -> None:
    """Replace each use of a key of `values`."""
    for instruction in instructions:
        instruction.operands = [values.get(operand, operand) for operand in instruction.operands]


def remove_unreachable(function: Function) -> None:
    """Keep the blocks that a path reaches, in reverse postorder, and the phi operands to match."""
    reached = graph.depth_first(function.graph())
    function.blocks = list(reached)
    for block in function.blocks:
        if len(block.successors) == 2 and block.successors[0] is block.successors[1]:
            block.instructions[-1] = jump(block.successors[0], block.terminator.line)
        for phi in block.phis:
            pairs = zip(phi.operands, phi.labels)
            kept = {p: value for value, p in pairs if p in reached and block in p.successors}
            phi.operands, phi.labels = list(kept.values()), list(kept)


def simplify(function: Function, rule: Callable[[Instruction, Builder], Value | None]) -> None:
    """Replace each instruction, of SSA form, for which `rule` returns a value.

    The rule may also edit the instruction, or emit others ahead of it. On the way, a branch on a
    constant becomes a jump, and a phi that has one value left becomes that value.
    """
    again = True
    while again:
        again = False
        values: dict[Value, Value] = {}
        order = list(graph.depth_first(function.graph()))
        sources = graph.predecessors(function.graph())
        dead: set[tuple[Block, Block]] = set()  # edges that are never taken
        visited: set[Block] = set()
        for block in order:
            live = {source for source in sources[block] if (source, block) not in dead}
            if sources[block] and not live:
                dead.update((block, successor) for successor in block.successors)
                continue
            builder = Builder(function, block.terminator)
            for instruction in block.instructions:
                builder.origin, count = instruction, len(builder.instructions)
                substitute([instruction], values)
                if instruction.op == "phi":
                    value = only_value(instruction, live) if live & visited else None
                else:
                    value = rule(instruction, builder)
                if value is not None and instruction.result:
                    values[instruction.result] = value
                    if isinstance(value, Variable) and len(builder.instructions) > count:
                        value.name = instruction.result.name  # the user's name lives on
                else:
                    builder.instructions.append(instruction)
            block.instructions, branch = builder.instructions, block.terminator
            visited.add(block)
            if branch.op == "br" and branch.operands and isinstance(branch.operands[0], Constant):
                never = branch.labels.pop(1 if branch.operands.pop() == constant(True) else 0)
                dead.update([(block, never)] if never not in branch.labels else [])
        if dead:
            remove_unreachable(function)
        for block in function.blocks:  # operands that come round a loop were not known above
            substitute(block.phis, values)
            again |= any(only_value(phi, set(phi.labels)) is not None for phi in block.phis)


def only_value(phi: Instruction, live: set[Block]) -> Value | None:
    """The value that a phi has along all live edges, if there is just one."""
    values = {value for value, source in zip(phi.operands, phi.labels) if source in live}
    values -= {phi.result}
    return values.pop() if len(values) == 1 else None


def alloca_size(alloca: Instruction) -> int:
    size = alloca.operands[0]
    assert isinstance(size, Constant)
    return size.bits


def fold_constants(instruction: Instruction, operands: Sequence[Value]) -> Constant | None:
    """The result, if these operands are constants, by the interpreter's own arithmetic."""
    values = [[each.value] for each in operands if isinstance(each, Constant) and each.type]
    if len(values) < len(operands) or not OPCODES[instruction.op].compute or not instruction.result:
        return None
    if instruction.op in DIVISIONS and values[1] == [0]:
        return None
    result = evaluate(instruction.op, instruction.result.type, values)[0]
    return constant(result) if result == result else None  # a NaN has no literal


def merge_blocks(function: Function) -> None:
    """Join each block that only jumps on to its successor, if no other block goes there."""
    simplify(function, lambda instruction, builder: None)  # such a successor now has no phis
    sources = graph.predecessors(function.graph())
    merged = set()
    for block in graph.depth_first(function.graph()):
        if block in merged:
            continue
        last = block
        while len(last.successors) == 1 and len(sources[last.successors[0]]) == 1:
            merged.add(last := last.successors[0])
            block.instructions[-1:] = last.instructions
        for successor in last.successors if last is not block else ():
            rename_predecessor(successor, last, block)
    function.blocks = [block for block in function.blocks if block not in merged]

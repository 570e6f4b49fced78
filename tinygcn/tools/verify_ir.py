"""Checks that a function is well formed, and still has what earlier passes have established."""

from tinygcn import graph
from tinygcn.errors import ProgramError
from tinygcn.ir.calls import arrays_used, lds_layout
from tinygcn.ir.data import Block, Function, Instruction, LdsArray, Value, Variable
from tinygcn.ir.loops import Loops, find_loops
from tinygcn.ir.opcodes import ACCESSES, DIVISIONS
from tinygcn.ir.program import Program
from tinygcn.ir.resolve import check_blocks
from tinygcn.ir.types import check_types

REMOVED_BY = {"resolve_features": ("call", "has_dot"), "lower_pointers": ("addr",)}
REMOVED_BY["lower_division"] = (*DIVISIONS, "fdiv", "fsqrt")


def verify_function(function: Function, program: Program, facts: set[str]) -> None:
    """`facts` names the passes whose work should still hold."""
    if not function.blocks:
        require(not function.group_size, function.line, f"kernel '{function.name}' has no blocks")
        return
    blocks = set(function.blocks)
    require(len(blocks) == len(function.blocks), function.line, "a block is listed twice")
    for instruction in function.instructions():
        require(set(instruction.labels) <= blocks, instruction, "it names a block that is gone")
        for name in facts & REMOVED_BY.keys():
            require(instruction.op not in REMOVED_BY[name], instruction, f"it is left after {name}")
        if instruction.op in ACCESSES and "address_spaces" in facts:
            known = instruction.marks.get("space") in ("global", "lds", "private")
            require(known, instruction, "it has no address space")
            in_bytes = instruction.offset is not None or "lower_pointers" not in facts
            require(in_bytes, instruction, "it does not count in bytes")
    check_blocks(function)
    check_types(function, program)
    loops = find_loops(function)
    if "ssa" in facts:
        verify_ssa(function, loops, closed="loop_form" in facts)
    if "unify_exits" in facts and function.group_size:
        returns = [block for block in function.blocks if block.terminator.op == "ret"]
        require(len(returns) <= 1, function.line, "there is more than one 'ret'")
    if "lower_lds" in facts and function.group_size:
        verify_lds(function, program)
    for loop in loops.all:
        branch = loop.header.terminator
        if "fix_irreducible" in facts:
            require(loop.natural, branch, f"the {loop} has two entries")
        if "loop_form" in facts:
            one_latch = [loops.innermost[latch] for latch in loop.latches] == [loop]
            require(loop.preheader, branch, f"the {loop} needs a preheader")
            require(one_latch, branch, f"the {loop} needs one latch of its own")
    if "structurizer" in facts:
        verify_layout(function, loops)


def require(holds: object, where: Instruction | int, message: str) -> None:
    if not holds:
        line, place = (where, "") if isinstance(where, int) else (where.line, f"in '{where}': ")
        raise ProgramError(line, place + message)


def verify_ssa(function: Function, loops: Loops, closed: bool) -> None:
    """Each variable has one assignment, which dominates its uses."""
    require(len(loops.order) == len(function.blocks), function.line, "a block is unreachable")
    subtree = graph.depth_first(graph.children(graph.dominators(function.graph())))
    entry = function.blocks[0]
    place: dict[Value, tuple[Block, int]] = dict.fromkeys(function.parameters, (entry, -1))
    names = {parameter.name for parameter in function.parameters}
    for block in function.blocks:
        targets = block.successors
        require(len(set(targets)) == len(targets), block.terminator, "both targets are the same")
        for position, instruction in enumerate(block.instructions):
            require(instruction.op != "copy", instruction, "SSA form has no copies")
            if result := instruction.result:
                require(result.name not in names, instruction, f"'{result}' is assigned twice")
                names.add(result.name)
                place[result] = block, position
    for block in function.blocks:
        for position, user in enumerate(block.instructions):
            for k, operand in enumerate(user.operands):
                if not isinstance(operand, Variable):
                    continue
                require(operand in place, user, f"nothing assigns '{operand}'")
                home, when = place[operand]
                at = user.labels[k] if user.op == "phi" else block  # a phi reads on the edge
                in_order = home is not at or when < position or user.op == "phi"
                dominates = subtree[at].start in subtree[home] and in_order
                require(dominates, user, f"'{operand}' is not assigned on every path to here")
                escapes = closed and loops.left(home, at)
                require(not escapes, user, f"'{operand}' needs a phi at its loop's exit")


def verify_lds(kernel: Function, program: Program) -> None:
    words = kernel.marks.get("lds", "").split()
    readable = set(words[::2]) <= program.arrays.keys() and all(map(str.isdecimal, words[1::2]))
    require(readable, kernel.line, "the lds mark must list arrays, each with its address")
    layout: dict[LdsArray, range] = lds_layout(kernel, program)
    for array in arrays_used([kernel]):
        require(array in layout, kernel.line, f"'{array}' has no address in '{kernel.name}'")
    places = sorted(layout.values(), key=lambda place: place.start)
    apart = all(a.stop <= b.start for a, b in zip(places, places[1:]))
    require(apart, kernel.line, f"two LDS arrays overlap in '{kernel.name}'")


def verify_layout(kernel: Function, loops: Loops) -> None:
    """Loops are contiguous, only latches jump backward, and the marks fit together."""
    position = {block: number for number, block in enumerate(kernel.blocks)}
    named = {block.name: block for block in kernel.blocks}
    for loop in loops.all:
        span = position[loop.latches[0]] - position[loop.header] + 1
        require(span == len(loop.span), loop.header.terminator, f"the {loop} is not contiguous")
    for block in kernel.blocks:
        branch = block.terminator
        for target in block.successors:
            is_latch = block in loops.innermost and loops.innermost[block].header is target
            require(is_latch or position[target] > position[block], branch, "it jumps backward")
        parked = branch.marks.get("parks", "").split()
        staying = [position[target] for target in block.successors if target.name not in parked]
        if "divergent" in branch.marks and staying:
            may_stay = len(staying) == 1 and staying[0] <= position[block] + 1
            require(may_stay, branch, "its lanes must park, unless they go next or go round")
        for name in parked:
            is_target = name in named and named[name] in block.successors
            require(is_target and "waits" in named[name].marks, branch, f"'{name}' has no mask")
        ahead = [branch.marks.get("then")] * bool(parked) + block.marks.get("if_empty", "").split()
        for skip in ahead:
            is_masked = skip in named and "waits" in named[skip].marks
            require(is_masked, branch, "the wave must skip to a block that has a mask")
        if position[block]:
            parent = named.get(block.marks.get("parent", ""), block)
            require(position[parent] < position[block], branch, "its block needs an earlier parent")

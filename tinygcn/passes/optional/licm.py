"""Hoists arithmetic that is the same in every iteration out of its loops.

    before                                after
      br loop                               step = mul i, n
    loop:                                   br loop
      k = phi [0, entry], [next, loop]    loop:
      step = mul i, n                       k = phi [0, entry], [next, loop]
      next = add k, step                    next = add k, step
      more = lt next, 99                    more = lt next, 99
      br more, loop, done                   br more, loop, done
    done:                                 done:

A hoisted value holds a register during the whole loop, and registers decide how many waves can
run at once. So each loop has a budget.

Expects: SSA form. It skips loops that lack a preheader. Leaves: the same; loop form too.
In LLVM: LICM. It also hoists loads, and leaves the budget to later passes that sink values back.
"""

from collections import Counter

from tinygcn.ir.data import Block, Function, Value
from tinygcn.ir.loops import Loop, find_loops
from tinygcn.ir.opcodes import is_speculatable

MAX_HELD = 12  # values that hoisting may add to those that live through a loop


def licm(kernel: Function) -> None:
    loops = find_loops(kernel)
    uses = Counter(operand for each in kernel.instructions() for operand in each.variables)
    home: dict[Value, Block] = {}
    hoisted: set[Value] = set()
    held: Counter[Loop] = Counter()
    for block in loops.order:
        kept = []
        for instruction in block.instructions:
            operands, destination = instruction.variables, block
            # An operand that was hoisted only for this instruction gives its register back.
            growth = 1 - sum(operand in hoisted and uses[operand] == 1 for operand in operands)
            loop = loops.innermost.get(block) if is_speculatable(instruction.op) else None
            while loop and loop.preheader and held[loop] + growth <= MAX_HELD:
                if any(loops.holds(loop, home[each]) for each in operands if each in home):
                    break
                held[loop] += growth
                destination, loop = loop.preheader, loop.parent
            if destination is block:
                kept.append(instruction)
            else:
                destination.instructions.insert(-1, instruction)
            if instruction.result:
                home[instruction.result] = destination
                hoisted.update([instruction.result] if destination is not block else [])
        block.instructions = kept

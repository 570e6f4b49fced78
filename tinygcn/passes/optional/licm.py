"""Hoists arithmetic that is the same in every iteration out of its loops.

In `kernel k(n: i32)`:

    before                                after
    entry:                                entry:
      br loop                               step = mul n, n
    loop:                                   br loop
      k = phi [0, entry], [next, loop]    loop:
      step = mul n, n                       k = phi [0, entry], [next, loop]
      next = add k, step                    next = add k, step
      more = lt next, 99                    more = lt next, 99
      br more, loop, done                   br more, loop, done
    done:                                 done:
      ret                                   ret

A hoisted value holds a register during the whole loop, and registers decide how many waves can
run at once. So each loop has a budget.

Expects: SSA form. It skips loops that lack a preheader. Leaves: the same; loop form too.
In LLVM: LICM. It also hoists loads, and leaves the budget to later passes that sink values back.
"""

from collections import Counter

from tinygcn.ir.data import Block, Function, Instruction, Value
from tinygcn.ir.loops import Loop, Loops, find_loops
from tinygcn.ir.opcodes import is_speculatable

MAX_HELD = 12  # values that hoisting may add to those that live through a loop


def licm(kernel: Function) -> None:
    loops = find_loops(kernel)
    users = kernel.users()
    home: dict[Value, Block] = {}  # where each value is computed, by now
    hoisted: set[Value] = set()
    held = Counter[Loop]()

    for block in loops.order:
        kept = []
        for instruction in block.instructions:
            # An operand that was hoisted only for this instruction gives its register back.
            hoisted_operands = [each for each in instruction.variables if each in hoisted]
            freed = [each for each in hoisted_operands if len(users[each]) == 1]
            growth = 1 - len(freed)

            destination = block
            for loop in loops_it_can_leave(instruction, block, loops, home):
                if not loop.preheader or held[loop] + growth > MAX_HELD:
                    break
                held[loop] += growth
                destination = loop.preheader

            if instruction.result:
                home[instruction.result] = destination
            if instruction.result and destination is not block:
                hoisted.add(instruction.result)
                destination.instructions.insert(-1, instruction)
            else:
                kept.append(instruction)
        block.instructions = kept


def loops_it_can_leave(
    instruction: Instruction, block: Block, loops: Loops, home: dict[Value, Block]
) -> list[Loop]:
    """The loops round it that compute none of its operands, inner ones first."""
    if not is_speculatable(instruction.op):
        return []
    homes = [home[operand] for operand in instruction.variables if operand in home]

    result = []
    loop = loops.innermost.get(block)
    while loop and loop.members.isdisjoint(homes):
        result.append(loop)
        loop = loop.parent
    return result

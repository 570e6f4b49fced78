"""Turns the two branches of a divergent `a and b`, or `a or b`, into one.

On a CPU a short circuit saves work. A wave skips the second test only if all its lanes would, and
each divergent branch costs mask code. So if that test is short, we make it in all lanes.

In `kernel k(n: i32)`:

    before                  after
    entry:                  entry:
      i = local_id            i = local_id
      a = gt i, 0             a = gt i, 0
      br a, second, done      b = lt i, n
    second:                   both = select a, b, false
      b = lt i, n             br both, body, done
      br b, body, done      body:
    body:                     br done
      br done               done:
    done:                     ret
      ret

A `select` joins the two, not an `and`: where the first test fails, the second may be undef.

Expects: SSA form, with address spaces. Leaves: the same.
In LLVM: SimplifyCFG. There this is called folding a branch to a common destination.
"""

from tinygcn import graph
from tinygcn.ir.data import FALSE, TRUE, Block, Function, Value
from tinygcn.ir.edit import Builder, branch, remove_unreachable, rename_predecessor
from tinygcn.ir.loops import Graph, Loops, find_loops
from tinygcn.ir.opcodes import is_speculatable
from tinygcn.passes.optional.guess_divergence import likely_divergent

MAX_INSTRUCTIONS = 4  # of the second test


def merge_conditions(kernel: Function) -> None:
    divergent = likely_divergent(kernel)
    changed = True
    while changed:
        changed = False
        loops = find_loops(kernel)
        sources = graph.predecessors(kernel.graph())
        gone = set()
        for first in loops.order:
            if first in gone:
                continue
            while second := find_second(first, sources, loops, divergent):
                divergent.add(merge(kernel, first, second))
                gone.add(second)
                changed = True
        if changed:
            remove_unreachable(kernel)


def find_second(first: Block, sources: Graph, loops: Loops, divergent: set[Value]) -> Block | None:
    """A side of this block's branch that only makes another test, and shares a target with it."""
    if not branches_apart(first, divergent):
        return None
    for second, shared in (first.successors, first.successors[::-1]):
        is_in_same_loop = loops.innermost.get(second) is loops.innermost.get(first)
        if len(sources[second]) > 1 or not is_in_same_loop:
            continue
        if not branches_apart(second, divergent) or shared not in second.successors:
            continue

        work = second.instructions[:-1]
        is_short = len(work) <= MAX_INSTRUCTIONS
        is_harmless = all(is_speculatable(each.op) for each in work)
        phis_agree = all(phi.value_from(first) == phi.value_from(second) for phi in shared.phis)
        if is_short and is_harmless and phis_agree:
            return second
    return None


def branches_apart(block: Block, divergent: set[Value]) -> bool:
    return len(block.successors) == 2 and block.terminator.operands[0] in divergent


def merge(kernel: Function, first: Block, second: Block) -> Value:
    """Move the second test into the first block. Return the new condition."""
    [shared] = [side for side in first.successors if side is not second]
    [other] = [side for side in second.successors if side is not shared]
    [a], [b] = first.terminator.operands, second.terminator.operands
    line = second.terminator.line
    builder = Builder(kernel, second.terminator, second.instructions[:-1])

    is_and = second is first.successors[0]
    yes, no = (other, shared) if is_and else (shared, other)
    if second.successors[0] is not yes:
        b = builder.emit("not", b, name="fails")
    if is_and:
        condition = builder.emit("select", a, b, FALSE, name="both")
    else:
        condition = builder.emit("select", a, TRUE, b, name="either")

    first.instructions[-1:] = [*builder.instructions, branch(condition, yes, no, line)]
    rename_predecessor(other, second, first)
    return condition

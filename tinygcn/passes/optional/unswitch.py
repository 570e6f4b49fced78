"""Tests an invariant, uniform condition once, ahead of two copies of its loop.

On a CPU any invariant condition will do. On a GPU, if lanes disagree on it, the wave must run
both copies of the loop one after the other: nearly twice the work. So we ask the divergence marks.

    before                  after
      c = lt n, 5             c = lt n, 5
      br loop                 br c, loop.preheader, loop.preheader.1
    loop:                   loop.preheader:
      store out[i], 1         br loop
      br c, done, latch     loop:
    latch:                    store out[i], 1
      br loop                 br done
    done:                   done:
                              ret
                            loop.preheader.1:
                              br loop.1
                            loop.1:
                              store out[i], 1
                              br latch.1
                            latch.1:
                              br loop.1

Uniform means within a wave. Two waves of a group could take different copies and so wait at
different barriers, so a loop that holds a barrier stays whole. And the early test must not be on
a value that may be undef, as the loop might never have come to its own test.

Expects: loop form and divergence marks. Leaves: SSA form.
In LLVM: SimpleLoopUnswitch. It freezes a condition that may be undef.
"""

from tinygcn import graph
from tinygcn.ir.data import UNDEF, Block, Function, Instruction, Value
from tinygcn.ir.edit import copy_blocks, jump, new_block
from tinygcn.ir.loops import Loop, disjoint_loops, find_loops
from tinygcn.ir.ssa import build_ssa, leave_ssa

MAX_SIZE = 80  # instructions, of one loop
MAX_KERNEL = 2000  # instructions, beyond which a kernel is not grown


def unswitch(kernel: Function) -> None:
    loops, unsafe = find_loops(kernel), maybe_undef(kernel)
    room = MAX_KERNEL - len(kernel.instructions())
    chosen: dict[Loop, Value] = {}
    for loop, size in disjoint_loops(loops, chosen, MAX_SIZE):
        if size <= room and (condition := find_condition(loops.blocks(loop), unsafe)):
            chosen[loop] = condition
            room -= size
    if not chosen:
        return
    leave_ssa(kernel)
    for loop, condition in chosen.items():
        assert loop.preheader
        blocks, line = loops.blocks(loop), loop.header.terminator.line
        entries = []
        for side, version in enumerate([blocks, list(copy_blocks(kernel, blocks).values())]):
            for block in version:
                if block.terminator.operands == [condition]:
                    block.instructions[-1] = jump(block.successors[side], block.terminator.line)
            name = f"{loop.header.name}.preheader"
            entries.append(new_block(kernel, name, [jump(version[0], line)]))
        loop.preheader.instructions[-1] = Instruction("br", None, [condition], entries, line)
    build_ssa(kernel)


def find_condition(blocks: list[Block], unsafe: set[Value]) -> Value | None:
    instructions = [instruction for block in blocks for instruction in block.instructions]
    if any(instruction.op == "barrier" for instruction in instructions):
        return None
    varying = {instruction.result for instruction in instructions}
    for branch in (block.terminator for block in blocks):
        for condition in branch.variables if "divergent" not in branch.marks else ():
            if condition not in varying and condition not in unsafe:
                return condition
    return None


def maybe_undef(kernel: Function) -> set[Value]:
    """The values that come from `undef`, or from memory that may be unwritten."""
    users, starts = kernel.users(), list[Value]([UNDEF])
    for value, source in kernel.definitions().items():
        if source.op == "load" and source.marks["space"] != "global":
            starts.append(value)
    return set(graph.reachable(starts, lambda v: [user.result for user in users[v] if user.result]))

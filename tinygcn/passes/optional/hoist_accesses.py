"""Keeps a word in a register during a loop, if the loop always accesses that same word.

A load moves ahead of the loop, if nothing in the loop can change its word. In a loop of one block,
a word that is also stored to becomes a variable, and is stored once, after the loop.

In `kernel k(out: i32*, n: i32)`:

    before                                       after
    entry:                                       entry:
      br loop                                      out.word = load out[0 bytes]  !space(global)
    loop:                                          br loop
      old = load out[0 bytes]  !space(global)    loop:
      new = add old, 3                             out.word.1 = phi [out.word, entry], [new, loop]
      store out[0 bytes], new  !space(global)      new = add out.word.1, 3
      more = lt new, n                             more = lt new, n
      br more, loop, done                          br more, loop, loop.store
    done:                                        loop.store:
      ret                                          store out[0 bytes], new  !space(global)
                                                   br done
                                                 done:
                                                   ret

Other lanes cannot tell: it would be a race for them to touch the word before a barrier.
Only an access that is sure to be made may move. Another could be out of bounds, or race.

Expects: SSA form, with pointers lowered. It takes innermost loops with a preheader.
Leaves: SSA form.
In LLVM: LICM, which calls the second kind scalar promotion.
"""

from dataclasses import replace

from tinygcn import graph
from tinygcn.ir.data import UNDEF, Block, Function, Instruction, Variable
from tinygcn.ir.edit import jump, new_block, redirect
from tinygcn.ir.loops import Loop, find_loops
from tinygcn.ir.opcodes import ACCESSES, ATOMICS
from tinygcn.ir.ssa import build_ssa, leave_ssa
from tinygcn.passes.optional.aliasing import Memory, memory_of, place_of

MAX_WORDS = 8  # that one loop keeps in registers, of each kind


def hoist_accesses(kernel: Function) -> None:
    loops = find_loops(kernel)
    innermost = [loop for loop in loops.leaves() if loop.preheader and loop.exits]
    if not innermost:
        return
    memory = memory_of(kernel)
    dominator = graph.dominators(kernel.graph())
    tree = graph.depth_first(graph.children(dominator))

    to_promote = []
    for loop in innermost:
        blocks = loops.blocks(loop)
        hoist_loads(loop, blocks, memory, tree)
        if len(blocks) == 1:
            to_promote += [(loop, word) for word in updated_words(loop.header, memory)]
    if not to_promote:
        return

    leave_ssa(kernel)
    for loop, accesses in to_promote:
        assert loop.preheader
        promote(kernel, accesses, loop.preheader, loop.header)
    build_ssa(kernel)


def fixed_accesses(blocks: list[Block]) -> list[Instruction]:
    """The accesses of a loop whose address is the same in every iteration."""
    instructions = [each for block in blocks for each in block.instructions]
    computed_in_loop = {each.result for each in instructions}
    accesses = [each for each in instructions if each.op in ACCESSES]
    accesses = [each for each in accesses if each.operands[0] is not UNDEF]  # those never run
    return [each for each in accesses if computed_in_loop.isdisjoint(each.operands[:2])]


def hoist_loads(loop: Loop, blocks: list[Block], memory: Memory, tree: graph.Search[Block]) -> None:
    assert loop.preheader
    block_of = {each: block for block in blocks for each in block.instructions}
    loads = [each for each in fixed_accesses(blocks) if each.op == "load"]

    for load in loads[:MAX_WORDS]:
        block = block_of[load]
        is_sure = all(tree.is_ancestor(block, source) for source, _ in loop.exits)
        may_change = any(memory.may_change(each, load) for each in block_of)
        if is_sure and not may_change:
            block.instructions.remove(load)
            loop.preheader.instructions.insert(-1, load)


def updated_words(block: Block, memory: Memory) -> list[list[Instruction]]:
    """For each word that can become a variable: its accesses, in order."""
    if any(each.op == "barrier" for each in block.instructions):
        return []
    accesses = [each for each in block.instructions if each.op in ACCESSES]
    stores = {place_of(each): each for each in fixed_accesses([block]) if each.op == "store"}

    words = []
    for place, store in list(stores.items())[:MAX_WORDS]:
        touching = [each for each in accesses if memory.may_alias(each, store)]
        is_one_word = all(place_of(each) == place for each in touching)
        has_atomic = any(each.op in ATOMICS for each in touching)
        if is_one_word and not has_atomic:
            words.append(touching)
    return words


def promote(kernel: Function, accesses: list[Instruction], preheader: Block, body: Block) -> None:
    first = accesses[0]
    store = next(each for each in accesses if each.op == "store")
    pointer, offset, _ = store.operands
    word = Variable(kernel.fresh(f"{pointer}.word"), pointer.type.removesuffix("*"))

    if first.op == "load":  # if a store comes first, the word's old value is never read
        load = replace(first, result=word, operands=[pointer, offset], marks=dict(first.marks))
        load.offset = store.offset
        preheader.instructions.insert(-1, load)

    last_store = replace(store, operands=[pointer, offset, word], marks=dict(store.marks))
    [exit_block] = [side for side in body.successors if side is not body]
    after = new_block(kernel, f"{body.name}.store", [last_store, jump(exit_block, store.line)])
    redirect(body, exit_block, after)

    for access in accesses:
        if access.op == "load":
            access.operands = [word]
        else:
            access.result = word
            access.operands = [access.operands[2]]
        access.op = "copy"

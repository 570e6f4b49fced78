"""Steps an offset along with its loop's counter, instead of computing it from the counter.

An offset such as (k * n + column) * 4 takes three instructions in each iteration, yet it only ever
grows by 4 * n. So it gets a phi of its own, and takes one add.

In `kernel k(out: i32*, n: i32)`:

    before
    entry:
      br loop
    loop:
      k = phi [0, entry], [next, loop]
      row = mul k, n
      offset = shl row, 2
      store out[offset bytes], k
      next = add k, 1
      more = lt next, n
      br more, loop, done
    done:
      ret

Expects: SSA form, with pointers lowered. It takes innermost loops with a preheader and one latch.
Leaves: SSA form, and work for fold and dce.
In LLVM: LoopStrengthReduce. It weighs many ways to share counters among a loop's addresses.
"""

from dataclasses import dataclass

from tinygcn.ir.data import Block, Constant, Function, Instruction, Value, Variable, constant
from tinygcn.ir.edit import Builder
from tinygcn.ir.loops import Loop, find_loops
from tinygcn.ir.opcodes import ACCESSES

MAX_OFFSETS = 8  # for one loop; each holds a register throughout
MAX_DEPTH = 5  # of the expressions that are searched
ZERO = constant(0)


@dataclass
class Counted:
    """A loop, with what it computes."""

    preheader: Block
    header: Block
    latch: Block
    definition: dict[Value, Instruction]

    def is_invariant(self, value: Value) -> bool:
        return value not in self.definition

    def step_of(self, phi: Instruction) -> Value | None:
        """What each iteration adds to a phi of the header, if that is always the same."""
        if phi not in self.header.phis:
            return None
        match self.definition.get(phi.value_from(self.latch)):
            case Instruction(op="add", operands=[counter, step]):
                if counter is phi.result and self.is_invariant(step):
                    return step
        return None


def strength_reduce(kernel: Function) -> None:
    loops = find_loops(kernel)
    for loop in loops.leaves():
        if loop.preheader and len(loop.latches) == 1:
            reduce_loop(kernel, loop, loops.blocks(loop))


def reduce_loop(kernel: Function, loop: Loop, blocks: list[Block]) -> None:
    assert loop.preheader
    instructions = [each for block in blocks for each in block.instructions]
    definition: dict[Value, Instruction] = {
        each.result: each for each in instructions if each.result
    }
    counted = Counted(loop.preheader, loop.header, loop.latches[0], definition)

    stepped: dict[Value, Value] = {}
    for access in instructions:
        if access.op not in ACCESSES:
            continue
        offset = access.operands[1]
        if offset not in stepped and len(stepped) < MAX_OFFSETS:
            cost = linear_cost(offset, counted, MAX_DEPTH)
            if cost is not None and cost > 1:
                stepped[offset] = add_counter(kernel, offset, access, counted)
        access.operands[1] = stepped.get(offset, offset)


def linear_cost(value: Value, loop: Counted, depth: int) -> int | None:
    """How many instructions of the loop compute a value, if it grows by the same in each round."""
    if loop.is_invariant(value):
        return 0
    source = loop.definition[value]
    if source.op == "phi":
        return None if loop.step_of(source) is None else 0

    is_sum = source.op in ("add", "sub")
    is_scaled = source.op == "shl" and isinstance(source.operands[1], Constant)
    is_product = source.op == "mul" and any(map(loop.is_invariant, source.operands))
    if depth == 0 or not (is_sum or is_scaled or is_product):
        return None

    left, right = (linear_cost(each, loop, depth - 1) for each in source.operands)
    if left is None or right is None:
        return None
    return 1 + left + right


def start_and_step(builder: Builder, value: Value, loop: Counted) -> tuple[Value, Value]:
    """Emit a linear value's first value, and what each iteration adds to it."""
    if loop.is_invariant(value):
        return value, ZERO
    source = loop.definition[value]
    if source.op == "phi":
        step = loop.step_of(source)
        assert step
        return source.value_from(loop.preheader), step

    left, right = source.operands
    left_start, left_step = start_and_step(builder, left, loop)
    right_start, right_step = start_and_step(builder, right, loop)
    start = builder.emit(source.op, left_start, right_start, name="start")
    if source.op in ("add", "sub"):
        return start, builder.emit(source.op, left_step, right_step, name="step")
    if loop.is_invariant(right):
        return start, builder.emit(source.op, left_step, right, name="step")
    return start, builder.emit(source.op, left, right_step, name="step")


def add_counter(kernel: Function, offset: Value, access: Instruction, loop: Counted) -> Value:
    builder = Builder(kernel, access)
    start, step = start_and_step(builder, offset, loop)
    loop.preheader.instructions[-1:-1] = builder.instructions

    counter = Variable(kernel.fresh("offset"), "i32")
    builder = Builder(kernel, access)
    following = builder.emit("add", counter, step, name="offset")
    loop.latch.instructions[-1:-1] = builder.instructions

    phi = Instruction("phi", counter, line=access.line)
    phi.add_incoming(start, loop.preheader, access.line)
    phi.add_incoming(following, loop.latch, access.line)
    loop.header.instructions.insert(0, phi)
    return counter

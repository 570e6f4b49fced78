"""Computes what is known at compile time, and replaces operations by cheaper ones.

The size of a wave and of a group are constants of the target and of the kernel. Folding them,
after inlining, is what makes the trip counts of many GPU loops known.

    before                  after
    size = group_size       x = shl i, 5
    half = lshr size, 1     store out[x], 0
    x = mul i, half
    store out[x], 0

Float operations are folded only when all operands are constants: `x + 0.0` is not x if x is -0.

Expects: kernels in SSA form. Leaves: the same, without branches on constants.
In LLVM: InstCombine and SCCP. They have thousands of rules.
"""

from tinygcn.gcn.target import WAVE_SIZE
from tinygcn.ir.data import UNDEF, Constant, Function, Instruction, Value, constant
from tinygcn.ir.edit import Builder, fold_constants, simplify

COMMUTATIVE = ("add", "mul", "and", "or", "xor", "min", "max", "eq", "ne")
# `x op c` is x for the first constant, and c itself for the second.
IDENTITY_AND_ABSORBER = {
    **dict.fromkeys(("add", "xor", "shl", "lshr", "ashr"), (0, None)),
    "mul": (1, 0),
    "and": (-1, 0),
    "or": (0, -1),
}


def fold(kernel: Function) -> None:
    definition = kernel.definitions()

    def rule(instruction: Instruction, builder: Builder) -> Value | None:
        while rewrite(instruction, definition):
            pass
        return known_value(instruction, kernel)

    simplify(kernel, rule)


def known_value(instruction: Instruction, kernel: Function) -> Value | None:
    """A constant or an operand that equals the result."""
    op, operands = instruction.op, instruction.operands
    if op in ("wave_size", "group_size"):
        return constant(WAVE_SIZE if op == "wave_size" else kernel.group_size)
    if op == "select":
        condition, yes, no = operands
        if condition == constant(True) or no in (yes, UNDEF):
            return yes
        if condition == constant(False) or yes == UNDEF:
            return no
        return condition if (yes, no) == (constant(True), constant(False)) else None
    if op in IDENTITY_AND_ABSORBER and isinstance(operands[1], Constant) and operands[1] != UNDEF:
        identity, absorber = IDENTITY_AND_ABSORBER[op]
        value = -1 if operands[1] == constant(True) else operands[1].value  # all ones
        if value in (identity, absorber):
            return operands[0] if value == identity else operands[1]
    return fold_constants(instruction, operands)


def rewrite(instruction: Instruction, definition: dict[Value, Instruction]) -> bool:
    """Make the instruction simpler or more regular, in place. Return whether it changed."""
    op, operands = instruction.op, instruction.operands
    inner = definition.get(operands[0]) if operands else None
    if op in ("br", "select") and inner and inner.op == "not":
        instruction.operands = [inner.operands[0], *reversed(operands[1:])]
        instruction.labels.reverse()
        return True
    if len(operands) != 2:
        return False
    x, c = operands[0], integer(operands[1])
    if op in COMMUTATIVE and isinstance(x, Constant) and not isinstance(operands[1], Constant):
        operands.reverse()
        return True
    if c is None:
        return False
    inner_c = integer(inner.operands[-1]) if inner and inner.operands else None
    if op == "sub":
        op, c = "add", -c
    elif op == "mul" and c.bit_count() == 1:
        op, c = "shl", c.bit_length() - 1
    elif inner is None or inner_c is None:
        return False
    elif op == inner.op == "add":
        x, c = inner.operands[0], c + inner_c
    elif op in ("shl", "mul") and inner.op in ("shl", "mul"):
        op, x, c = "mul", inner.operands[0], factor(op, c) * factor(inner.op, inner_c)
    else:
        return False
    instruction.op, instruction.operands = op, [x, constant(c)]
    return True


def integer(value: Value) -> int | None:
    return value.bits if isinstance(value, Constant) and value.type == "i32" else None


def factor(op: str, amount: int) -> int:
    return 1 << (amount & 31) if op == "shl" else amount

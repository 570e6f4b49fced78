"""Computes what is known at compile time, and replaces operations by cheaper ones.

The size of a wave and of a group are constants of the target and of the kernel. Folding them,
after inlining, is what makes the trip counts of many GPU loops known.

In `kernel k(n: i32)`, whose groups have 64 lanes:

    before                   after
    entry:                   entry:
      size = group_size        x = shl n, 5
      half = lshr size, 1      ret
      x = mul n, half
      ret

Float operations are folded only when all operands are constants: `x + 0.0` is not x if x is -0.

Expects: kernels in SSA form. Leaves: the same, without branches on constants.
In LLVM: InstCombine and SCCP. They have thousands of rules.
"""

from tinygcn.gcn.target import WAVE_SIZE
from tinygcn.ir.data import FALSE, TRUE, UNDEF, Constant, Function, Instruction, Value, constant
from tinygcn.ir.edit import Builder
from tinygcn.ir.simplify import fold_constants, simplify

ZERO, ONE, ALL_ONES = constant(0), constant(1), constant(-1)
COMMUTATIVE = ("add", "mul", "and", "or", "xor", "min", "max", "eq", "ne")
# With such a constant c, `x op c` is x.
IDENTITIES = {
    "add": [ZERO],
    "mul": [ONE],
    "shl": [ZERO],
    "lshr": [ZERO],
    "ashr": [ZERO],
    "and": [ALL_ONES, TRUE],
    "or": [ZERO, FALSE],
    "xor": [ZERO, FALSE],
}
# With such a one, it is c.
ABSORBERS = {"mul": [ZERO], "and": [ZERO, FALSE], "or": [ALL_ONES, TRUE]}

Definitions = dict[Value, Instruction]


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
    if op == "wave_size":
        return constant(WAVE_SIZE)
    if op == "group_size":
        return constant(kernel.group_size)
    if op == "select":
        return known_choice(*operands)

    if op in IDENTITIES and operands[1] in IDENTITIES[op]:
        return operands[0]
    if op in ABSORBERS and operands[1] in ABSORBERS[op]:
        return operands[1]
    return fold_constants(instruction, operands)


def known_choice(condition: Value, yes: Value, no: Value) -> Value | None:
    if condition == TRUE or no in (yes, UNDEF):
        return yes
    if condition == FALSE or yes == UNDEF:
        return no
    if (yes, no) == (TRUE, FALSE):
        return condition
    return None


def rewrite(instruction: Instruction, definition: Definitions) -> bool:
    """Make the instruction simpler or more regular, in place. Return whether it changed."""
    match instruction.op, instruction.operands:
        case "br" | "select", [condition, *choices]:
            inner = definition.get(condition)
            if inner and inner.op == "not":  # exchange the two sides instead
                instruction.operands = [inner.operands[0], *reversed(choices)]
                instruction.labels.reverse()
                return True
        case op, [Constant(), second] if op in COMMUTATIVE and not isinstance(second, Constant):
            instruction.operands.reverse()  # so that the rules need look for it in one place only
            return True
        case op, [x, Constant("i32", c)]:
            better = with_constant(op, x, c, definition)
            if better:
                instruction.op, x, c = better
                instruction.operands = [x, constant(c)]
                return True
    return False


def with_constant(
    op: str, x: Value, c: int, definition: Definitions
) -> tuple[str, Value, int] | None:
    """A better way to write `x op c`, in the same three parts."""
    if op == "sub":
        return "add", x, -c
    if op == "mul" and c.bit_count() == 1:
        return "shl", x, c.bit_length() - 1

    match definition.get(x):
        case Instruction(op=inner_op, operands=[y, Constant("i32", inner_c)]):
            if op == inner_op == "add":
                return "add", y, c + inner_c
            if op in ("shl", "mul") and inner_op in ("shl", "mul"):
                return "mul", y, factor(op, c) * factor(inner_op, inner_c)
    return None


def factor(op: str, amount: int) -> int:
    """What a `shl` or a `mul` multiplies by."""
    return 1 << (amount & 31) if op == "shl" else amount

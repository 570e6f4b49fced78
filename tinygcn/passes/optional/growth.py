"""What the passes that copy loops share: sizes, and the rule that chosen loops must not nest."""

from collections.abc import Iterable

from tinygcn.ir.data import Function
from tinygcn.ir.loops import Loop

MAX_KERNEL = 2000  # instructions, beyond which a kernel is not grown


def room_to_grow(kernel: Function) -> int:
    return MAX_KERNEL - len(kernel.instructions())


def size_of(loop: Loop) -> int:
    return sum(len(block.instructions) for block in loop.members)


def holds_any(loop: Loop, others: Iterable[Loop]) -> bool:
    """Copying an inner loop changes the outer one, which must then wait for another run."""
    return any(other.header in loop.members for other in others)

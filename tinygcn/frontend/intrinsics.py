"""What a kernel can ask of the GPU. Python never runs these: calls.py makes each an instruction."""

from typing import TypeVar

from tinygcn.errors import UsageError

Number = TypeVar("Number", int, float)

ONLY_IN_A_KERNEL = "this function works only in a kernel, launched as in name[groups](...)"


def global_id() -> int:
    """This lane's number in the whole launch."""
    raise UsageError(ONLY_IN_A_KERNEL)


def local_id() -> int:
    """This lane's number in its group."""
    raise UsageError(ONLY_IN_A_KERNEL)


def group_id() -> int:
    """The number of this lane's group."""
    raise UsageError(ONLY_IN_A_KERNEL)


def lane_id() -> int:
    """This lane's number in its wave, 0 to 63."""
    raise UsageError(ONLY_IN_A_KERNEL)


def barrier() -> None:
    """Wait for every lane of the group, and see what they have stored."""
    raise UsageError(ONLY_IN_A_KERNEL)


def lds(element: type[Number], size: int) -> list[Number]:
    """An array that the lanes of a group share."""
    raise UsageError(ONLY_IN_A_KERNEL)


def private(element: type[Number], size: int) -> list[Number]:
    """An array of this lane's own."""
    raise UsageError(ONLY_IN_A_KERNEL)


def atomic_add(array: list[int], index: int, x: int) -> int:
    """Add x to array[index] in one step, and return what was there."""
    raise UsageError(ONLY_IN_A_KERNEL)


def atomic_min(array: list[int], index: int, x: int) -> int:
    """Lower array[index] to x in one step, and return what was there."""
    raise UsageError(ONLY_IN_A_KERNEL)


def atomic_max(array: list[int], index: int, x: int) -> int:
    """Raise array[index] to x in one step, and return what was there."""
    raise UsageError(ONLY_IN_A_KERNEL)


def readfirstlane(x: Number) -> Number:
    """The x of the wave's first lane."""
    raise UsageError(ONLY_IN_A_KERNEL)


def shuffle(x: Number, lane: int) -> Number:
    """The x of another lane of the wave."""
    raise UsageError(ONLY_IN_A_KERNEL)


def any_lane(c: float) -> bool:
    """Is c true in some lane of the wave?"""
    raise UsageError(ONLY_IN_A_KERNEL)


def count_lanes(c: float) -> int:
    """In how many lanes of the wave is c true?"""
    raise UsageError(ONLY_IN_A_KERNEL)


def count_below(c: float) -> int:
    """In how many lanes of the wave below this one is c true?"""
    raise UsageError(ONLY_IN_A_KERNEL)


def sendmsg(x: int) -> None:
    """Send the first lane's x to the host, once for the wave."""
    raise UsageError(ONLY_IN_A_KERNEL)


def fma(a: float, b: float, c: float) -> float:
    """a * b + c, rounded once."""
    raise UsageError(ONLY_IN_A_KERNEL)

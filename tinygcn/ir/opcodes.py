"""Every opcode of the IR, described once: its types and, if it is arithmetic, its meaning."""

import operator
from array import array
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from tinygcn import numeric
from tinygcn.numeric import SIGN, WORD

NUMBERS = ("i32", "f32")
BITS = ("i32", "bool")
TYPES = ("i32", "f32", "bool", "i32*", "f32*")

IDS = ("local_id", "group_id", "global_id", "lane_id")
QUERIES = ("group_size", "wave_size", "has_dot")
ATOMICS = ("atomic_add", "atomic_min", "atomic_max")
ACCESSES = ("load", "store", *ATOMICS)
DIVISIONS = ("sdiv", "srem", "udiv", "urem")
# These must be reached by all lanes together, so no pass may change which lanes run them.
CONVERGENT = ("barrier", "readfirstlane", "any", "count_lanes", "count_below", "shuffle", "sendmsg")
# These matter even if no one uses their result.
EFFECTS = ("store", *ATOMICS, "barrier", "sendmsg", "call", "br", "ret")


class Opcode(NamedTuple):
    operands: list[str]  # their types, in which `T` stands for any one of `choices`
    result: str  # "" if there is none
    compute: Callable[..., Any] | None  # for one lane, before wrapping or rounding
    choices: tuple[str, ...]


def row(signature: str, compute: Any = None, choices: tuple[str, ...] = TYPES) -> Opcode:
    operands, _, result = signature.partition("->")
    return Opcode(operands.split(), result.strip(), compute, choices)


def quotient(a: int, b: int) -> int:
    """Rounded toward zero, unlike Python's `//`."""
    magnitude = abs(a) // abs(b)
    return magnitude if (a < 0) == (b < 0) else -magnitude


def unsigned(compute: Callable[[int, int], int]) -> Callable[[int, int], int]:
    return lambda a, b: compute(a & WORD, b & WORD)


OPCODES = {
    "copy": row("T -> T", lambda a: a),
    "local_id": row("-> i32"),
    "group_id": row("-> i32"),
    "global_id": row("-> i32"),
    "lane_id": row("-> i32"),
    "group_size": row("-> i32"),
    "wave_size": row("-> i32"),
    "has_dot": row("-> bool"),
    # Integers and bits.
    "add": row("i32 i32 -> i32", operator.add),
    "sub": row("i32 i32 -> i32", operator.sub),
    "mul": row("i32 i32 -> i32", operator.mul),
    "min": row("i32 i32 -> i32", min),
    "max": row("i32 i32 -> i32", max),
    "shl": row("i32 i32 -> i32", lambda a, n: a << (n & 31)),
    "lshr": row("i32 i32 -> i32", lambda a, n: (a & WORD) >> (n & 31)),
    "ashr": row("i32 i32 -> i32", lambda a, n: a >> (n & 31)),
    "sdiv": row("i32 i32 -> i32", quotient),
    "srem": row("i32 i32 -> i32", lambda a, b: a - b * quotient(a, b)),
    "udiv": row("i32 i32 -> i32", unsigned(operator.floordiv)),
    "urem": row("i32 i32 -> i32", unsigned(operator.mod)),
    "dot4": row("i32 i32 i32 -> i32", numeric.dot4),
    "and": row("T T -> T", operator.and_, BITS),
    "or": row("T T -> T", operator.or_, BITS),
    "xor": row("T T -> T", operator.xor, BITS),
    "not": row("T -> T", lambda a: not a if isinstance(a, bool) else ~a, BITS),
    # Floats.
    "fadd": row("f32 f32 -> f32", operator.add),
    "fsub": row("f32 f32 -> f32", operator.sub),
    "fmul": row("f32 f32 -> f32", operator.mul),
    "fdiv": row("f32 f32 -> f32", numeric.divide),
    "fmin": row("f32 f32 -> f32", numeric.fmin),
    "fmax": row("f32 f32 -> f32", numeric.fmax),
    "fma": row("f32 f32 f32 -> f32", numeric.fma),
    "fneg": row("f32 -> f32", operator.neg),
    "fabs": row("f32 -> f32", abs),
    "fsqrt": row("f32 -> f32", numeric.square_root),
    "fexp2": row("f32 -> f32", numeric.chip_exp2),
    "flog2": row("f32 -> f32", numeric.chip_log2),
    "itof": row("i32 -> f32", float),
    "ftoi": row("f32 -> i32", numeric.to_signed),
    # Compares: signed, unsigned and float.
    "eq": row("i32 i32 -> bool", operator.eq),
    "ne": row("i32 i32 -> bool", operator.ne),
    "lt": row("i32 i32 -> bool", operator.lt),
    "le": row("i32 i32 -> bool", operator.le),
    "gt": row("i32 i32 -> bool", operator.gt),
    "ge": row("i32 i32 -> bool", operator.ge),
    "ult": row("i32 i32 -> bool", unsigned(operator.lt)),
    "ule": row("i32 i32 -> bool", unsigned(operator.le)),
    "ugt": row("i32 i32 -> bool", unsigned(operator.gt)),
    "uge": row("i32 i32 -> bool", unsigned(operator.ge)),
    "feq": row("f32 f32 -> bool", operator.eq),
    "fne": row("f32 f32 -> bool", operator.ne),
    "flt": row("f32 f32 -> bool", operator.lt),
    "fle": row("f32 f32 -> bool", operator.le),
    "fgt": row("f32 f32 -> bool", operator.gt),
    "fge": row("f32 f32 -> bool", operator.ge),
    # Choices.
    "select": row("bool T T -> T", lambda condition, a, b: a if condition else b),
    "phi": row("T -> T"),  # with an operand for each predecessor
    # Memory.
    "load": row("T* i32 -> T", choices=NUMBERS),
    "store": row("T* i32 T", choices=NUMBERS),
    "addr": row("T* i32 -> T*", choices=NUMBERS),
    "alloca": row("i32 -> T*", choices=NUMBERS),
    "atomic_add": row("i32* i32 i32 -> i32"),
    "atomic_min": row("i32* i32 i32 -> i32"),
    "atomic_max": row("i32* i32 i32 -> i32"),
    # The group and the wave.
    "barrier": row(""),
    "readfirstlane": row("T -> T", choices=NUMBERS),
    "any": row("bool -> bool"),
    "count_lanes": row("bool -> i32"),
    "count_below": row("bool -> i32"),
    "shuffle": row("T i32 -> T", choices=NUMBERS),
    "sendmsg": row("i32"),
    # Control.
    "br": row("bool"),  # if it has two targets
    "ret": row(""),  # a func's signature gives the types of this one and the next
    "call": row(""),
    # What passes add to the language: the steps of a division and of a root.
    "umulh": row("i32 i32 -> i32", unsigned(lambda a, b: a * b >> 32)),
    "smulh": row("i32 i32 -> i32", lambda a, b: a * b >> 32),
    "umin": row("i32 i32 -> i32", unsigned(min)),
    "utof": row("i32 -> f32", lambda a: float(a & WORD)),
    "ftou": row("f32 -> i32", numeric.to_unsigned),
    "frcp": row("f32 -> f32", numeric.chip_reciprocal),
    "froot": row("f32 -> f32", numeric.chip_root),
    "fmantissa": row("f32 -> f32", numeric.mantissa),
    "fexponent": row("f32 -> i32", numeric.exponent),
    "fscale": row("f32 i32 -> f32", numeric.scale),
    # Products of the low 24 bits, signed and unsigned.
    "mul24": row("i32 i32 -> i32", lambda a, b: numeric.signed(a, 24) * numeric.signed(b, 24)),
    "umul24": row("i32 i32 -> i32", lambda a, b: (a % 2**24) * (b % 2**24)),
    # LDS addresses as numbers, and back.
    "lds_address": row("T* -> i32", choices=NUMBERS),
    "i32_at": row("i32 -> i32*"),
    "f32_at": row("i32 -> f32*"),
}


def evaluate(op: str, type: str, columns: Iterable[Iterable[Any]]) -> list[Any]:
    """Do arithmetic for many lanes. There is a column of values for each operand."""
    compute = OPCODES[op].compute
    assert compute is not None
    results = list(map(compute, *columns))

    if type == "i32":  # wrap
        return [((result + SIGN) & WORD) - SIGN for result in results]
    if type == "f32":  # round
        return array("f", results).tolist()
    return results


def is_speculatable(op: str) -> bool:
    """May it run in lanes, or on paths, where the program would not have run it?"""
    if op in IDS or op in QUERIES:
        return True
    is_arithmetic = OPCODES[op].compute is not None
    return is_arithmetic and op not in DIVISIONS  # a divisor could be zero

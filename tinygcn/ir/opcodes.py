"""Every opcode of the IR, described once: its types and, if it is arithmetic, its meaning."""

import operator
from array import array
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from tinygcn import numeric
from tinygcn.numeric import SIGN, WORD

NUMBERS = ("i32", "f32")
TYPES = ("i32", "f32", "bool", "i32*", "f32*")
IDS = ("local_id", "group_id", "global_id", "lane_id")
QUERIES = ("group_size", "wave_size", "has_dot")
ATOMICS = ("atomic_add", "atomic_min", "atomic_max")
ACCESSES = ("load", "store", *ATOMICS)
DIVISIONS = ("sdiv", "srem", "udiv", "urem")
# These must be reached by all lanes together, so no pass may change which lanes run them.
CONVERGENT = ("barrier", "readfirstlane", "any", "shuffle", "sendmsg")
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
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def unsigned(compute: Callable[[int, int], int]) -> Callable[[int, int], int]:
    return lambda a, b: compute(a & WORD, b & WORD)


INTEGER, FLOAT, BITS = "i32 i32 -> i32", "f32 f32 -> f32", ("i32", "bool")
OPCODES = {
    "copy": row("T -> T", lambda a: a),
    **dict.fromkeys((*IDS, "group_size", "wave_size"), row("-> i32")),
    "has_dot": row("-> bool"),
    "add": row(INTEGER, operator.add),
    "sub": row(INTEGER, operator.sub),
    "mul": row(INTEGER, operator.mul),
    "min": row(INTEGER, min),
    "max": row(INTEGER, max),
    "shl": row(INTEGER, lambda a, n: a << (n & 31)),
    "lshr": row(INTEGER, lambda a, n: (a & WORD) >> (n & 31)),
    "ashr": row(INTEGER, lambda a, n: a >> (n & 31)),
    "sdiv": row(INTEGER, quotient),
    "srem": row(INTEGER, lambda a, b: a - b * quotient(a, b)),
    "udiv": row(INTEGER, unsigned(operator.floordiv)),
    "urem": row(INTEGER, unsigned(operator.mod)),
    "and": row("T T -> T", operator.and_, BITS),
    "or": row("T T -> T", operator.or_, BITS),
    "xor": row("T T -> T", operator.xor, BITS),
    "not": row("T -> T", lambda a: not a if isinstance(a, bool) else ~a, BITS),
    "fadd": row(FLOAT, operator.add),
    "fsub": row(FLOAT, operator.sub),
    "fmul": row(FLOAT, operator.mul),
    "fdiv": row(FLOAT, lambda a, b: a * array("f", [numeric.reciprocal(b)])[0]),
    "fmin": row(FLOAT, numeric.fmin),
    "fmax": row(FLOAT, numeric.fmax),
    "fma": row("f32 f32 f32 -> f32", numeric.fma),
    "fneg": row("f32 -> f32", operator.neg),
    "fabs": row("f32 -> f32", abs),
    "fsqrt": row("f32 -> f32", numeric.square_root),
    "itof": row("i32 -> f32", float),
    "ftoi": row("f32 -> i32", numeric.to_signed),
    "dot4": row("i32 i32 i32 -> i32", numeric.dot4),
    "select": row("bool T T -> T", lambda condition, a, b: a if condition else b),
    "phi": row("T -> T"),  # with an operand for each predecessor
    "load": row("T* i32 -> T", None, NUMBERS),
    "store": row("T* i32 T", None, NUMBERS),
    "addr": row("T* i32 -> T*", None, NUMBERS),
    "alloca": row("i32 -> T*", None, NUMBERS),
    **dict.fromkeys(ATOMICS, row("i32* i32 i32 -> i32")),
    "barrier": row(""),
    "readfirstlane": row("T -> T", None, NUMBERS),
    "any": row("bool -> bool"),
    "shuffle": row("T i32 -> T", None, NUMBERS),
    "sendmsg": row("i32"),
    "br": row("bool"),  # if it has two targets
    "ret": row(""),  # a func's signature gives the types of these two
    "call": row(""),
    # What passes add to the language: the steps of a division, and LDS addresses as numbers.
    "umulh": row(INTEGER, unsigned(lambda a, b: a * b >> 32)),
    "umin": row(INTEGER, unsigned(min)),
    "utof": row("i32 -> f32", lambda a: float(a & WORD)),
    "ftou": row("f32 -> i32", numeric.to_unsigned),
    "frcp": row("f32 -> f32", numeric.reciprocal),
    "lds_address": row("T* -> i32", None, NUMBERS),
    "i32_at": row("i32 -> i32*"),
    "f32_at": row("i32 -> f32*"),
}
for test in ("eq", "ne", "lt", "le", "gt", "ge"):
    OPCODES[test] = row("i32 i32 -> bool", getattr(operator, test))
    OPCODES["f" + test] = row("f32 f32 -> bool", getattr(operator, test))
    if test not in ("eq", "ne"):
        OPCODES["u" + test] = row("i32 i32 -> bool", unsigned(getattr(operator, test)))


def evaluate(op: str, type: str, columns: Iterable[Iterable[Any]]) -> list[Any]:
    """Do arithmetic for many lanes. There is a column of values for each operand."""
    compute = OPCODES[op].compute
    assert compute is not None
    results = list(map(compute, *columns))
    if type == "i32":
        return [(result + SIGN & WORD) - SIGN for result in results]
    return array("f", results).tolist() if type == "f32" else results


def is_harmless(op: str) -> bool:
    """May it run in lanes, or on paths, where the program would not have run it?"""
    return (OPCODES[op].compute is not None and op not in DIVISIONS) or op in IDS + QUERIES

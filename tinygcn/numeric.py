"""32-bit arithmetic on Python's numbers, for the interpreter, the folder and the simulator.

Float functions return a double that is right once it is rounded to f32.
"""

import math
import struct
from array import array

WORD = 0xFFFFFFFF
SIGN = 0x80000000


def signed(value: int, bits: int = 32) -> int:
    half = 1 << bits - 1
    return (value + half & 2 * half - 1) - half


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def float_bits(value: float) -> int:
    return array("I", array("f", [value]).tobytes())[0]


def bits_float(bits: int) -> float:
    return float(struct.unpack("f", struct.pack("I", bits))[0])


def shortest(value: float) -> float:
    """The number with the fewest digits that reads back as the same f32."""
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return next((near for near in candidates if float_bits(near) == float_bits(value)), value)


def fma(a: float, b: float, c: float) -> float:
    """a * b + c. The product is exact in a double; the sum is rounded to odd.

    Rounding to nearest here and again to f32 could land on a tie that the exact sum is not on.
    """
    product = a * b
    total = product + c
    if (total - product == c and total - c == product) or not math.isfinite(total):
        return total
    if total / math.ulp(total) % 2:
        return total
    return math.nextafter(total, math.copysign(math.inf, math.fsum((product, c, -total))))


def fmin(a: float, b: float) -> float:
    """The smaller; a NaN loses, and -0 is below +0."""
    return a if a < b or b != b or (a == b and math.copysign(1, a) < 0) else b


def fmax(a: float, b: float) -> float:
    return -fmin(-a, -b)


def reciprocal(a: float) -> float:
    return 1 / a if a else math.copysign(math.inf, a)


def square_root(a: float) -> float:
    return math.sqrt(a) if a >= 0 else math.nan


def to_signed(a: float) -> int:
    return int(max(-SIGN, min(SIGN - 1, a))) if a == a else 0


def to_unsigned(a: float) -> int:
    return int(min(WORD, a)) if a > 0 else 0


def dot4(a: int, b: int, c: int) -> int:
    return c + sum(signed(a >> shift, 8) * signed(b >> shift, 8) for shift in (0, 8, 16, 24))

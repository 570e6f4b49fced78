"""Counts where a pattern occurs in a text, and finds the first place. Lanes try starts in turn."""

import random

from tinygcn.frontend import atomic_add, atomic_min, global_id, kernel

GROUPS = 2
LANES = GROUPS * 64


def matches_at(text: list[int], start: int, pattern: list[int], length: int) -> bool:
    k = 0
    while k < length and text[start + k] == pattern[k]:
        k += 1
    return k == length


@kernel
def string_search(
    count: list[int], first: list[int], text: list[int], n: int, pattern: list[int], length: int
):
    for start in range(global_id(), n - length + 1, LANES):
        if matches_at(text, start, pattern, length):
            atomic_add(count, 0, 1)
            atomic_min(first, 0, start)


def arguments():
    generator = random.Random(7)
    text = generator.choices(b"ACGT", k=700)
    pattern = list(b"GATT")
    return [0], [len(text)], text, len(text), pattern, len(pattern)


def tir():
    return string_search[GROUPS].tir(*arguments())


def check(**settings):
    count, first, text, n, pattern, length = arguments()
    result = string_search[GROUPS](count, first, text, n, pattern, length, **settings)

    starts = [start for start in range(n) if text[start : start + length] == pattern]
    assert count == [len(starts)]
    assert first == [starts[0]]
    return result


if __name__ == "__main__":
    print(f"right, in {check().instructions} instructions")

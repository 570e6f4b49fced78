"""The edit distance of two strings, by a wavefront: the cells of an antidiagonal are independent.

A group takes a pair of strings, and lane i takes row i of the table. Three diagonals are kept.
"""

import random

from tinygcn.frontend import barrier, group_id, kernel, lds, local_id

PAIRS = 2


@kernel
def edit_distance(distances: list[int], firsts: list[int], seconds: list[int], m: int, n: int):
    older = lds(int, 64)
    old = lds(int, 64)
    new = lds(int, 64)
    pair, i = group_id(), local_id()

    for diagonal in range(m + n + 1):
        j = diagonal - i
        if i <= m and 0 <= j <= n:
            if i == 0 or j == 0:
                new[i] = diagonal
            else:
                differ = firsts[pair * m + i - 1] != seconds[pair * n + j - 1]
                new[i] = min(old[i - 1] + 1, old[i] + 1, older[i - 1] + differ)
        barrier()
        older, old, new = old, new, older

    if i == m:
        distances[pair] = old[m]


def arguments():
    generator = random.Random(12)
    m, n = 40, 24
    firsts = generator.choices(b"ACGT", k=PAIRS * m)
    seconds = generator.choices(b"ACGT", k=PAIRS * n)
    return [0] * PAIRS, firsts, seconds, m, n


def tir():
    return edit_distance[PAIRS].tir(*arguments())


def row_by_row(first, second):
    row = list(range(len(second) + 1))
    for i, a in enumerate(first, 1):
        above, row = row, [i]
        for j, b in enumerate(second, 1):
            row.append(min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (a != b)))
    return row[-1]


def check(**settings):
    distances, firsts, seconds, m, n = arguments()
    result = edit_distance[PAIRS](distances, firsts, seconds, m, n, **settings)

    for pair, distance in enumerate(distances):
        first = firsts[pair * m : (pair + 1) * m]
        second = seconds[pair * n : (pair + 1) * n]
        assert distance == row_by_row(first, second)
    return result


if __name__ == "__main__":
    print(f"right, in {check().instructions} instructions")

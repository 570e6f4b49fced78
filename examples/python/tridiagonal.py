"""Solves a[i] x[i-1] + b[i] x[i] + c[i] x[i+1] = d[i] by parallel cyclic reduction.

A group takes a system, and a lane an equation. Each round doubles the distance to an equation's
two other unknowns, until they are out of range.
"""

import math
import random

from tinygcn.frontend import barrier, global_id, kernel, lds, local_id

N = 128
SYSTEMS = 2


@kernel(group=N)
def tridiagonal(
    x: list[float], lower: list[float], middle: list[float], upper: list[float], right: list[float]
):
    all_a = lds(float, N)
    all_b = lds(float, N)
    all_c = lds(float, N)
    all_d = lds(float, N)
    i, row = local_id(), global_id()
    a, b, c, d = lower[row], middle[row], upper[row], right[row]

    distance = 1
    while distance < N:
        all_a[i], all_b[i], all_c[i], all_d[i] = a, b, c, d
        barrier()

        above, below = i - distance, i + distance
        if above >= 0:
            factor = a / all_b[above]
            a = -factor * all_a[above]
            b -= factor * all_c[above]
            d -= factor * all_d[above]
        if below < N:
            factor = c / all_b[below]
            c = -factor * all_c[below]
            b -= factor * all_a[below]
            d -= factor * all_d[below]
        barrier()
        distance *= 2

    x[row] = d / b


def arguments():
    generator = random.Random(5)
    rows = range(SYSTEMS * N)
    lower = [generator.uniform(-1, 1) if row % N > 0 else 0.0 for row in rows]
    middle = [generator.uniform(3, 4) for _ in rows]
    upper = [generator.uniform(-1, 1) if row % N < N - 1 else 0.0 for row in rows]
    right = [generator.uniform(-10, 10) for _ in rows]
    return [0.0] * len(rows), lower, middle, upper, right


def tir():
    return tridiagonal[SYSTEMS].tir(*arguments())


def check(**settings):
    x, lower, middle, upper, right = arguments()
    result = tridiagonal[SYSTEMS](x, lower, middle, upper, right, **settings)

    padded = [0.0, *x, 0.0]
    for row, wanted in enumerate(right):
        before, here, after = padded[row : row + 3]
        left = lower[row] * before + middle[row] * here + upper[row] * after
        assert math.isclose(left, wanted, abs_tol=1e-4)
    return result


if __name__ == "__main__":
    print(f"right, in {check().instructions} instructions")

"""A matrix product in which each lane keeps a 4 by 4 block of sums in registers.

Eight loads then feed sixteen multiplications, where a lane with one sum needs two loads for each.
"""

import math
import random

from tinygcn.frontend import fma, global_id, kernel, private

BLOCK = 4
ROWS, INNER, COLUMNS = 64, 8, 32
GROUPS = ROWS * COLUMNS // BLOCK**2 // 64


@kernel
def block_matmul(c: list[float], a: list[float], b: list[float], inner: int, columns: int):
    blocks_in_a_row = columns // BLOCK
    top = global_id() // blocks_in_a_row * BLOCK
    left = global_id() % blocks_in_a_row * BLOCK

    sums = private(float, BLOCK * BLOCK)
    from_b = private(float, BLOCK)
    for i in range(BLOCK * BLOCK):
        sums[i] = 0.0

    for k in range(inner):
        for j in range(BLOCK):
            from_b[j] = b[k * columns + left + j]
        for i in range(BLOCK):
            from_a = a[(top + i) * inner + k]
            for j in range(BLOCK):
                sums[i * BLOCK + j] = fma(from_a, from_b[j], sums[i * BLOCK + j])

    for i in range(BLOCK):
        for j in range(BLOCK):
            c[(top + i) * columns + left + j] = sums[i * BLOCK + j]


def arguments():
    generator = random.Random(10)
    a = [generator.random() for _ in range(ROWS * INNER)]
    b = [generator.random() for _ in range(INNER * COLUMNS)]
    return [0.0] * ROWS * COLUMNS, a, b, INNER, COLUMNS


def tir():
    return block_matmul[GROUPS].tir(*arguments())


def check(**settings):
    c, a, b, inner, columns = arguments()
    result = block_matmul[GROUPS](c, a, b, inner, columns, **settings)

    for index, element in enumerate(c):
        row, column = divmod(index, columns)
        products = [a[row * inner + k] * b[k * columns + column] for k in range(inner)]
        assert math.isclose(element, sum(products), rel_tol=1e-5)
    return result


if __name__ == "__main__":
    print(f"right, in {check().instructions} instructions")

"""Conway's game of life on a torus. A group keeps its board in LDS for several generations."""

import random
from collections import Counter

from tinygcn.frontend import barrier, global_id, kernel, lds, local_id

WIDTH, HEIGHT = 12, 10
CELLS = WIDTH * HEIGHT
BOARDS = 2


@kernel(group=CELLS)
def life(cells: list[int], generations: int):
    board = lds(int, CELLS)
    i = local_id()
    x, y = i % WIDTH, i // WIDTH
    alive = cells[global_id()] == 1

    for _ in range(generations):
        board[i] = alive
        barrier()

        neighbours = 0
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                if dx or dy:
                    neighbours += board[(y + dy) % HEIGHT * WIDTH + (x + dx) % WIDTH]
        alive = neighbours == 3 or (alive and neighbours == 2)
        barrier()

    cells[global_id()] = alive


def arguments():
    generator = random.Random(8)
    return [int(generator.random() < 0.35) for _ in range(BOARDS * CELLS)], 3


def tir():
    return life[BOARDS].tir(*arguments())


def living(cells):
    """The board, x and y of each live cell."""
    return {(i // CELLS, i % WIDTH, i % CELLS // WIDTH) for i, cell in enumerate(cells) if cell}


def next_generation(alive):
    nearby = Counter()  # the live cells in each 3 by 3 square
    for board, x, y in alive:
        for dx in (-1, 0, 1):
            for dy in (-1, 0, 1):
                nearby[board, (x + dx) % WIDTH, (y + dy) % HEIGHT] += 1
    return {cell for cell, count in nearby.items() if count == 3 or count == 4 and cell in alive}


def check(**settings):
    cells, generations = arguments()
    expected = living(cells)
    for _ in range(generations):
        expected = next_generation(expected)

    result = life[BOARDS](cells, generations, **settings)
    assert living(cells) == expected
    return result


if __name__ == "__main__":
    print(f"right, in {check().instructions} instructions")

"""Softmax of each row of a matrix. A wave takes a row, and reduces across its lanes by shuffles."""

import random
from math import exp, inf, isclose

from tinygcn.frontend import group_id, kernel, lane_id, shuffle

ROWS, COLUMNS = 3, 150


def wave_max(x: float) -> float:
    for step in range(6):
        x = max(x, shuffle(x, lane_id() ^ (1 << step)))
    return x


def wave_total(x: float) -> float:
    for step in range(6):
        x += shuffle(x, lane_id() ^ (1 << step))
    return x


@kernel
def softmax(out: list[float], scores: list[float], columns: int):
    row = group_id() * columns

    largest = -inf
    for j in range(lane_id(), columns, 64):
        largest = max(largest, scores[row + j])
    largest = wave_max(largest)

    total = 0.0
    for j in range(lane_id(), columns, 64):
        total += exp(scores[row + j] - largest)
    total = wave_total(total)

    for j in range(lane_id(), columns, 64):
        out[row + j] = exp(scores[row + j] - largest) / total


def arguments():
    generator = random.Random(2)
    scores = [generator.uniform(-5, 5) for _ in range(ROWS * COLUMNS)]
    return [0.0] * len(scores), scores, COLUMNS


def tir():
    return softmax[ROWS].tir(*arguments())


def check(**settings):
    out, scores, columns = arguments()
    result = softmax[ROWS](out, scores, columns, **settings)

    for start in range(0, len(scores), columns):
        powers = [exp(score) for score in scores[start : start + columns]]
        total = sum(powers)
        for j, power in enumerate(powers):
            assert isclose(out[start + j], power / total, rel_tol=1e-5)
    return result


if __name__ == "__main__":
    print(f"right, in {check().instructions} instructions")

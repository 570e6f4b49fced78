"""A 3 by 3 Gaussian blur. Each lane makes one pixel, and the image's edges repeat outward."""

import math
import random

from tinygcn.frontend import global_id, kernel

WIDTH, HEIGHT = 15, 12
GROUPS = 3


def clamp(x: int, low: int, high: int) -> int:
    return min(max(x, low), high)


@kernel
def blur(blurred: list[float], image: list[float], width: int, height: int):
    i = global_id()
    if i >= width * height:
        return
    x, y = i % width, i // width

    total = 0.0
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            weight = (2 - abs(dx)) * (2 - abs(dy))
            row = clamp(y + dy, 0, height - 1)
            column = clamp(x + dx, 0, width - 1)
            total += weight * image[row * width + column]
    blurred[i] = total / 16


def arguments():
    generator = random.Random(1)
    image = [generator.random() for _ in range(WIDTH * HEIGHT)]
    return [0.0] * len(image), image, WIDTH, HEIGHT


def tir():
    return blur[GROUPS].tir(*arguments())


def blur_line(line):
    padded = [line[0], *line, line[-1]]
    return [(a + 2 * b + c) / 4 for a, b, c in zip(padded, padded[1:], padded[2:])]


def check(**settings):
    blurred, image, width, height = arguments()
    result = blur[GROUPS](blurred, image, width, height, **settings)

    rows = [blur_line(image[y * width : (y + 1) * width]) for y in range(height)]
    columns = [blur_line(column) for column in zip(*rows)]
    for i, pixel in enumerate(blurred):
        assert math.isclose(pixel, columns[i % width][i // width], rel_tol=1e-5)
    return result


if __name__ == "__main__":
    print(f"right, in {check().instructions} instructions")

"""Each lane counts the points near its own, by walking a k-d tree with a stack in private memory.

Node k has the children 2k + 1 and 2k + 2, and splits the plane along axes[k].
"""

import random

from tinygcn.frontend import global_id, kernel, private

DEPTH = 6
NODES = 2**DEPTH - 1
GROUPS = 2
QUERIES = GROUPS * 64


@kernel
def tree_walk(
    counts: list[int], queries: list[int], points: list[int], axes: list[int], n: int, radius: int
):
    i = global_id()
    x, y = queries[2 * i], queries[2 * i + 1]

    stack = private(int, DEPTH + 1)
    stack[0] = 0
    top = 1
    count = 0
    while top > 0:
        top -= 1
        node = stack[top]
        if node >= n:
            continue

        dx, dy = x - points[2 * node], y - points[2 * node + 1]
        if dx * dx + dy * dy <= radius * radius:
            count += 1

        beyond = dy if axes[node] else dx
        if beyond <= radius:
            stack[top] = 2 * node + 1
            top += 1
        if beyond >= -radius:
            stack[top] = 2 * node + 2
            top += 1
    counts[i] = count


def build(points, axes, node, cloud, axis):
    if cloud:
        cloud = sorted(cloud, key=lambda point: point[axis])
        middle = len(cloud) // 2
        points[2 * node : 2 * node + 2] = cloud[middle]
        axes[node] = axis
        build(points, axes, 2 * node + 1, cloud[:middle], 1 - axis)
        build(points, axes, 2 * node + 2, cloud[middle + 1 :], 1 - axis)


def arguments():
    generator = random.Random(9)
    cloud = [(generator.randrange(100), generator.randrange(100)) for _ in range(NODES)]
    points, axes = [0] * 2 * NODES, [0] * NODES
    build(points, axes, 0, cloud, 0)
    queries = [generator.randrange(100) for _ in range(2 * QUERIES)]
    return [0] * QUERIES, queries, points, axes, NODES, 12


def tir():
    return tree_walk[GROUPS].tir(*arguments())


def check(**settings):
    counts, queries, points, axes, n, radius = arguments()
    result = tree_walk[GROUPS](counts, queries, points, axes, n, radius, **settings)

    for count, x, y in zip(counts, queries[::2], queries[1::2]):
        squares = [(x - a) ** 2 + (y - b) ** 2 for a, b in zip(points[::2], points[1::2])]
        assert count == sum(square <= radius**2 for square in squares)
    return result


if __name__ == "__main__":
    print(f"right, in {check().instructions} instructions")

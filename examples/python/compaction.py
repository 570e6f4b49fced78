"""Stream compaction: each group packs the values of its tile that pass a test, in their order.

A lane's place is the number of keepers below it in its wave, plus those of the waves before.
"""

import random

from tinygcn.frontend import (
    barrier,
    count_below,
    count_lanes,
    global_id,
    group_id,
    kernel,
    lane_id,
    lds,
    local_id,
)

TILE = 256
GROUPS = 2


@kernel(group=TILE)
def compaction(packed: list[int], counts: list[int], values: list[int], n: int, threshold: int):
    wave_counts = lds(int, TILE // 64)
    i = global_id()
    wave = local_id() // 64

    keep = i < n and values[i] > threshold
    place = count_below(keep)
    in_wave = count_lanes(keep)
    if lane_id() == 0:
        wave_counts[wave] = in_wave
    barrier()

    for earlier in range(wave):
        place += wave_counts[earlier]
    if keep:
        packed[group_id() * TILE + place] = values[i]
    if local_id() == TILE - 1:
        counts[group_id()] = place + keep


def arguments():
    generator = random.Random(3)
    values = [generator.randrange(100) for _ in range(450)]
    return [0] * len(values), [0] * GROUPS, values, len(values), 60


def tir():
    return compaction[GROUPS].tir(*arguments())


def check(**settings):
    packed, counts, values, n, threshold = arguments()
    result = compaction[GROUPS](packed, counts, values, n, threshold, **settings)

    for group, count in enumerate(counts):
        start = group * TILE
        kept = [value for value in values[start : start + TILE] if value > threshold]
        assert packed[start : start + count] == kept
    return result


if __name__ == "__main__":
    print(f"right, in {check().instructions} instructions")

"""A pass of a radix sort: each group sorts its tile by a two-bit digit. Ties keep their order."""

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

TILE = 128
WAVES = TILE // 64
DIGITS = 4
GROUPS = 2


@kernel(group=TILE)
def radix_pass(out: list[int], keys: list[int], shift: int):
    counts = lds(int, DIGITS * WAVES)  # by digit, and then by wave: the order of the output
    wave = local_id() // 64
    key = keys[global_id()]
    digit = (key >> shift) % DIGITS

    place = 0
    for d in range(DIGITS):
        below = count_below(digit == d)
        in_wave = count_lanes(digit == d)
        if digit == d:
            place = below
        if lane_id() == 0:
            counts[d * WAVES + wave] = in_wave
    barrier()

    for bucket in range(digit * WAVES + wave):
        place += counts[bucket]
    out[group_id() * TILE + place] = key


def arguments():
    generator = random.Random(4)
    keys = [generator.randrange(1 << 16) for _ in range(GROUPS * TILE)]
    return [0] * len(keys), keys, 6


def tir():
    return radix_pass[GROUPS].tir(*arguments())


def check(**settings):
    out, keys, shift = arguments()
    result = radix_pass[GROUPS](out, keys, shift, **settings)

    for start in range(0, len(keys), TILE):
        tile = keys[start : start + TILE]
        assert out[start : start + TILE] == sorted(tile, key=lambda key: (key >> shift) % DIGITS)
    return result


if __name__ == "__main__":
    print(f"right, in {check().instructions} instructions")

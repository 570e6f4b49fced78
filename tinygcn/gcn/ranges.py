"""Sets of times, as sorted lists of bounds: [2, 5, 9, 10] holds 2, 3, 4 and 9.

A time is in the set if an odd number of bounds are at or below it.
"""

from bisect import bisect_left, bisect_right

Range = list[int]
FOREVER = 1 << 60


def holds(live: Range, time: int) -> bool:
    return bisect_right(live, time) % 2 == 1


def overlap(small: Range, large: Range) -> bool:
    for k in range(0, len(small), 2):
        below = bisect_right(large, small[k])
        if below % 2 or (below < len(large) and large[below] < small[k + 1]):
            return True
    return False


def unite(large: Range, small: Range) -> None:
    for start, end in zip(small[::2], small[1::2]):
        low, high = bisect_left(large, start), bisect_right(large, end)
        large[low:high] = [start] * (low % 2 == 0) + [end] * (high % 2 == 0)


def events_within(live: Range, events: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Those of the sorted (time, anything) pairs whose time is in the set."""
    cuts = [bisect_left(events, (bound,)) for bound in live]
    return [event for low, high in zip(cuts[::2], cuts[1::2]) for event in events[low:high]]

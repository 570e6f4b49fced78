"""The interpreter's arrays, which remember who touched each element so as to catch races."""

from dataclasses import dataclass, field
from typing import Any

CONFLICTS = {"load": ("store", "atomic"), "store": ("store", "load", "atomic")}
CONFLICTS["atomic"] = ("store", "load")
Access = tuple[int, int, int, int]  # the group, the barriers it has passed, the lane, the line


@dataclass(eq=False)
class Array:
    """A pointer is an (array, index) pair, so it never strays from one array into the next."""

    name: str
    size: int
    data: dict[int, Any] = field(default_factory=dict)  # what is missing is undef
    private: bool = False
    seen: dict[str, dict[int, list[Access]]] = field(default_factory=dict)  # by kind and index

    def __repr__(self) -> str:
        return self.name

    def touch(self, index: int, kind: str, access: Access) -> str:
        """Record an access. If it races with an earlier one, say with which."""
        group, phase, lane, _ = access
        for other, accesses in self.seen.items():
            if index in accesses and other in CONFLICTS[kind]:
                for their_group, their_phase, their_lane, line in accesses[index]:
                    if their_group != group or (their_phase == phase and their_lane != lane):
                        who = f"lane {their_lane} of group {their_group}"
                        return f"the {other} by {who} on line {line}"
        # Two witnesses are enough: any later lane differs from one of them. One from an earlier
        # group is kept for good, as no barrier orders groups.
        witnesses = self.seen.setdefault(kind, {}).get(index)
        if not witnesses or (witnesses[0][0] == group and witnesses[0][1] != phase):
            self.seen[kind][index] = [access]
        elif len(witnesses) == 1 and witnesses[0][2] != lane:
            witnesses.append(access)
        return ""

"""The interpreter's arrays, which remember who touched each element so as to catch races."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

CONFLICTS = {"load": ("store", "atomic"), "store": ("store", "load", "atomic")}
CONFLICTS["atomic"] = ("store", "load")


class Access(NamedTuple):
    group: int
    phase: int  # how many barriers the group had passed
    local_id: int
    line: int


@dataclass(eq=False)
class Array:
    """A pointer is an (array, index) pair, so it never strays from one array into the next."""

    name: str
    space: str  # "global", "lds" or "private"
    data: list[Any]  # None is undef
    seen: dict[str, dict[int, list[Access]]] = field(default_factory=dict)  # by kind and index

    def __repr__(self) -> str:
        return self.name

    def touch(self, index: int, kind: str, access: Access) -> str:
        """Record an access. If it races with an earlier one, say with which."""
        group, phase, local_id, _ = access
        for other_kind in CONFLICTS[kind]:
            for other in self.seen[other_kind].get(index, ()) if other_kind in self.seen else ():
                if other.group != group or (other.phase == phase and other.local_id != local_id):
                    who = f"lane {other.local_id} of group {other.group}"
                    return f"the {other_kind} by {who} on line {other.line}"
        # Two witnesses are enough: any later lane differs from one of them. One from an earlier
        # group is kept for good, as no barrier orders groups.
        witnesses = self.seen.setdefault(kind, {}).setdefault(index, [])
        if not witnesses or (witnesses[0].group == group and witnesses[0].phase != phase):
            witnesses[:] = [access]
        elif len(witnesses) == 1 and witnesses[0].local_id != local_id:
            witnesses.append(access)
        return ""

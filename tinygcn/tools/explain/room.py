"""Keeps the page small. Each part has so many bytes of JSON, and is cut when they run out."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, TypeVar

Facts = dict[str, Any]
Item = TypeVar("Item")

MAX_LINES = 2000  # of any listing
MAX_CHARACTERS = 1000  # of a line

# The bytes that each part may take. The runs are deflated and then written in base 64, which at
# worst makes them a third larger. So no page reaches 10 MB.
BYTES = {
    "source": 200_000,
    "stages": 2_000_000,
    "selection": 200_000,
    "divergence": 300_000,
    "code": 400_000,
    "registers": 400_000,
    "runs": 4_200_000,
}


def room_for(part: str) -> Room:
    return Room(BYTES[part])


def encode(facts: object) -> str:
    """As ASCII, and with no `</script>` in it."""
    text = json.dumps(facts, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def clip(text: str, most: int = MAX_CHARACTERS) -> str:
    if len(text) <= most:
        return text
    return f"{text[:most]} … (cut)"


@dataclass
class Room:
    left: int  # bytes
    whole: Room | None = None  # the room that this is a share of

    def share(self, among: int) -> Room:
        """A part of what is left. What it does not use remains for the others."""
        return Room(self.left // among, self)

    def take(self, facts: object) -> bool:
        """Count these facts in, if they fit."""
        size = len(encode(facts)) + 1
        if size > self.left:
            return False
        self.spend(size)
        return True

    def spend(self, size: int) -> None:
        room: Room | None = self
        while room:
            room.left -= size
            room = room.whole

    def first_of(self, items: Iterable[Item]) -> list[Item]:
        """As many as fit."""
        return list(takewhile(self.take, items))

"""The two ways a command fails: a fault in the program, or in how it was asked for."""

from collections.abc import Iterable


class ProgramError(Exception):
    """A fault in the user's program, at a line of its file (0 if no line is to blame)."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(line, message)
        self.line = line
        self.message = message
        self.__notes__ = [f"(line {line})"] if line else []  # a traceback prints these

    def __str__(self) -> str:
        return self.message


class UsageError(Exception):
    """A wrong option, or a list of passes that cannot work."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that does not exist, with the nearest one that does."""
    from difflib import get_close_matches  # slow to import, and only errors need it

    message = f"unknown {kind} '{name}'"
    nearest = get_close_matches(name[:100], list(known), n=1, cutoff=0.5)
    if nearest:
        message += f"; did you mean '{nearest[0]}'?"
    return message

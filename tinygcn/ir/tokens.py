"""Cuts IR text into tokens, and reads the smallest pieces of the grammar."""

import re
from collections.abc import Iterator

from tinygcn.errors import ProgramError

# A name, a number, a mark, an arrow, or any other single character.
TOKEN = re.compile(r"[^\W\d][\w.]*|[-+]?\.?\d(?:[eE][-+]|[\w.])*|!\w+(?:\([^)]*\))?|->|\S")
END_OF_LINE, END_OF_FILE = "\n", ""


def describe(token: str) -> str:
    ends = {END_OF_LINE: "the end of the line", END_OF_FILE: "the end of the file"}
    return ends.get(token, repr(token[:40]))


def is_name(token: str) -> bool:
    return token[:1].isalpha() or token[:1] == "_"


class Tokens:
    """A file's tokens, and how far the parser has come. Blank lines leave no token."""

    def __init__(self, lines: list[str]) -> None:
        self.tokens: list[str] = []
        self.lines: list[int] = []
        self.position = 0
        for number, line in enumerate(lines, 1):
            if found := TOKEN.findall(line.partition("#")[0]):
                self.tokens += [*found, END_OF_LINE]
                self.lines += [number] * (len(found) + 1)
        self.tokens += [END_OF_FILE] * 3
        self.lines += (self.lines[-1:] or [1]) * 3

    @property
    def line(self) -> int:
        return self.lines[self.position]

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead]

    def take(self) -> str:
        self.position += 1
        return self.tokens[self.position - 1]

    def accept(self, token: str) -> bool:
        found = self.tokens[self.position] == token
        self.position += found
        return found

    def expected(self, what: str) -> ProgramError:
        return ProgramError(self.line, f"expected {what}, but found {describe(self.peek())}")

    def expect(self, *choices: str) -> str:
        if self.peek() not in choices:
            raise self.expected(" or ".join(map(describe, choices)))
        return self.take()

    def name(self, what: str) -> str:
        if not is_name(self.peek()):
            raise self.expected(what)
        if not self.peek().isascii():
            raise self.expected(f"{what} in ASCII letters")
        return self.take()

    def number(self, what: str = "a number") -> int | float:
        digits = self.peek().lower().lstrip("+-")
        is_integer = digits.isdigit() or digits.startswith("0x")
        try:
            if is_name(digits):
                raise ValueError  # Python would read `inf` and `nan`
            base = 10 if digits.isdigit() else 16
            value = int(self.peek(), base) if is_integer else float(self.peek())
        except ValueError:
            raise self.expected(what) from None
        if is_integer and not -(2**31) <= value < 2**32:
            raise self.expected("an integer that fits in 32 bits")
        self.take()
        return value

    def count(self, what: str, lowest: int, highest: int) -> int:
        value = self.number(what)
        if not isinstance(value, int) or not lowest <= value <= highest:
            raise ProgramError(self.line, f"{what} must be a whole number, {lowest} to {highest}")
        return value

    def marks(self) -> dict[str, str]:
        marks = {}
        while self.peek().startswith("!") and self.peek() != "!":
            key, _, note = self.take()[1:].partition("(")
            marks[key] = note[:-1]
        return marks

    def items(self, opening: str, closing: str) -> Iterator[None]:
        """Stop before each item of a list with commas, which may span lines."""
        self.expect(opening)
        self.accept(END_OF_LINE)
        while not self.accept(closing):
            yield
            self.accept(END_OF_LINE)
            if self.expect(",", closing) == closing:
                return
            self.accept(END_OF_LINE)

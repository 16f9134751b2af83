"""Splitting a client's bytes into lines, and cleaning up what was typed."""

import re

from emurail.world.perception import printable

LONGEST_LINE = 2000  # Characters.
MOST_BYTES = 4 * LONGEST_LINE

LINE_END = re.compile(b"\r[\n\0]?|\n")
ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O.|\][^\x07\x1b]*(?:\x07|\x1b\\))")


class LineReader:
    """Splits a byte stream into lines, with any of telnet's line endings and a limit on length."""

    def __init__(self) -> None:
        self._begun = b""
        self._is_too_long = False  # The current line was reported as too long, and its rest is discarded.
        self._after_return = False

    def feed(self, data: bytes) -> list[bytes | None]:
        """Return the lines that `data` completes. A line that grows too long is returned at once, as None."""
        second_half = self._after_return and data[0] in b"\n\0"  # The rest of a line ending split across packets.
        self._after_return = data.endswith(b"\r")
        if self._is_too_long and b"\r" not in data and b"\n" not in data:
            return []
        if second_half:
            data = data[1:]
        *ended, self._begun = LINE_END.split(self._begun + data)
        if self._is_too_long:
            ended = ended[1:]
        lines: list[bytes | None] = [line if len(line) <= MOST_BYTES else None for line in ended]
        self._is_too_long = len(self._begun) > MOST_BYTES
        if self._is_too_long:
            self._begun = b""
            lines.append(None)
        return lines

    def erase(self) -> None:
        """Discard the unfinished line."""
        self._begun, self._is_too_long = b"", False

    def finish(self) -> list[bytes | None]:
        """Return the unfinished line, if any, at the end of the input."""
        return self.feed(b"\n") if self._begun else []


def typed(line: str) -> str:
    """Return a line as its user saw it: backspaces applied, and escape sequences and control characters removed."""
    if line.isprintable():
        return " ".join(line.split())
    kept: list[str] = []
    for character in ESCAPE.sub("", line):
        if character in "\b\x7f":
            del kept[-1:]
        else:
            kept.append(character)
    return printable("".join(kept).lstrip("\ufeff"))

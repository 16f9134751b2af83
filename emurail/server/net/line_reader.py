"""From what a client sends to the lines that its user meant."""

import re

from emurail.world.perception import printable

LONGEST_LINE = 2000  # Characters.
MOST_BYTES = 4 * LONGEST_LINE

LINE_END = re.compile(b"\r[\n\0]?|\n")
ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O.|\][^\x07\x1b]*(?:\x07|\x1b\\))")


class LineReader:
    def __init__(self) -> None:
        self._begun = b""
        self._is_too_long = False  # The line that has begun. It has been reported, and the rest is thrown away.
        self._after_return = False

    def feed(self, data: bytes) -> list[bytes | None]:
        """The lines that these bytes complete. None stands for one that is too long, as soon as it is."""
        second_half = self._after_return and data[0] in b"\n\0"  # Of a line end that was split between two packets.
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
        """Forget the line that has begun."""
        self._begun, self._is_too_long = b"", False

    def finish(self) -> list[bytes | None]:
        """A last line that has no end."""
        return self.feed(b"\n") if self._begun else []


def typed(line: str) -> str:
    """As it stood on the screen, and harmless."""
    if line.isprintable():
        return " ".join(line.split())
    kept: list[str] = []
    for character in ESCAPE.sub("", line):
        if character in "\b\x7f":
            del kept[-1:]
        else:
            kept.append(character)
    return printable("".join(kept).lstrip("\ufeff"))

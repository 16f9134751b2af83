"""From what a client sends to the lines that its user meant."""

import re

from emurail.world.perception import printable

LONGEST_LINE = 2000

LINE_END = re.compile("\r[\n\0]?|\n")
ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O.|\][^\x07\x1b]*(?:\x07|\x1b\\))")


class Lines:
    def __init__(self) -> None:
        self._begun = ""
        self._after_return = False

    def feed(self, text: str) -> list[str | None]:
        """The lines that this text completes. None stands for one that was too long."""
        second_half = self._after_return and text[0] in "\n\0"  # Of a line end that was split between two packets.
        self._after_return = text[-1] == "\r"
        *lines, rest = LINE_END.split(self._begun + text[second_half:])
        self._begun = rest[: LONGEST_LINE + 1]
        return [_typed(line) if len(line) <= LONGEST_LINE else None for line in lines]

    def finish(self) -> list[str | None]:
        """A last line that has no end."""
        return self.feed("\n") if self._begun else []


def _typed(line: str) -> str:
    kept: list[str] = []
    for character in ESCAPE.sub("", line):
        if character in "\b\x7f":
            del kept[-1:]
        else:
            kept.append(character)
    return printable("".join(kept).lstrip("\ufeff"))

"""The interface that telnet, JSON and browser connections all offer to the rest of the server."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from emurail.world.actions import Screen

NARROWEST, WIDEST = 20, 500  # Columns.


@dataclass
class Preferences:
    """A visitor's display settings and aliases. None means: use what the client has reported about itself."""

    colour: bool | None = None
    ascii: bool | None = None
    reader: bool = False
    width: int | None = None
    aliases: dict[str, str] = field(default_factory=dict)


class Client(Protocol):
    """A visitor's connection, whatever its protocol."""

    preferences: Preferences
    line_came_at: float  # When the line that was read last had arrived, by `time.monotonic`.
    on_line: Callable[[str], None] | None  # Called with each line as it arrives, which may be long before it is read.
    can_resume: bool  # Whether it is given a resume token. If not, no train or seat is kept for it.

    @property
    def address(self) -> str: ...

    @property
    def screen(self) -> Screen: ...

    @property
    def is_open(self) -> bool: ...

    @property
    def has_unread(self) -> bool:
        """Whether lines have arrived that have not been read."""

    def tell(self, text: str) -> None:
        """Send text that the visitor did not ask for, such as an event or another visitor's speech."""

    def after_tick(self) -> None:
        """Send the status data that follows each tick, if the protocol has any."""

    async def ask_secret(self, question: str) -> str:
        """Ask for a password without echoing it. Raises `Refusal` if there is no answer."""

    def close(self, farewell: str = "") -> None: ...

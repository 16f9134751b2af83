"""What the server needs of whatever a visitor is connected with."""

from dataclasses import dataclass, field
from typing import Protocol

from emurail.world.actions import Screen

NARROWEST, WIDEST = 20, 500  # Columns.


@dataclass
class Preferences:
    """None leaves the matter to what the client has said of itself."""

    colour: bool | None = None
    ascii: bool | None = None
    reader: bool = False
    width: int | None = None
    aliases: dict[str, str] = field(default_factory=dict)


class Client(Protocol):
    preferences: Preferences
    line_came_at: float  # When the line that was read last had arrived, by `time.monotonic`.

    @property
    def address(self) -> str: ...

    @property
    def screen(self) -> Screen: ...

    @property
    def is_open(self) -> bool: ...

    def tell(self, text: str) -> None:
        """Something that is no answer to a command."""

    def after_tick(self) -> None:
        """Send whatever data follows each tick."""

    async def ask_secret(self, question: str) -> str:
        """Raises `Refusal` if there is no answer."""

    def close(self, farewell: str = "") -> None: ...

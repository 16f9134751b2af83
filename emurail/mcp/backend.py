"""The interface between the MCP tools and what they play: a world of the client's own, or a running server."""

from typing import Literal, Protocol

from pydantic import BaseModel, Field

Kind = Literal["start", "action", "question", "refused", "queued"]


class Answer(BaseModel):
    """What the player is told, and the state of the episode."""

    text: str = Field(description="What you are told.")
    tick: int = Field(description="The world's time, in ticks.")
    score: float = Field(description="Your score so far. Higher is better.")
    done: bool = Field(description="Whether the episode has ended.")
    ended: str | None = Field(description="Why the episode has ended, or null.")
    kind: Kind = Field(
        description="start: the answer to reset. action: something changed, even if no time passed. "
        "question: the text was answered. refused: it could not be read or done. "
        "queued: the command waits for a shared world's clock."
    )


class Backend(Protocol):
    """Something that a client plays. `reset` and `act` are never called at once, and fail with `EmurailError`."""

    instructions: str  # How to play, for the model.
    reset_help: str  # The descriptions of the two tools.
    act_help: str
    is_shared: bool  # Whether others play in the same world.
    activity: str  # What a slow call is waiting for, for progress notifications.

    async def open(self) -> None:
        """Get ready, before the first call. An `EmurailError` means that there is nothing to serve."""

    async def reset(self, seed: int | None) -> Answer: ...

    async def act(self, command: str) -> Answer: ...

    async def close(self) -> None:
        """Finish the recording, or leave the server."""

"""The messages of one episode, trimmed to fit a model's context."""

from emurail.evaluation.chat_client import Message, estimated_tokens
from emurail.evaluation.replies import without_thinking

KEPT_OF_A_REPLY = 2000  # Characters at its end, where the command is.
OMISSION = "[Some earlier turns are left out here.]"


class Conversation:
    """The opening message, which holds the rules and is always sent, and the turns that follow it.

    There is no system message, and the roles alternate, since some models' chat templates accept nothing else.

    Attributes:
        forgotten: How many of the oldest turns are no longer sent.
    """

    def __init__(self, opening: str) -> None:
        self._opening = opening
        self._turns: list[tuple[str, str]] = []
        self.forgotten = 0

    def add(self, reply: str, answer: str) -> None:
        """Add a turn: the model's reply, and the world's answer to it."""
        # Some servers reject an empty message.
        self._turns.append((without_thinking(reply)[-KEPT_OF_A_REPLY:] or "(nothing)", answer or "(nothing)"))

    def messages(self) -> list[Message]:
        messages = [Message(role="user", content=self._opening + (f"\n\n{OMISSION}" if self.forgotten else ""))]
        for reply, answer in self._turns[self.forgotten :]:
            messages += [Message(role="assistant", content=reply), Message(role="user", content=answer)]
        return messages

    def tokens(self) -> int:
        """Estimate the size of the messages."""
        return estimated_tokens(*(message["content"] for message in self.messages()))

    def shorten(self) -> bool:
        """Forget the older half of the turns, but never the last. Return whether there was any to forget.

        Forgetting many at once keeps the start of the prompt the same for long, so that servers can cache it.
        """
        half = (len(self._turns) - self.forgotten) // 2
        self.forgotten += half
        return half > 0

    def fit(self, tokens: int) -> None:
        """Shorten the conversation until it has at most that many tokens, as far as that can be done."""
        while self.tokens() > tokens and self.shorten():
            pass

"""The Gymnasium spaces of a player's text."""

import string
from typing import Any

from gymnasium import spaces

from emurail.text.input_lines import LONGEST_INPUT
from emurail.text.player import LONGEST_TEXT


class AnyText(spaces.Text):
    """A `Text` space that contains strings of any characters, since worlds are in Unicode. Samples are in ASCII."""

    def __init__(self, max_length: int) -> None:
        super().__init__(
            max_length, min_length=0, charset=f"{string.ascii_letters}{string.digits}{string.punctuation} "
        )

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length


def observation_space() -> AnyText:
    return AnyText(LONGEST_TEXT)


def action_space() -> AnyText:
    return AnyText(LONGEST_INPUT)

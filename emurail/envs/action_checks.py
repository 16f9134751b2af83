"""Checking the actions that a batch is given, before any world changes."""

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emurail.envs.backends.base import ActionError
from emurail.laws.arrays import Integers, as_unsigned


class ActionChecker:
    """Checks arrays of actions of one `shape`. `counts` has the number of each agent's action codes."""

    def __init__(self, agents: Sequence[str], counts: Integers, shape: tuple[int, ...], is_continuous: bool) -> None:
        self._agents, self._counts, self._shape, self._is_continuous = agents, counts, shape, is_continuous
        self._fewest = int(counts.min())

    def checked(self, actions: ArrayLike) -> NDArray[Any]:
        """Return the actions as an array. Raises `ActionError` if any is invalid."""
        try:
            given: NDArray[Any] = np.asarray(actions)
        except ValueError:
            raise ActionError(f"actions must be an array, not {reprlib.repr(actions)}") from None
        (self._check_numbers if self._is_continuous else self._check_codes)(given)
        return given

    def _check_numbers(self, numbers: NDArray[Any]) -> None:
        if numbers.shape != self._shape or numbers.dtype.kind not in "fiu":
            raise ActionError(
                f"actions must be numbers in the shape {self._shape}, not {numbers.dtype} in {numbers.shape}"
            )
        if not (finite := np.isfinite(numbers)).all():
            world, agent, axis = np.argwhere(~finite)[0]
            raise ActionError(
                f"{self._agents[agent]} in world {world} takes numbers from -1 to 1, not {numbers[world, agent, axis]}"
            )

    def _check_codes(self, codes: NDArray[Any]) -> None:
        if codes.shape != self._shape or codes.dtype.kind not in "iu":
            raise ActionError(
                f"actions must be integers in the shape {self._shape}, not {codes.dtype} in {codes.shape}"
            )
        unsigned = as_unsigned(codes)
        if unsigned.max() >= self._fewest and (wrong := np.argwhere(unsigned >= self._counts)).size:
            world, agent = wrong[0]
            raise ActionError(
                f"{self._agents[agent]} in world {world} has the actions 0 to {self._counts[agent] - 1}, "
                f"not {codes[world, agent]}"
            )

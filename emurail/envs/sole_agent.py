"""The quick way to step a world that has one agent who observes senses, without the arrays and dicts for many."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from emurail.envs.backends.base import Observer
from emurail.envs.backends.generic import ElementBackend
from emurail.envs.spaces import boxed_integers
from emurail.world.chance import SEED_HALF

MOST_REMEMBERED = 2**25  # Bytes of percepts, roughly.
_THE_WORLD = np.arange(1)

Percept = tuple[Any, dict[str, Any]]  # An observation and an info.


class SoleAgent:
    """Steps the only agent of a backend's only world, with the results that `WorldEnv` would give.

    A percept takes far longer to build than a step does, so each is built once and then copied.

    Attributes:
        mask: Which actions are available now. It must not be changed.
        commands: The command that each code stands for now.
        is_playing: Whether an episode is under way.
    """

    def __init__(self, backend: ElementBackend, observer: Observer) -> None:
        self._backend, self._observer = backend, observer
        self.mask = np.ones(len(backend.actions[0]), np.int8)
        self.commands: tuple[str, ...] = ()
        self.is_playing = False
        self._percepts: dict[Hashable, Percept] = {}
        self._remembered = 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_percepts": {}, "_remembered": 0}

    def reset(self, seed: int, forget: bool) -> Percept:
        """Begin an episode, as `Batch.begin_episodes` does."""
        backend = self._backend
        if forget:
            backend.forget()
        backend.episodes.first_seeds[0, 0], backend.episodes.first_seeds[0, 1] = divmod(seed, SEED_HALF)
        backend.episodes.counts[0] = 0
        percept = self._percept(backend.step_alone(None))
        self.is_playing = not backend.state.finished.item(0)
        return percept

    def step(self, code: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, info = self._percept(self._backend.step_alone(code))
        rewards, terminated, truncated, ended = self._backend.outcomes
        if not ended.item(0):
            return observation, rewards.item(0), False, False, info
        self.is_playing = False
        return observation, rewards.item(0), terminated.item(0), truncated.item(0), info

    def _percept(self, key: Hashable) -> Percept:
        if key is None:
            observation, info = self._build_percept()
        elif percept := self._percepts.get(key):
            observation, info = percept
        else:
            if self._remembered > MOST_REMEMBERED:
                self._percepts, self._remembered = {}, 0
            observation, info = self._percepts[key] = self._build_percept()
            self._remembered += (
                1000 + 16 * len(key if isinstance(key, bytes) else repr(key)) + observation.nbytes + 64 * len(self.mask)
            )
        self.mask, self.commands = info["action_mask"], info["commands"]
        own = {"action_mask": self.mask.copy(), "senses": info["senses"].copy(), "commands": info["commands"]}
        return observation.copy() if observation.ndim else observation, own

    def _build_percept(self) -> Percept:
        observer, details = self._observer, self._backend.details_alone()
        observations = np.zeros((1, 1, *observer.shape), observer.dtype)
        observer.observe(_THE_WORLD, observations, 0)
        mask = np.zeros(len(self.mask), np.int8)
        mask[: len(details["commands"])] = [bool(line) for line in details["commands"]]
        mask[0] |= self._backend.has_wait_action or not mask.any()
        return observations[0, 0], details | {"action_mask": mask, "senses": boxed_integers(details["senses"])}

"""Stepping a world both compiled and interpreted, and comparing everything that an environment shows."""

import warnings

import numpy as np

import emurail
from emurail import EmurailError, WorldError
from emurail.envs import SlowEpisode
from emurail.world.actions import RuleError


def _attempt(call, *arguments):
    try:
        return call(*arguments), None
    except EmurailError as error:
        return None, str(error)


def _assert_same(compiled, interpreted, what):
    if isinstance(interpreted, dict):
        assert compiled.keys() == interpreted.keys(), what
        for name in interpreted:
            _assert_same(compiled[name], interpreted[name], f"{what}, {name}")
    elif isinstance(interpreted, tuple | list):
        assert len(compiled) == len(interpreted), f"{what}: {compiled} is not {interpreted}"
        for index, pair in enumerate(zip(compiled, interpreted, strict=True)):
            _assert_same(*pair, f"{what}, {index}")
    elif isinstance(interpreted, np.ndarray):
        assert np.array_equal(compiled, interpreted), f"{what}:\n{compiled}\nis not\n{interpreted}"
    else:
        assert repr(compiled) == repr(interpreted), f"{what}: {compiled!r} is not {interpreted!r}"


class Twins:
    """A compiled batch and an interpreted one of the same worlds. `error` is the first that both raised."""

    def __init__(self, world, size=2, seed=0, **options):
        self.batches = [emurail.batch_env(world, size, seed=seed, scheduled=each, **options) for each in (False, True)]
        self.backend = self.batches[0]._backend
        assert [batch.is_compiled for batch in self.batches] == [True, False]
        self.rng, self.steps, self.episodes, self.error = np.random.default_rng(seed), 0, 0, None

    def both(self, what, call):
        """Call a function of each batch, and check that the results or the errors are equal."""
        with warnings.catch_warnings(action="ignore", category=SlowEpisode):
            (compiled, error), (interpreted, self.error) = (_attempt(call, batch) for batch in self.batches)
        assert error == self.error, f"{what} at step {self.steps}: {error} is not {self.error}"
        _assert_same(compiled, interpreted, f"{what} at step {self.steps}")
        return interpreted

    def play(self, steps):
        """Reset, and take random actions until an error. Most of the actions are available ones."""
        self.both("reset", lambda batch: batch.reset())
        counts = np.array([len(names) for names in self.batches[0].action_names.values()])
        while self.steps < steps and not self.error:
            masks = self.both("masks", lambda batch: batch.action_masks())
            if not self.error:
                self.both("details", lambda batch: [batch._backend.details(world) for world in range(batch.size)])
            if self.error:
                break
            weights = self.rng.random(masks.shape) + masks * (self.rng.random((*masks.shape[:2], 1)) < 0.9)
            actions = (weights * (np.arange(masks.shape[2]) < counts[:, None])).argmax(axis=2)
            self.steps += 1
            if result := self.both("step", lambda batch, actions=actions: batch.step(actions)):
                self.episodes += int(result[-1]["ended"].sum())
                self.both("state", lambda batch: vars(batch.state))
        return self


def compare(world, seed, steps=40):
    """Play a world both ways, and return what came of it and how many steps were compared. Fails if they differ."""
    try:
        twins = Twins(world, seed=seed)
    except (WorldError, RuleError):
        return "is refused before its first episode", 0
    twins.play(steps)
    outcome = "agrees, with some episodes on the interpreter" if twins.backend.handed_over else "agrees"
    return "agrees, up to the same error" if twins.error else outcome, twins.steps * len(twins.batches[0])

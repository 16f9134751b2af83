"""The batched environments of a training, with separate seeds for training and for evaluation."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import wraps
from pathlib import Path
from random import Random
from typing import Any

from emurail.control.controller_registry import defined_in
from emurail.envs.batch import Batch, batch_env
from emurail.envs.functions import Function
from emurail.envs.worlds import EnvWorld, env_world_of, is_fleet
from emurail.errors import EmurailError
from emurail.failures import describe_failure
from emurail.generator.config import GeneratorConfig
from emurail.generator.railway import generate
from emurail.language.blueprint import Blueprint
from emurail.language.source_files import worlds_in
from emurail.learn.encoders import encoder_for
from emurail.learn.encoders.base import Encoder
from emurail.learn.settings import Training
from emurail.world.part_registry import fingerprint
from emurail.world.parts import Element

SEEDS = 10**12  # Evaluation uses seeds below this. A training with seed n plays seeds from (n + 1) * SEEDS.
LIMIT = 200  # The tick limit for a world that has none.
GENERATORS = {"preset", *vars(GeneratorConfig())} - {"seed"}


def _option(key: str) -> str:
    """Spell a key as the generator does. World settings are left as written, since - and _ differ in a label."""
    return key.casefold().replace("-", "_")


def _reward_in(reference: str) -> Function:
    """Load a user's reward function. What goes wrong in it is reported with its line, and without a traceback."""
    file, _, name = reference.rpartition(":")
    function = defined_in(Path(file), name, "function")

    @wraps(function)
    def reported(*states: object) -> Any:
        try:
            return function(*states)
        except Exception as error:
            raise EmurailError(f"the reward function {name} failed: {describe_failure(error)}") from error

    return reported


class TrainingEnvs:
    """Builds and caches the batches for one stage of the curriculum. `changes` holds that stage's settings."""

    def __init__(self, training: Training, changes: Mapping[str, object], reward: Function | None = None) -> None:
        self._reward = reward or (_reward_in(training.reward) if training.reward else None)
        self._files = worlds_in(training.world) if training.world else []
        self.training, self._first_seed = training, (training.seed + 1) * SEEDS
        own = {key: value for key, value in changes.items() if training.generate and _option(key) in GENERATORS}
        self._generator_options = {_option(key): value for key, value in {**training.generate, **own}.items()}
        self._settings = {**training.set, **{key: value for key, value in changes.items() if key not in own}}
        self._batches: dict[int, Batch] = {}
        self._evaluation_batches: dict[tuple[int, int], Batch] = {}
        self.sample: EnvWorld = env_world_of(self._world(self._first_seed), self._settings, training.agents or None)
        if self.sample.world.limit is None:
            self._settings["limit"] = self.sample.world.tick + LIMIT

    def checksum(self) -> str:
        """Return a hash of the world and its elements' controllers. The formatting of its files does not affect it."""
        world = self.sample.blueprint.build()
        controls = [(each.id, each.control, repr(each.parameters)) for each in world.parts.of_type(Element)]
        others = [fingerprint([Path(file).read_bytes().hex()]) for file in self._files[1:]]
        return " ".join(map(str, [world.digest(), fingerprint(controls), *others]))

    def _world(self, seed: int) -> str | os.PathLike[str] | Blueprint:
        """Return the training's world, or generate a map. For each option that is a list, the map draws one value."""
        if self._files:
            return self._files[(seed % SEEDS) % len(self._files)]
        rng = Random(seed)
        options = {
            key: rng.choice(each) if isinstance(each, list) and each else each
            for key, each in self._generator_options.items()
        }
        return generate(**options | {"seed": seed})  # type: ignore[arg-type]

    def _batch(self, size: int, maps: Iterable[int]) -> Batch:
        """Build a batch of `size` worlds. `maps` holds the seeds of the maps, if they are generated."""
        training = self.training
        return batch_env(
            self._files if len(self._files) == 1 else [self._world(seed) for seed in maps],
            size,
            observation=None if is_fleet(self.sample) else "default",
            reward=self._reward,
            settings=self._settings,
            agents=training.agents or None,
            rail_only=training.rail_only,
            scheduled=training.scheduled,
            threads=training.threads,
            copy=False,
        )

    def sample_batch(self) -> Batch:
        return self._batch(1, [self._first_seed])

    def forget(self) -> None:
        """Free the training batches, once the stage is over."""
        self._batches.clear()

    def practice(self, round_: int) -> tuple[Batch, int]:
        """Return the batch for a training round, and the seed of its first world."""
        size, maps = self.training.worlds, len(self._files) or self.training.maps
        turn = round_ % -(-maps // size)
        if turn not in self._batches:
            seeds = (self._first_seed + (turn * size + index) % maps for index in range(min(size, maps)))
            self._batches[turn] = self._batch(size, seeds)
        return self._batches[turn], self._first_seed + round_ * size

    def evaluation_batches(self, episodes: int) -> Iterator[tuple[Batch, int]]:
        """Yield evaluation batches, each with its first seed, for the seeds from 0. Generated maps use those seeds."""
        for first in range(0, episodes, self.training.worlds):
            size = min(self.training.worlds, episodes - first)
            key = size, 0 if len(self._files) == 1 else first
            batch = self._evaluation_batches.get(key) or self._batch(size, range(first, first + size))
            if not first:  # Only the first is cached: every interim evaluation uses it.
                self._evaluation_batches[key] = batch
            yield batch, first


def shared_encoder(stages: Sequence[TrainingEnvs]) -> Encoder:
    """Return the encoder for all stages. Raises `EmurailError` if they differ in their observations or actions."""
    encoder, *others = [encoder_for(envs.sample, envs.sample_batch()) for envs in stages]
    for number, other in enumerate(others, 2):
        if (other.name, other.layout()) != (encoder.name, encoder.layout()):
            raise EmurailError(f"stage {number} of the curriculum changes what agents sense or can do")
    return encoder

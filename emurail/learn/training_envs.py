"""The batched environments of a training, with separate seeds for training and for evaluation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from random import Random

from emurail.envs.backends.factory import env_world_of
from emurail.envs.backends.rail import is_fleet
from emurail.envs.backends.scheduler_driven import EnvWorld
from emurail.envs.batch import Batch, batch_env
from emurail.errors import EmurailError
from emurail.generator.config import GeneratorConfig
from emurail.generator.railway import generate
from emurail.language.blueprint import Blueprint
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


class TrainingEnvs:
    """Builds and caches the batches for one stage of the curriculum. `changes` holds that stage's settings."""

    def __init__(self, training: Training, changes: Mapping[str, object]) -> None:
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
        return f"{world.digest()} {fingerprint(controls)}"

    def _world(self, seed: int) -> str | Blueprint:
        """Return the training's world, or generate a map. For each option that is a list, the map draws one value."""
        if self.training.world:
            return self.training.world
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
            training.world or [self._world(seed) for seed in maps],
            size,
            observation=None if is_fleet(self.sample) else "default",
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
        size, maps = self.training.worlds, self.training.maps
        turn = 0 if self.training.world else round_ % -(-maps // size)
        if turn not in self._batches:
            seeds = (self._first_seed + (turn * size + index) % maps for index in range(min(size, maps)))
            self._batches[turn] = self._batch(size, seeds)
        return self._batches[turn], self._first_seed + round_ * size

    def evaluation_batches(self, episodes: int) -> Iterator[tuple[Batch, int]]:
        """Yield evaluation batches, each with its first seed, for the seeds from 0. Generated maps use those seeds."""
        for first in range(0, episodes, self.training.worlds):
            size = min(self.training.worlds, episodes - first)
            key = size, 0 if self.training.world else first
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

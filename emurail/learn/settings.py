"""The settings of a training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from emurail.configs import WORLD, Overrides, Source, read_config
from emurail.configs.field_conversion import PYTHON_NAME
from emurail.configs.yaml_nodes import spelt
from emurail.errors import EmurailError

SHELF = "trainings"


def _within(default: Any, least: float, most: float) -> Any:
    return field(default=default, metadata={"least": least, "most": most})


@dataclass(frozen=True)
class Training:
    """The settings of one MAPPO training. `read_training` builds one from YAML and checks the ranges.

    Give either `world` or `generate`. A *frame* is one tick of one world. A *round* plays one episode in each world of
    a batch, and then learns from them.

    Attributes:
        world: The name of a bundled world, or a path. A folder of Flatland files gives all of them in turn.
        generate: Options for the railway generator. Where one is a list, each map draws a value from it.
        maps: How many maps each stage generates.
        set: Changes to the world's settings, as with `--set`. A world without a limit gets one of 200 ticks.
        curriculum: For each world setting or generator option, a list with one value per stage. The stages share the
            frames equally.
        agents: The elements to train, as for `batch_env`.
        reward: A reward function as for `batch_env`, given as `FILE.py:function`, in place of the usual rewards.
        rail_only: As for `batch_env`.
        scheduled: As for `batch_env`.
        seed: Determines the initial weights, the maps and all sampling.
        frames: How long to train.
        worlds: The number of episodes in a round.
        layers: The sizes of the hidden layers of the actor and the critic; at most 8.
        rate: Adam's learning rate. It falls linearly to a twentieth.
        epochs: The number of passes over each round's choices.
        minibatch: The number of choices in one gradient step.
        discount: Gamma, per tick.
        gae: GAE's lambda, per choice.
        clip: PPO's clipping range.
        entropy: The weight of the entropy bonus. It falls linearly to 0.
        team: The fraction of an agent's reward that is the mean of all agents' rewards.
        greedy: Whether the finished policy takes its most likely choice instead of sampling one.
        episodes: The number of unseen seeds in the final evaluation.
        device: Where the update runs: cpu, cuda, cuda:1, mps, or auto for a GPU if there is one.
        threads: The number of threads for the batch and for PyTorch.
    """

    world: str | None = field(default=None, metadata=WORLD)
    generate: Mapping[str, object] = field(default_factory=dict)
    maps: int = _within(64, 1, 10_000)
    set: Mapping[str, object] = field(default_factory=dict)
    curriculum: Mapping[str, object] = field(default_factory=dict)
    agents: tuple[str, ...] = ()
    reward: str | None = field(default=None, metadata=PYTHON_NAME)
    rail_only: bool = False
    scheduled: bool = False
    seed: int = _within(0, 0, 10**9)
    frames: int = _within(100_000, 1, 10**13)
    worlds: int = _within(32, 1, 65_536)
    layers: tuple[int, ...] = _within((128, 128), 1, 4096)
    rate: float = _within(0.001, 0, 1)
    epochs: int = _within(3, 1, 1000)
    minibatch: int = _within(2048, 2, 10**7)
    discount: float = _within(0.99, 0, 1)
    gae: float = _within(0.95, 0, 1)
    clip: float = _within(0.2, 0, 10)
    entropy: float = _within(0.01, 0, 10)
    team: float = _within(0.0, 0, 1)
    greedy: bool = False
    episodes: int = _within(200, 1, 100_000)
    device: str = "auto"
    threads: int = _within(1, 1, 1024)

    def __post_init__(self) -> None:
        if bool(self.world) == bool(self.generate):
            raise EmurailError("give either a world, or railways to generate, as in: generate: {trains: 10}")
        if self.reward and not self.reward.rpartition(":")[0].lower().endswith(".py"):
            raise EmurailError(f"a reward function is given as FILE.py:function, not as {self.reward}")
        if len(self.layers) > 8:
            raise EmurailError(f"a network has at most 8 layers, not {len(self.layers)}")
        if len({len(values) if isinstance(values, list) else 0 for values in self.curriculum.values()} | {0}) > 2:
            raise EmurailError("the lists of the curriculum must all be as long: one value for each stage")
        for key, values in self.curriculum.items():
            if not isinstance(values, list) or not 0 < len(values) <= 100:
                raise EmurailError(f"curriculum.{key} takes a list, of one value for each of up to 100 stages")
        self._check_for_ineffective_keys()

    def _check_for_ineffective_keys(self) -> None:
        """Reject keys that would have no effect: a seed, or a setting that the curriculum overrides."""
        staged = {spelt(key): key for key in self.curriculum}
        for name, keys in (("set", self.set), ("generate", self.generate), ("curriculum", self.curriculum)):
            for key in keys:
                if spelt(key) == "seed":
                    raise EmurailError(f"{name}.{key} would do nothing: the training's own seed decides all others")
                if name != "curriculum" and (same := staged.get(spelt(key))):
                    raise EmurailError(
                        f"{name}.{key} would do nothing, as the curriculum has {same} too. "
                        f"To take that out of the curriculum, give: curriculum.{same}="
                    )

    @property
    def stages(self) -> list[dict[str, object]]:
        """The settings that the curriculum gives each stage. Without a curriculum there is one empty stage."""
        lists: list[Any] = list(self.curriculum.values())
        return [dict(zip(self.curriculum, values, strict=True)) for values in zip(*lists, strict=True)] or [{}]


def read_training(config: Source, overrides: Overrides = ()) -> Training:
    """Read and check the settings of a training, without running it.

    Args:
        config: A YAML file, the name of a bundled training, or a mapping.
        overrides: Settings that replace those in `config`, as a mapping or as strings such as "frames=2e5".

    Returns:
        The settings, with defaults for those that were not given.

    Raises:
        EmurailError: The file cannot be read, or a key or a value is invalid.
    """
    return read_config(Training, config, overrides, shelf=SHELF)

"""A job that runs a world under its controllers."""

import os
import statistics
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from emurail.configs import WORLD, read_config
from emurail.configs.field_conversion import PYTHON_NAME, path_from
from emurail.configs.yaml_nodes import ConfigNode, spelt
from emurail.control.controller_assignment import EVERY
from emurail.control.simulation import Simulation, load
from emurail.control.trials import run_trials, summarise
from emurail.errors import EmurailError
from emurail.sweeps.config import SHELF
from emurail.sweeps.file_bundles import BundleKind

MOST_TRIALS = 10**7


@dataclass(frozen=True)
class RunCondition:
    """The settings of one run in a sweep."""

    world: str = field(metadata=WORLD)
    controller: Mapping[str, str] = field(default_factory=dict, metadata=PYTHON_NAME)  # By element.
    set: Mapping[str, object] = field(default_factory=dict)
    param: Mapping[str, object] = field(default_factory=dict)
    trials: int = field(default=1, metadata={"least": 1, "most": MOST_TRIALS})
    last: int | None = field(default=None, metadata={"least": 1})  # Only this many final trials count in the metrics.
    ticks: int | None = field(default=None, metadata={"least": 0})
    load_learning: Path | None = None
    freeze: bool | None = None  # By default as in the save.

    def __post_init__(self) -> None:
        if "seed" in map(spelt, self.set):
            raise EmurailError("set.seed would do nothing: a sweep gives each job its seed. Write: seeds: [1, 2, 3]")


def read_run(changes: Mapping[str, ConfigNode]) -> RunCondition:
    """Parse one combination of a sweep's settings as a run."""
    overrides = {}
    for key, given in changes.items():
        if spelt(key) == "controller" and given.is_scalar and not given.is_nothing:
            key = f"controller.{EVERY}"
        overrides[key] = _as_path(given) if spelt(key).startswith("param.") else given
    if not any(spelt(key) == "world" for key in overrides):
        raise EmurailError("there is nothing to run. Add a line, as in: worlds: [junction], or: train: NAME")
    return read_config(RunCondition, {}, overrides, shelf=SHELF)


def _as_path(given: ConfigNode) -> ConfigNode:
    """Make a parameter an absolute path if it names an existing file, such as a policy's weights."""
    text = given.scalar
    if ("/" in text or "." in text) and text.strip("./~"):
        try:
            if (path := path_from(text, given.folder)).exists():
                return replace(given, scalar=str(path), is_quoted=True)
        except (EmurailError, OSError):
            pass
    return given


def controller_files(choices: Mapping[str, str]) -> list[str]:
    return [file for choice in choices.values() if (file := choice.rpartition(":")[0]).lower().endswith(".py")]


def files_of(run: RunCondition) -> Iterator[tuple[str, BundleKind]]:
    """Yield the name and kind of each file or folder that a run needs."""
    yield run.world, "world"
    yield from ((file, "code") for file in controller_files(run.controller))
    for value in (run.load_learning, *run.param.values()):
        if isinstance(value, Path) or (isinstance(value, str) and _is_a_file(value)):
            yield str(value), "data"


def _is_a_file(text: str) -> bool:
    return Path(text).is_absolute() and bool(text.strip("./")) and os.path.exists(text)  # noqa: PTH110  A long text is no error to it.


def _run(settings: Mapping[str, object]) -> RunCondition:
    return read_config(RunCondition, settings, shelf=SHELF)


def _simulation(run: RunCondition, seed: int) -> Simulation:
    """Load the world for one job. Its trials use consecutive seeds, which no other seed of the sweep shares."""
    return load(
        run.world,
        seed * run.trials,
        controller=run.controller,
        settings=run.set,
        parameters=run.param,
        learnt=run.load_learning,
        frozen=run.freeze,
    )


def check(settings: Mapping[str, object], seed: int) -> list[str]:
    """Load the world to find errors early, and return the names of its metrics."""
    simulation = _simulation(_run(settings), seed)
    for binding in simulation.registered_learners():  # Controllers from the user's files think only in workers.
        binding.think()
    return [*(simulation.metrics() or ["score"]), "tick"]


def perform(settings: Mapping[str, object], seed: int) -> dict[str, float]:
    """Run the trials, and return the mean of each metric over those that count."""
    run = _run(settings)
    trials = run_trials(_simulation(run, seed), run.trials, run.ticks, lambda done: None, lambda: None)
    counted = deque(trials, maxlen=min(run.last or run.trials, run.trials))
    means = {name: figures["mean"] for name, figures in summarise(counted).items()}
    means = means or {"score": statistics.fmean(sum(each["scores"].values()) for each in counted)}
    return means | {"tick": means.get("tick", statistics.fmean(each["tick"] for each in counted))}

"""A job that trains a policy."""

import tempfile
from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from pathlib import Path

from emurail.configs import config_text, locate_config
from emurail.configs.field_conversion import path_from
from emurail.configs.yaml_nodes import ConfigNode
from emurail.control.persistence.learned_state import POLICY
from emurail.errors import EmurailError
from emurail.learn import Training, read_training, train
from emurail.learn.checkpoints import CURVE, LOG, RESULTS, SETTINGS
from emurail.learn.settings import SHELF
from emurail.learn.training_envs import TrainingEnvs, shared_encoder
from emurail.learn.training_run import check_installed
from emurail.sweeps.file_bundles import BundleKind

FOLDER = "trainings"


def read(changes: Mapping[str, ConfigNode]) -> Training:
    """Parse one combination of a sweep's settings as a training."""
    given, overrides = changes["train"], {key: each for key, each in changes.items() if key != "train"}
    if "seed" in overrides:
        raise overrides["seed"].error("a sweep gives each training its seed. Write: seeds: [1, 2, 3]")
    name = given.text
    try:
        beside = path_from(name, given.folder)
        source = locate_config(beside if beside.is_file() or Path(name).suffix else name, SHELF)
    except EmurailError as error:
        raise given.error(f"train: {error}") from None
    # On one thread a training repeats exactly, and the workers do not compete.
    return read_training(source, {"seed": 0, "threads": 1, **overrides})


def files_of(training: Training) -> Iterator[tuple[str, BundleKind]]:
    if training.world:
        yield training.world, "world"
    if training.reward:
        yield training.reward.rpartition(":")[0], "code"


def check(settings: Mapping[str, object], seed: int) -> list[str]:
    """Build the training's environments to find errors early, and return the names of its metrics."""
    training = read_training(settings, {"seed": seed})
    stages = [TrainingEnvs(training, changes) for changes in training.stages]
    return [shared_encoder(stages).headline, "score", *stages[-1].sample.world.metrics()]


def check_machine(devices: Set[str]) -> None:
    """Raise `EmurailError` unless the training libraries are installed and each of the devices exists."""
    check_installed()
    for device in sorted(devices - {"auto", "cpu"}):  # These two are always there, and PyTorch is slow to import.
        from emurail.learn.ppo import device_of

        device_of(device)


def perform(settings: Mapping[str, object], seed: int, out: Path) -> dict[str, float]:
    """Train in `out`, resuming any checkpoint there, and return the metrics on unseen seeds."""
    text, kept = config_text(read_training(settings, {"seed": seed})).encode(), out / SETTINGS
    # If the world's path has changed, the checkpoint would be refused.
    has_moved = kept.is_file() and kept.read_bytes() != text
    return train(settings, {"seed": seed}, out, fresh=has_moved)


def perform_remotely(
    settings: Mapping[str, object], seed: int, world: str | None
) -> tuple[dict[str, float], dict[str, bytes]]:
    """Train in a temporary folder on a cluster worker, and return the metrics and the output files.

    `world` is the world's name on the user's machine, for the settings file that is sent back.
    """
    with tempfile.TemporaryDirectory(prefix="emurail-training-") as scratch:
        metrics = perform(settings, seed, Path(scratch))
        files = {name: Path(scratch, name).read_bytes() for name in (POLICY, CURVE, LOG, RESULTS)}
    at_home = replace(read_training(settings, {"seed": seed}), world=world)
    return metrics, files | {SETTINGS: config_text(at_home).encode()}

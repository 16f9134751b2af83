"""A training's folder: the names of its files, its lock and its checkpoint."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from filelock import FileLock, Timeout
from safetensors import SafetensorError

from emurail.configs import config_values
from emurail.errors import EmurailError
from emurail.language.atomic_writes import write_file
from emurail.learn.settings import Training

CHECKPOINT, SETTINGS = "checkpoint.safetensors", "settings.yaml"
CURVE, LOG, RESULTS, BOARD, LOCK = "curve.png", "log.csv", "results.json", "tensorboard", ".lock"
FORMAT = 1
MAY_CHANGE = ("frames", "episodes", "greedy", "device", "threads")  # Settings that may differ on a resume.
START_OVER_HINT = "Give another --out, or --fresh to start over."

Row = dict[str, float]


@dataclass
class Progress:
    """A training's counters, and the metrics of each round and each evaluation. It is stored in the checkpoint."""

    frames: int = 0
    seconds: float = 0  # CPU time.
    rounds: list[Row] = field(default_factory=list)
    exams: list[Row] = field(default_factory=list)


@contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Create and lock a training's folder. Raises `EmurailError` if it is in use, or holds something else."""
    if out.exists() and not (
        out.is_dir() and ((out / LOCK).exists() or (out / CHECKPOINT).exists() or not any(out.iterdir()))
    ):
        raise EmurailError(f"{out} exists, and is not the folder of a training. Give another --out.")
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / LOCK, blocking=False):
            yield
    except Timeout:
        raise EmurailError(f"another training is at work in {out}") from None


def write_checkpoint(out: Path, training: Training, world: str, progress: Progress, arrays: Mapping[str, Any]) -> None:
    """Write the settings, the progress and the learner's arrays. `world` is a checksum of the world trained on."""
    fields = {"format": FORMAT, "settings": config_values(training), "world": world, "progress": vars(progress)}
    about = json.dumps(fields).encode()
    write_file(out / CHECKPOINT, safetensors.numpy.save({"about": np.frombuffer(about, np.uint8), **arrays}))


@contextmanager
def checkpoint_in(out: Path, training: Training, world: str) -> Iterator[tuple[Progress, dict[str, Any]]]:
    """Yield the progress and the arrays of the checkpoint in `out`, after checking that its settings and world match.

    If the caller fails to use the arrays, that too is reported as a damaged checkpoint.
    """
    try:
        arrays = safetensors.numpy.load((out / CHECKPOINT).read_bytes())
        about = json.loads(arrays.pop("about").tobytes())
        if about["format"] > FORMAT:
            raise EmurailError(f"{out / CHECKPOINT} is in a format that is newer than this emurail. Upgrade it.")
        for name, value in config_values(training).items():
            if name not in MAY_CHANGE and (former := about["settings"].get(name, value)) != value:
                was, now = json.dumps(former), json.dumps(value)
                raise EmurailError(f"{out} holds a training whose {name} is {was}, not {now}. {START_OVER_HINT}")
        if about.get("world", world) != world:
            raise EmurailError(
                f"the world {training.world} has changed since the training in {out} began. {START_OVER_HINT}"
            )
        yield Progress(**about["progress"]), arrays
    except (SafetensorError, LookupError, ValueError, TypeError, AttributeError):
        raise EmurailError(f"{out / CHECKPOINT} is damaged, or its world has changed. {START_OVER_HINT}") from None

"""`train`, which runs a training in its folder, with evaluations and checkpoints along the way."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from emurail.configs import Overrides, Source
from emurail.errors import EmurailError
from emurail.language.atomic_writes import write_file
from emurail.learn import checkpoints
from emurail.learn.settings import read_training

if TYPE_CHECKING:
    from emurail.learn.trainer import Trainer

NEEDED = ("torch", "tensorboard", "matplotlib", "threadpoolctl")
EVALUATIONS = 10  # Interim evaluations, of one batch each.
CHECKPOINT_INTERVAL = 60  # Seconds.


class ProgressUpdate(NamedTuple):
    """What `train` passes to its `progress` callback after each round or interim evaluation."""

    frames: int
    done: float  # The fraction of the training that is done, from 0 to 1.
    headline: str
    value: float  # The mean of the metric named `headline` in this round.
    is_exam: bool  # True for an evaluation on unseen seeds.


def check_installed() -> None:
    """Raise `EmurailError` if a library that training needs is missing."""
    if missing := [name for name in NEEDED if not find_spec(name)]:
        raise EmurailError(
            f"training needs {', '.join(missing)}. In emurail's source folder, run: pip install '.[learn]'\n"
            "A policy that is trained already runs without."
        )


def train(
    config: Source,
    overrides: Overrides = (),
    out: str | os.PathLike[str] = "training",
    progress: Callable[[ProgressUpdate], None] | None = None,
    *,
    fresh: bool = False,
    reward: Callable[..., Any] | None = None,
) -> dict[str, float]:
    """Train a policy with MAPPO, or resume the training that is in `out`. This needs the `learn` extra.

    The policy is written to policy.safetensors in `out`, beside the checkpoint, the logs and the results.

    Args:
        config: The settings (see `Training`): a YAML file, the name of a bundled training, or a mapping.
        overrides: Settings that replace those in `config`, as a mapping or as strings such as "frames=2e5".
        out: The training's folder. It must be new, empty or that of a training.
        progress: Called with a `ProgressUpdate` after each round and each interim evaluation. If it raises
            `KeyboardInterrupt`, a checkpoint is written before the exception propagates.
        fresh: Whether to start over instead of resuming.
        reward: A reward function as for `batch_env`, in place of the setting `reward`. Give it again when resuming.

    Returns:
        The mean of each metric in the final evaluation on unseen seeds.

    Raises:
        EmurailError: The settings are invalid, a library is missing, `out` is in use or holds a training with other
            settings or another world, or the training diverges.
    """
    training, out = read_training(config, overrides), Path(out)
    check_installed()
    from threadpoolctl import threadpool_limits

    from emurail.learn.trainer import Trainer

    with threadpool_limits(training.threads):
        trainer = Trainer(training, reward)
        with checkpoints.claimed(out):
            if fresh or not (out / checkpoints.CHECKPOINT).exists():
                shutil.rmtree(out / checkpoints.BOARD, ignore_errors=True)
                trainer.save(out)
            else:
                trainer.resume(out)
            (out / checkpoints.RESULTS).unlink(missing_ok=True)
            _run(trainer, out, progress or (lambda news: None))
            metrics = trainer.evaluate(training.episodes)
            write_file(out / checkpoints.RESULTS, trainer.results(metrics))
    return metrics


def _run(trainer: "Trainer", out: Path, tell: Callable[[ProgressUpdate], None]) -> None:
    """Train to the end, with an evaluation at each tenth of the way and a checkpoint every minute."""
    from emurail.learn.reports import TensorBoardLog

    progress, headline, saved = trainer.progress, trainer.encoder.headline, time.monotonic()
    with closing(TensorBoardLog(out, progress.frames)) as board:
        while True:
            last = progress.exams[-1]["frames"] / trainer.training.frames if progress.exams else -1
            if is_exam := int(trainer.done * EVALUATIONS) > last * EVALUATIONS:
                row = trainer.evaluate(trainer.training.worlds) | {"frames": progress.frames}
                progress.exams.append(row)
            elif trainer.done < 1:
                row = trainer.train_round()
            else:
                break
            board.add("unseen" if is_exam else "practice", row)
            try:
                tell(ProgressUpdate(progress.frames, trainer.done, headline, row[headline], is_exam))
            except KeyboardInterrupt:
                trainer.save(out)
                raise
            if time.monotonic() > saved + CHECKPOINT_INTERVAL:
                trainer.save(out)
                saved = time.monotonic()
    trainer.save(out)

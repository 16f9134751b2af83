"""Reports of a training's progress: TensorBoard logs, a CSV file and a learning curve."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from torch.utils.tensorboard import SummaryWriter

from emurail.control.csv_files import csv_of
from emurail.language.atomic_writes import write_file
from emurail.laws.arrays import Floats
from emurail.learn.checkpoints import BOARD, CURVE, LOG, Progress, Row


class TensorBoardLog:
    """Writes a training's metrics for TensorBoard."""

    def __init__(self, out: Path, frames: int) -> None:
        """Open the log, discarding entries after `frames`: they are from work that the checkpoint does not have."""
        self._writer = SummaryWriter(str(out / BOARD), purge_step=frames + 1 if frames else 0)

    def add(self, group: str, row: Row) -> None:
        for name, value in row.items():
            if name != "frames":
                self._writer.add_scalar(name if "/" in name else f"{group}/{name}", value, row["frames"])

    def close(self) -> None:
        self._writer.close()


def write_reports(out: Path, progress: Progress, headline: str) -> None:
    """Write log.csv, and a plot of the `headline` metric as curve.png."""
    if progress.rounds:
        names = dict.fromkeys(name for row in progress.rounds for name in row)
        write_file(out / LOG, csv_of([{name: row.get(name, "") for name in names} for row in progress.rounds]))
        write_file(out / CURVE, _curve(progress, headline))
    else:  # They would be those of a former training.
        for name in (LOG, CURVE):
            (out / name).unlink(missing_ok=True)


def _curve(progress: Progress, headline: str) -> bytes:
    figure = Figure(figsize=(7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    frames, stages, values = np.array([[row["frames"], row["stage"], row[headline]] for row in progress.rounds]).T
    axes.plot(frames, values, color="C0", alpha=0.2, linewidth=0.7)
    axes.plot(frames, _smoothed(values), color="C0", label="practice")
    exams = [[row[name] for row in progress.exams] for name in ("frames", headline)]
    label = "unseen seeds, at the last stage" if stages.max() > 1 else "unseen seeds"
    axes.plot(*exams, "o", color="C1", label=label)
    for index, start in enumerate(frames[:-1][np.diff(stages) > 0]):
        axes.axvline(start, color="grey", linestyle=":", label=None if index else "next stage")
    axes.set(xlabel="frames", ylabel=headline.replace("_", " "))
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(picture := io.BytesIO(), format="png")
    return picture.getvalue()


def _smoothed(values: Floats) -> Floats:
    """A moving mean whose window narrows toward both ends, so that a steep start is drawn as it was."""
    sums, index = np.append(0, values.cumsum()), np.arange(len(values))
    reach = np.minimum(len(values) // 80, np.minimum(index, index[::-1]))
    return np.asarray((sums[index + reach + 1] - sums[index - reach]) / (2 * reach + 1))

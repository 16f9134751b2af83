"""The results of a sweep: its tables, with a mean and a confidence interval for each metric."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

from emurail.configs.yaml_nodes import spelt
from emurail.control.csv_files import csv_of
from emurail.language.atomic_writes import write_file
from emurail.laws.text import figure, table
from emurail.laws.text import width as screen_width
from emurail.sweeps.jobs import Condition, Job
from emurail.world.perception import printable

CONFIDENCE = 0.95


class Estimate(TypedDict):
    """A sample's size, mean and standard deviation, and the 95% confidence interval of the mean."""

    n: int
    mean: float
    std: float | None  # These three are None for a single value.
    low: float | None
    high: float | None


def estimate(values: Sequence[float]) -> Estimate:
    count, mean = len(values), statistics.mean(values)
    if count == 1:
        return Estimate(n=count, mean=mean, std=None, low=None, high=None)
    spread = statistics.stdev(values)
    margin = critical_t(count - 1) * spread / math.sqrt(count)
    return Estimate(n=count, mean=mean, std=spread, low=mean - margin, high=mean + margin)


@cache
def critical_t(freedom: int) -> float:
    """Return the two-sided critical value of Student's t for `freedom` degrees of freedom, found by bisection."""
    low, high = 0.0, math.pi / 2
    for _ in range(45):
        angle = (low + high) / 2
        low, high = (angle, high) if _chance_within(angle, freedom) < CONFIDENCE else (low, angle)
    return round(math.sqrt(freedom) * math.tan(low), 8)  # Rounded, so that CSV files match across platforms.


def _chance_within(angle: float, freedom: int) -> float:
    """Return P(|t| < sqrt(freedom) * tan(angle)). For whole degrees of freedom it is a finite series of cosines."""
    odd, cosine = freedom % 2, math.cos(angle)
    total, term = 0.0, cosine**odd
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    return 2 / math.pi * (angle + math.sin(angle) * total) if odd else math.sin(angle) * total


RESULTS, SUMMARY = "results.csv", "summary.csv"

Row = dict[str, Any]


@dataclass(frozen=True)
class SweepResults:
    """What `sweep` returns.

    In each row, `condition` maps the names of settings to their values.

    Attributes:
        folder: The folder that holds the CSV files.
        jobs: A dict for each finished job, with `condition`, `seed`, `metrics` and, for a training, `folder`.
        summary: A dict for each condition, with `condition`, the number of `seeds`, and `metrics`. Each metric has `n`,
            `mean`, `std`, and the `low` and `high` ends of its 95% confidence interval.
        failed: A dict for each failed job, with `condition`, `seed`, its title as `job`, and `error`.
        shown: The metrics that `table` shows. If it is empty, all are shown.
    """

    folder: Path
    jobs: list[Row]
    summary: list[Row]
    failed: list[Row]
    shown: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        folder: Path,
        jobs: Sequence[Job],
        metrics: Mapping[str, dict[str, float]],
        errors: Mapping[str, str],
        shown: Sequence[str],
    ) -> "SweepResults":
        """Collect the results of `jobs`. `metrics` and `errors` are keyed by `Job.key`."""
        columns = dict.fromkeys(key for job in jobs for key in job.condition.labels)
        rows, failed, groups = [], [], dict[Condition, list[Row]]()
        for job in jobs:
            row: Row = {"condition": {key: job.condition.labels.get(key, "") for key in columns}, "seed": job.seed}
            if job.key in metrics:
                rows.append(
                    row | {"metrics": metrics[job.key]} | ({"folder": job.folder} if job.condition.is_training else {})
                )
                groups.setdefault(job.condition, []).append(rows[-1])
            else:
                failed.append(row | {"job": job.title, "error": errors[job.key]})
        return cls(folder, rows, [_summary(group) for group in groups.values()], failed, shown)

    def write(self) -> None:
        """Write results.csv, with a row for each job, and summary.csv, with one for each condition and metric."""
        for name, rows in ((RESULTS, list(self._job_rows())), (SUMMARY, list(self._summary_rows()))):
            if rows:
                write_file(self.folder / name, csv_of(rows))
            else:  # An existing file would be left over from other settings.
                (self.folder / name).unlink(missing_ok=True)

    def _job_rows(self) -> Iterator[Row]:
        names, has_folders = _metric_names(self.jobs), any("folder" in job for job in self.jobs)
        for job in self.jobs:
            head = job["condition"] | {"seed": job["seed"]}
            figures = {
                f"metric.{name}" if name in (*head, "folder") else name: _short(job["metrics"].get(name, ""))
                for name in names
            }
            yield head | figures | ({"folder": job.get("folder", "")} if has_folders else {})

    def _summary_rows(self) -> Iterator[Row]:
        for row in self.summary:
            for name, figures in row["metrics"].items():
                yield row["condition"] | {"metric": name} | {key: _short(value) for key, value in figures.items()}

    def table(self, width: int = 120) -> str:
        """Format the summary as text, with each metric as its mean ± the margin of its confidence interval.

        Conditions with the same metrics share a table. A table wider than `width` is split into several.
        """
        groups: dict[tuple[str, ...], list[Row]] = {}
        for row in self.summary:
            own = {spelt(name): name for name in row["metrics"]}
            names = [own[spelt(name)] for name in self.shown if spelt(name) in own] or row["metrics"]
            groups.setdefault(tuple(names), []).append(row)
        parts = (part for names, rows in groups.items() for part in self._parts(names, rows, width))
        return "\n\n".join("\n".join(part) for part in parts)

    def _parts(self, names: Sequence[str], rows: Sequence[Row], width: int) -> Iterator[list[str]]:
        keys = list(rows[0]["condition"])
        keys = [key for key in keys if len({row["condition"][key] for row in self.summary}) > 1] or keys
        head = [[key, *(str(row["condition"][key]) for row in rows)] for key in keys]
        head.append(["seeds", *(str(row["seeds"]) for row in rows)])

        def lines(columns: list[list[str]]) -> list[str]:
            return table([[*map(printable, cells)] for cells in zip(*head, *columns, strict=True)])

        columns: list[list[str]] = []
        for name in names:
            column = [name, *(with_margin(row["metrics"][name]) for row in rows)]
            if columns and max(map(screen_width, lines([*columns, column]))) > width:
                yield lines(columns)
                columns = []
            columns.append(column)
        yield lines(columns)


def _metric_names(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row["metrics"]))


def _summary(rows: Sequence[Row]) -> Row:
    columns = {name: [row["metrics"][name] for row in rows if name in row["metrics"]] for name in _metric_names(rows)}
    metrics = {name: estimate(values) for name, values in columns.items()}
    return {"condition": rows[0]["condition"], "seeds": len(rows), "metrics": metrics}


def _short(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def with_margin(figures: Estimate) -> str:
    """Format an estimate as mean ± margin, rounded to the margin's second significant digit."""
    mean, high = figures["mean"], figures["high"]
    if high is None:
        return figure(mean)
    if high == mean:
        return f"{figure(mean)} ± 0"
    places = min(6, max(0, 1 - math.floor(math.log10(high - mean))))
    return f"{mean:.{places}f} ± {high - mean:.{places}f}"

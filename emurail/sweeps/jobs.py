"""Conditions and jobs, and the function with which a worker runs a batch of jobs."""

import hashlib
import json
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from emurail.configs import config_values
from emurail.control import controller_registry
from emurail.errors import EmurailError
from emurail.failures import describe_failure
from emurail.sweeps import simulation_job, training_job
from emurail.sweeps.code_checksums import code_checksum
from emurail.sweeps.config import Combination, Label, Sweep, combinations, title_of
from emurail.sweeps.file_bundles import BundleKind, FileBundle, opened, renamed

BATCH_SECONDS = 1.0

_one_at_a_time = threading.Lock()  # A Dask worker may have several threads, and jobs change what is imported.


@cache
def own_version() -> str:
    return version("emurail")


@dataclass(frozen=True, eq=False)
class Condition:
    """One combination of a sweep's settings, with the files that it needs. It is run once for each seed."""

    labels: Mapping[str, Label]
    is_training: bool
    settings: dict[str, Any]  # Of a run or a training, as plain data.
    bundles: Sequence[FileBundle]
    code: str  # A checksum of code that it runs outside its bundles, such as a registered controller.

    @cached_property
    def identity(self) -> str:
        """A hash of everything that determines the results, except the seed."""
        sums = {each.name: each.checksum for each in self.bundles if Path(each.name).is_absolute()}
        whole = [own_version(), renamed(self.settings, sums), [each.checksum for each in self.bundles], self.code]
        return hashlib.sha256(json.dumps(whole, sort_keys=True).encode()).hexdigest()

    @contextmanager
    def local_settings(self) -> Iterator[dict[str, Any]]:
        """Yield the settings with paths that are valid on this machine. Controller files are imported afresh."""
        with _one_at_a_time, opened(self.bundles) as localised:
            settings = localised(self.settings)
            with controller_registry.forgetting(
                [*map(Path, simulation_job.controller_files(settings.get("controller", {})))]
            ):
                yield settings

    def check(self, seed: int) -> list[str]:
        """Raise any error that a job would raise at its start. Returns the names of the metrics."""
        with self.local_settings() as settings:
            return training_job.check(settings, seed) if self.is_training else simulation_job.check(settings, seed)


def conditions_of(sweep: Sweep) -> list[Condition]:
    """Expand a sweep into its conditions, reading the settings and files of each."""
    bundle: Callable[[str, BundleKind], FileBundle] = cache(FileBundle.of)
    checksum = cache(code_checksum)

    def condition(combination: Combination) -> Condition:
        labels, changes = combination
        if "train" in changes:
            training = training_job.read(changes)
            settings, files = config_values(training), list(training_job.files_of(training))
        else:
            run = simulation_job.read_run(changes)
            settings, files = config_values(run), list(simulation_job.files_of(run))
        try:
            bundles = [bundle(*each) for each in files] + [bundle(str(each), "data") for each in sweep.files]
        except EmurailError as error:
            raise EmurailError(f"{title_of(labels)}: {error}") from None
        worlds = [
            data.decode(errors="replace") for each in bundles if each.kind == "world" for data in each.files.values()
        ]
        controllers = json.dumps(settings.get("controller", {})) if "train" not in changes else ""
        own_code = tuple(path for each in bundles if each.kind == "code" for path in each.files)
        code = checksum(" ".join([controllers, *map(str, settings["set"].values()), *worlds]), own_code)
        return Condition(labels, "train" in changes, settings, bundles, code)

    return [condition(each) for each in combinations(sweep)]


@dataclass(frozen=True, eq=False)
class Job:
    """One condition with one seed."""

    condition: Condition
    seed: int
    home: Path | None = None  # The sweep's folder, if the worker can write to it.

    @cached_property
    def key(self) -> str:
        """The identifier under which the job's result is stored."""
        return hashlib.sha256(f"{self.condition.identity} {self.seed}".encode()).hexdigest()[:24]

    @property
    def title(self) -> str:
        return f"{title_of(self.condition.labels)}, seed {self.seed}"

    @property
    def folder(self) -> str:
        """A training's output folder, relative to the sweep's folder."""
        return f"{training_job.FOLDER}/{self.condition.identity[:12]}-seed{self.seed}"


class Outcome(NamedTuple):
    """The result of a job: its metrics and files, or an error message."""

    metrics: dict[str, float]
    files: dict[str, bytes]  # A remote training's output, to be written to the job's folder.
    error: str | None = None


def work(batch: Sequence[Job]) -> list[Outcome]:
    """Run jobs in order, and return the outcomes of those that were run.

    It stops after `BATCH_SECONDS`, so that results reach the disk soon and slow jobs are shared among the workers.
    """
    outcomes, end = [], time.monotonic() + BATCH_SECONDS
    for job in batch:
        outcomes.append(_outcome(job))
        if time.monotonic() > end:
            break
    return outcomes


def _outcome(job: Job) -> Outcome:
    files: dict[str, bytes] = {}
    try:
        with job.condition.local_settings() as settings:
            if not job.condition.is_training:
                metrics = simulation_job.perform(settings, job.seed)
            elif job.home:
                metrics = training_job.perform(settings, job.seed, job.home / job.folder)
            else:
                metrics, files = training_job.perform_remotely(settings, job.seed, job.condition.settings["world"])
    except EmurailError as error:
        return Outcome({}, {}, str(error))
    except (Exception, SystemExit) as error:
        return Outcome({}, {}, describe_failure(error))
    return Outcome({name: float(value) for name, value in metrics.items() if math.isfinite(value)}, files)

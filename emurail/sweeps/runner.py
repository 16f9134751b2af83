"""`sweep`, which checks a sweep's settings, runs its jobs and writes its results."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from emurail.configs import Overrides, Source, locate_config, read_config
from emurail.configs.yaml_nodes import spelt
from emurail.envs.thread_pool import cores
from emurail.errors import EmurailError, suggestion
from emurail.laws.text import counted
from emurail.sweeps import training_job
from emurail.sweeps.config import SHELF, Sweep, title_of
from emurail.sweeps.dask_cluster import Cluster
from emurail.sweeps.dispatcher import JobDispatcher
from emurail.sweeps.jobs import Condition, Job, conditions_of
from emurail.sweeps.result_log import ResultLog, check_folder, open_result_log
from emurail.sweeps.results import SweepResults
from emurail.sweeps.workers import Processes, Workers

MOST_WORKERS = 512

Progress = Callable[[str, int, int], None]


def sweep(
    config: Source,
    overrides: Overrides = (),
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    fresh: bool = False,
    progress: Progress = lambda stage, done, total: None,
    tell: Callable[[str], None] = lambda line: None,
) -> SweepResults:
    """Run every combination of a sweep's settings with every seed, and summarise the metrics.

    Jobs whose results are already in `out` are skipped, so calling it again resumes an interrupted sweep. Local workers
    are new processes, so a script must call this under `if __name__ == "__main__":`.

    Args:
        config: The settings: a YAML file, the name of a bundled sweep, or a mapping.
        overrides: Settings that replace those in `config`, as a mapping or as strings such as "seeds=20".
        out: The folder for the results. By default sweeps/NAME, or sweeps/sweep if `config` is a mapping.
        workers: The number of local processes. By default one for each core.
        cluster: The address of a Dask scheduler whose workers are used instead. It excludes `workers`.
        fresh: Whether to discard the results that `out` already holds.
        progress: Called with the phase ("Checking" or "Running"), the number done and the total.
        tell: Called with each status message.

    Returns:
        A `SweepResults`, which is also written to results.csv and summary.csv in `out`. A job that fails raises
            nothing, and is listed in `SweepResults.failed`.

    Raises:
        EmurailError: The settings are invalid, `out` cannot be used, or the workers cannot be started or reached.
    """
    if workers is not None and cluster is not None:
        raise EmurailError("a cluster has its own workers. Give either their number or its address.")
    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise EmurailError(f"there can be 1 to {MOST_WORKERS} workers, not {workers}")
    settings = read_config(Sweep, config, overrides, shelf=SHELF)
    name = "sweep" if isinstance(config, Mapping) else locate_config(config, SHELF).stem
    folder = Path(SHELF, name) if out is None else Path(out)
    check_folder(folder)
    conditions = conditions_of(settings)
    _check(conditions, settings, progress)
    if cluster is None and (devices := {each.settings["device"] for each in conditions if each.is_training}):
        training_job.check_machine(devices)
    home = folder.resolve() if cluster is None else None
    jobs = [Job(condition, seed, home) for condition in conditions for seed in settings.seed_list]
    pool: Workers = Processes(workers or cores()) if cluster is None else Cluster(cluster, tell)
    with closing(pool), open_result_log(folder, fresh) as log:
        errors = _run_jobs(jobs, pool, log, progress, tell)
        results = SweepResults.of(folder, jobs, log.metrics, errors, settings.metrics)
        results.write()
    return results


def _check(conditions: Sequence[Condition], settings: Sweep, progress: Progress) -> None:
    """Load every condition and check the names under `metrics`, so that mistakes are found before any job runs."""
    known: dict[str, str] = {}
    for done, condition in enumerate(conditions):
        progress("Checking", done, len(conditions))
        try:
            known |= {spelt(name): name for name in condition.check(max(settings.seed_list))}
        except EmurailError as error:
            raise EmurailError(f"{title_of(condition.labels)}: {error}") from None
    for name in settings.metrics:
        if spelt(name) not in known:
            raise EmurailError(f"metrics: no world here has a metric {name}. {suggestion(name, known.values(), 40)}")


def _run_jobs(
    jobs: Sequence[Job], workers: Workers, log: ResultLog, progress: Progress, tell: Callable[[str], None]
) -> dict[str, str]:
    """Run the jobs that the log does not hold yet. Returns the error of each that failed, by its key."""
    distinct = {job.key: job for job in jobs}  # Two variants may have identical settings.
    waiting = [job for key, job in distinct.items() if key not in log.metrics]
    # Trainings go seed by seed, so that every condition has an early result.
    waiting.sort(key=lambda job: job.seed if job.condition.is_training else 0)
    news = f"{counted(len(distinct), 'job')}, of which {len(distinct) - len(waiting):,} finished before."
    if others := len(log.metrics.keys() - distinct.keys()):
        news += f" Left out, as of other settings, files or seeds: {counted(others, 'earlier result')}."
    tell(news if log.metrics else f"{counted(len(distinct), 'job')}.")
    errors, done = dict[str, str](), 0
    progress("Running", done, len(waiting))
    for ended in JobDispatcher(waiting, workers).outcomes():
        log.add([(job, outcome) for job, outcome in ended if outcome.error is None])
        for job, outcome in ended:
            if outcome.error is not None:
                if not errors:
                    tell(f"A job has failed, and the rest go on. {job.title}: {outcome.error}")
                errors[job.key] = outcome.error
        done += len(ended)
        progress("Running", done, len(waiting))
    return errors

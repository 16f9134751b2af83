"""A sweep from start to end."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from emurail.configs import Overrides, Source, locate_config, read_config
from emurail.configs.documents import spelt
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
    """Do the jobs of a sweep that `out` does not hold yet, and write its CSV files there.

    `config` is a file, a mapping or a bundled name; the next five are as for `emurail sweep`. `progress` is called with
    "Checking" or "Running", how much is done and how much there is, and `tell` with each line of news.
    A job that fails raises nothing: see `SweepResults.failed`.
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
    """Gives the error of each job that failed, by its key."""
    distinct = {job.key: job for job in jobs}  # Two variants may come to the same.
    waiting = [job for key, job in distinct.items() if key not in log.metrics]
    waiting.sort(key=lambda job: job.seed if job.condition.is_training else 0)  # All are seen early, if not as often.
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

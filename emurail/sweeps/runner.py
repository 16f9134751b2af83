"""`sweep`, which checks a sweep's settings, runs its jobs and writes its results."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from emurail.sweeps.jobs import Condition, Job, Outcome, conditions_of, work
from emurail.sweeps.result_log import ResultLog, check_folder, open_result_log
from emurail.sweeps.results import SweepResults
from emurail.sweeps.workers import LostJobs, Processes, Workers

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
    pool: Workers = Processes(workers or cores(), work) if cluster is None else Cluster(cluster, tell)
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
        news += f" Ignored {counted(others, 'earlier result')} from other settings, files or seeds."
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


ATTEMPTS = 3
LARGEST_BATCH = 1000


class JobDispatcher:
    """Keeps the workers busy until every job has succeeded or has used up its attempts."""

    def __init__(self, jobs: Sequence[Job], workers: Workers) -> None:
        self._workers = workers
        self._waiting = deque(jobs)
        self._retries: deque[Job] = deque()  # Each is sent alone, to find out which job kills its worker.
        self._failures: Counter[Job] = Counter()
        self._size = 1  # The batch size. It doubles as long as batches finish in time.

    def outcomes(self) -> Iterator[list[tuple[Job, Outcome]]]:
        """Yield lists of jobs as they end. Each job appears once, with an error only if all its attempts failed."""
        busy = 0
        while busy or self._waiting or self._retries:
            count = max(1, self._workers.count())
            while busy < count and (batch := self._next_batch(count)):
                self._workers.submit(batch)
                busy += 1
            for batch, answer in self._workers.collect():
                busy -= 1
                yield (
                    self._after_loss(batch, answer) if isinstance(answer, LostJobs) else self._after_work(batch, answer)
                )

    def _next_batch(self, workers: int) -> Sequence[Job]:
        if self._retries:
            return [self._retries.popleft()]
        share = -(-len(self._waiting) // (2 * workers))  # Smaller batches near the end keep every worker busy.
        return [self._waiting.popleft() for _ in range(min(self._size, share))]

    def _after_work(self, batch: Sequence[Job], outcomes: Sequence[Outcome]) -> list[tuple[Job, Outcome]]:
        left = batch[len(outcomes) :]
        self._waiting.extendleft(reversed(left))
        is_slow = left or batch[-1].condition.is_training
        self._size = len(outcomes) if is_slow else min(LARGEST_BATCH, max(self._size, 2 * len(batch)))
        pairs = zip(batch, outcomes, strict=False)
        return [(job, outcome) for job, outcome in pairs if outcome.error is None or not self._try_again(job)]

    def _after_loss(self, batch: Sequence[Job], loss: LostJobs) -> list[tuple[Job, Outcome]]:
        if len(batch) > 1:
            self._retries += batch
        elif loss.is_final or not self._try_again(batch[0]):
            return [(batch[0], Outcome({}, {}, loss.reason))]
        return []

    def _try_again(self, job: Job) -> bool:
        """Count a failure, and queue the job again. Returns False if it has no attempts left."""
        self._failures[job] += 1
        if self._failures[job] < ATTEMPTS:
            self._retries.append(job)
        return self._failures[job] < ATTEMPTS

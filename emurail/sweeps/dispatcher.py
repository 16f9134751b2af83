"""Handing jobs to workers in batches, and retrying those that fail."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence

from emurail.sweeps.jobs import Job, Outcome
from emurail.sweeps.workers import LostJobs, Workers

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

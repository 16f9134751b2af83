"""Handing jobs to workers in batches, and handing out again those that come to grief."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence

from emurail.sweeps.jobs import Job, Outcome
from emurail.sweeps.workers import LostJobs, Workers

ATTEMPTS = 3
LARGEST_BATCH = 1000


class JobDispatcher:
    def __init__(self, jobs: Sequence[Job], workers: Workers) -> None:
        self._workers = workers
        self._waiting = deque(jobs)
        self._retries: deque[Job] = deque()  # Each goes alone, so that it is plain which one kills its worker.
        self._failures: Counter[Job] = Counter()
        self._size = 1  # It grows for as long as batches are finished in their time.

    def outcomes(self) -> Iterator[list[tuple[Job, Outcome]]]:
        """Each job comes once, with an error only if all its attempts have failed."""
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
        share = -(-len(self._waiting) // (2 * workers))  # Towards the end, all get something to do.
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
        self._failures[job] += 1
        if self._failures[job] < ATTEMPTS:
            self._retries.append(job)
        return self._failures[job] < ATTEMPTS

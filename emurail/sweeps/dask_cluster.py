"""Running jobs on a Dask cluster."""

import logging
import pickle
import queue
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from emurail.errors import EmurailError
from emurail.sweeps.jobs import Job, Outcome, own_version, work
from emurail.sweeps.workers import POLL_INTERVAL, Answer, LostJobs

TIMEOUT = 10  # Seconds for the scheduler to answer.


def _work_on(packed: bytes, wanted: str) -> list[Outcome]:
    """Run a batch on a Dask worker. It arrives pickled, because Dask would otherwise search all of it for tasks."""
    if own_version() != wanted:  # A new worker can be given a batch before its version has been checked.
        raise EmurailError(f"a worker runs emurail {own_version()}. Install emurail {wanted} there, and restart it.")
    return work(pickle.loads(packed))


class Cluster:
    """The `Workers` of the Dask scheduler at `address`. `tell` is called with status messages."""

    def __init__(self, address: str, tell: Callable[[str], None]) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise EmurailError(
                "a cluster needs Dask. In emurail's source folder, run: pip install '.[cluster]'"
            ) from None
        self._address, self._tell = address, tell
        self._busy: dict[Any, Sequence[Job]] = {}  # By future.
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._known: set[str] | None = None
        try:
            if not address.strip():  # Dask would start a cluster of its own.
                raise ValueError("the address is empty")
            self._client: Any = Client(address, timeout=TIMEOUT, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            hint = "An address is like tcp://127.0.0.1:8786."
            raise EmurailError(f"no Dask scheduler answers at {address}: {error}. {hint}") from None

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            if self._client.status != "running":
                raise ConnectionError
            yield
        except (OSError, CancelledError):
            hint = "What is finished is kept, and the same command goes on from there."
            raise EmurailError(f"the scheduler at {self._address} is lost. {hint}") from None

    def count(self) -> int:
        """Return the current number of workers, and check the emurail version of any new ones.

        Each takes one batch at a time, however many threads it has.
        """
        with self._connected():
            present = set(self._client.nthreads())
            if newcomers := present - (self._known or set()):
                self._check_versions(newcomers)
        if not present and self._known != present:
            self._tell(f"The cluster at {self._address} has no workers. Waiting for one.")
        self._known = present
        return len(present)

    def _check_versions(self, workers: set[str]) -> None:
        for worker, found in self._client.run(version, "emurail", workers=list(workers), on_error="return").items():
            if isinstance(found, PackageNotFoundError | str) and found != own_version():
                has = f"emurail {found}" if isinstance(found, str) else "no emurail"
                raise EmurailError(f"the worker at {worker} has {has}. Install emurail {own_version()} there.")

    def submit(self, batch: Sequence[Job]) -> None:
        with self._connected(), warnings.catch_warnings():
            # Dask advises scattering the files, but scattered data is lost when its worker dies.
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(_work_on, pickle.dumps(batch), own_version(), pure=False)
        self._busy[future] = batch
        future.add_done_callback(self._done.put)

    def collect(self) -> list[Answer]:
        from distributed import KilledWorker

        try:
            future = self._done.get(timeout=POLL_INTERVAL)
        except queue.Empty:
            return []
        batch = self._busy.pop(future)
        with self._connected():
            try:
                return [(batch, future.result(timeout=TIMEOUT))]
            except KilledWorker:  # Dask gives the work of a lost worker to another, a few times over.
                return [(batch, LostJobs("the workers that took it died", is_final=True))]
            except TimeoutError:
                return [(batch, LostJobs("its result did not arrive"))]
            except (OSError, CancelledError, EmurailError):
                raise
            except Exception as error:
                hint = "The scheduler and the workers all need emurail installed."
                raise EmurailError(f"the cluster cannot run the jobs: {error}. {hint}") from None

    def close(self) -> None:
        from distributed.utils import silence_logging_cmgr

        with silence_logging_cmgr(logging.CRITICAL):  # A client that has lost its scheduler logs tracebacks.
            self._client.close()

"""A sweep's folder, and the log of finished jobs that lets an interrupted sweep resume."""

import json
import math
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from emurail.errors import EmurailError
from emurail.language.atomic_writes import write_file
from emurail.language.source_files import is_litter
from emurail.sweeps import training_job
from emurail.sweeps.jobs import Job, Outcome

FINISHED = "finished.jsonl"


class ResultLog:
    """The metrics of finished jobs, kept in an append-only file of JSON lines."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.metrics: dict[str, dict[str, float]] = {}  # By the key of the job.
        for line in (folder / FINISHED).read_bytes().splitlines():
            try:
                entry = json.loads(line)
                metrics = {name: float(value) for name, value in entry["metrics"].items()}
                if all(map(math.isfinite, metrics.values())):
                    self.metrics[entry["key"]] = metrics
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
                continue  # A crash has cut the line short, so its job is done again.

    def add(self, finished: Sequence[tuple[Job, Outcome]]) -> None:
        """Write the jobs' files, then append their metrics and sync the log to disk."""
        if not finished:
            return
        for job, outcome in finished:
            for name, data in outcome.files.items():
                write_file(self.folder / job.folder / Path(name).name, data)
        lines = [json.dumps({"key": job.key, "job": job.title, "metrics": each.metrics}) for job, each in finished]
        with (self.folder / FINISHED).open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            is_cut_short = file.read(1) not in (b"", b"\n")
            text = "".join(f"{line}\n" for line in lines)
            file.write((f"\n{text}" if is_cut_short else text).encode())
            file.flush()
            os.fsync(file.fileno())
        self.metrics |= {job.key: outcome.metrics for job, outcome in finished}


def check_folder(folder: Path) -> None:
    """Raise `EmurailError` unless the folder is missing, empty or already a sweep's."""
    if not folder.exists() or (folder / FINISHED).is_file():
        return
    if not (folder.is_dir() and all(is_litter(path.name) for path in folder.iterdir())):
        raise EmurailError(f"{folder} exists, and is not the folder of a sweep. Choose another with --out.")


@contextmanager
def open_result_log(folder: Path, fresh: bool) -> Iterator[ResultLog]:
    """Create and lock a sweep's folder, and yield its log. `fresh` discards the earlier results."""
    check_folder(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / FINISHED).touch()
        lock = FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout:
        raise EmurailError(
            f"another sweep is at work in {folder}. Wait for it, or choose another with --out."
        ) from None
    except OSError as error:
        raise EmurailError(f"{folder} cannot be written: {error.strerror}") from None
    with lock:
        if fresh:
            (folder / FINISHED).write_bytes(b"")
            shutil.rmtree(folder / training_job.FOLDER, ignore_errors=True)
        yield ResultLog(folder)

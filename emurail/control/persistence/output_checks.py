"""Finding out early that a run's save or export would fail, and keeping the training if it fails all the same."""

import itertools
import pickle
import tempfile
from pathlib import Path
from types import TracebackType
from typing import Self

from emurail.control.persistence.controller_state import state_files
from emurail.control.simulation import Simulation
from emurail.errors import EmurailError
from emurail.language.atomic_writes import SCRATCH, check_save_folder, write_file

MIN_TICKS_TO_SALVAGE = 100  # Ticks. A shorter training is simply run again.


def check_paths(save: Path | None, export: Path | None, record: Path | None) -> None:
    """Raise `EmurailError` if one of a run's outputs cannot be written, or would be in the way of another."""
    flags = {"--save": save, "--export-learning": export, "--record": record}
    paths = {flag: path for flag, path in flags.items() if path}
    for (outer_flag, outer), (inner_flag, inner) in itertools.permutations(paths.items(), 2):
        if outer.resolve() == inner.resolve():
            raise EmurailError(f"{outer_flag} and {inner_flag} both name {outer}. Give each a path of its own.")
        is_export_in_save = (outer_flag, inner_flag) == ("--save", "--export-learning")  # It is written afterwards.
        if inner.resolve().is_relative_to(outer.resolve()) and not is_export_in_save:
            raise EmurailError(f"{inner_flag} {inner} lies within {outer_flag} {outer}. Choose a path outside it.")
    for path in (save, export):  # A recording is opened before the first tick anyway.
        if path:
            _check_writable(path)
    if save:
        check_save_folder(save)


def _check_writable(path: Path) -> None:
    """Try to create the path within a scratch folder, which tests both the permissions and the names."""
    try:
        target = path.resolve()
        existing = next((folder for folder in target.parents if folder.exists()), target)
        with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=existing) as scratch:
            Path(scratch, target.relative_to(existing)).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise EmurailError(f"{path} cannot be written: {error.strerror}") from error


class OutputGuard:
    """A context for a run that is to end with a save or an export.

    It checks that the controllers can be saved before the first tick, and again whenever the ticks or the trials have
    doubled, since a table that is still empty shows no fault. If the run fails, it writes what has been learnt to a
    temporary folder, and adds the file's path to the error.
    """

    def __init__(self, simulation: Simulation, saves: bool, exports: bool) -> None:
        self._simulation = simulation
        self._keeps_states = saves
        self._keeps_learning = saves or exports
        self._ticks = 0
        self._trials = 0

    def before_tick(self) -> None:
        self._ticks += 1
        if self._ticks.bit_count() == 1:
            self._check()

    def after_trial(self) -> None:
        self._trials += 1
        if self._trials.bit_count() == 1:
            self._check()

    def _check(self) -> None:
        """Serialise the controllers and discard the result, to raise now what the save or export would raise."""
        if self._keeps_learning:
            self._simulation.runtime.pool.learned_states()
        if self._keeps_states:
            state_files(self._simulation.bindings, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        simulation = self._simulation
        has_trained = (
            bool(simulation.runtime.pool.learners) and not simulation.frozen and self._ticks >= MIN_TICKS_TO_SALVAGE
        )
        if (
            isinstance(error, EmurailError)
            and self._keeps_learning
            and has_trained
            and (note := _salvage_learning(simulation))
        ):
            raise EmurailError(f"{error}\n{note}") from error


def _salvage_learning(simulation: Simulation) -> str | None:
    """Write what has been learnt to a temporary folder, and say where. None if that fails too."""
    try:
        folder = Path(tempfile.mkdtemp(prefix="emurail-learning-"))
        try:
            simulation.export_learning(file := folder / "learning.safetensors")
            return f"What has been learnt so far is kept in {file}, for --load-learning."
        except EmurailError:
            learners = simulation.runtime.pool.learners
            tables = {key.label or key.id: each.save_learning() for key, each in learners.items()}
            write_file(file := folder / "learning.pickle", pickle.dumps(tables))
            return f"What save_learning gave is kept in {file}, as a dict by element, for Python's pickle.load."
    except Exception:  # The controller's own code may raise anything, and the first error is the one to report.
        return None

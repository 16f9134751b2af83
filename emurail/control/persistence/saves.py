"""Putting together a save of a running world, and an export of what its controllers have learnt."""

import os
from collections.abc import Callable
from pathlib import Path

from emurail.control.controller_pool import ControllerPool
from emurail.control.persistence import learned_state
from emurail.control.persistence.controller_state import state_files
from emurail.control.runtime import Runtime
from emurail.control.visitor_results import RESULTS
from emurail.errors import ControllerError, EmurailError
from emurail.language.atomic_writes import write_file
from emurail.language.serializer import world_texts
from emurail.language.source_files import MANIFEST, START


def save_files(runtime: Runtime, on_fault: Callable[[ControllerError], None] | None) -> dict[str, bytes]:
    """Return the contents of a save, by path. With `on_fault`, a state that cannot be saved is left out."""
    pool = runtime.pool
    files = {path: text.encode() for path, text in world_texts(runtime.world).items()}
    learned_states = pool.learned_states(on_fault)
    if learned_states or (pool.frozen and pool.learners):
        files[learned_state.LEARNING] = learned_state.packed(learned_states, pool.frozen)
    if runtime.results:
        files[RESULTS] = runtime.results.packed()
    if runtime.world.is_episodic:  # The start of its trials is kept as a save within the save.
        start = runtime.start_texts() | {MANIFEST: "{}\n"}
        files |= {f"{START}/{path}": text.encode() for path, text in start.items()}
    return files | state_files(runtime.bindings, on_fault)


def check_learning_export(pool: ControllerPool, file: str | os.PathLike[str]) -> None:
    """Raise `EmurailError` if there is nothing to export, or if the file exists and is not an earlier export."""
    if not pool.learners:
        raise ControllerError("no controller here learns, so there is nothing to export")
    if pool.is_frozen_untrained:
        raise ControllerError("the learners are frozen and have learnt nothing, so there is nothing to export")
    if Path(file).exists():
        try:
            learned_state.unpacked(Path(file).read_bytes(), "")
        except (EmurailError, OSError):
            raise EmurailError(f"{file} exists, and is no export of learning. Choose another file.") from None


def write_learning_export(pool: ControllerPool, file: str | os.PathLike[str]) -> None:
    check_learning_export(pool, file)
    write_file(Path(file), learned_state.packed(pool.learned_states()))

"""Choosing the world to serve at startup: a fresh one from its files, or the one saved in the state folder."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from emurail.control import controller_registry
from emurail.control.controller_assignment import BindingPolicy, ControllerAssignment
from emurail.control.persistence import learned_state
from emurail.control.simulation import Simulation
from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.diagnostics import Source
from emurail.language.source_files import bundled_worlds, locate, read_sources
from emurail.server.settings import DEFAULT_WORLD
from emurail.server.storage.recovery import Log, recover
from emurail.server.storage.state_folder import (
    Origin,
    SaveReason,
    StateFolder,
    default_folder,
    is_numbered,
    note_of,
    origin_of,
)

WHEN_SERVED = {"repeat": True}


class StartupFlags(NamedTuple):
    """The command-line flags whose effects are stored in a save: changed settings, controllers, seed and learning."""

    settings: Mapping[str, str]
    choices: Mapping[str, str]
    parameters: Mapping[str, str]
    seed: int | None
    learnt: Path | None

    def checksum(self) -> str:
        learning = self.learnt.read_bytes() if self.learnt and self.learnt.is_file() else b""
        # Saves hold this checksum, so its text is fixed: it must not follow the name of this class or of its fields.
        text = "Flags(settings={!a}, choices={!a}, parameters={!a}, seed={!a}, learnt={!a})".format(*self)
        return hashlib.sha256(text.encode() + learning).hexdigest()


class Startup:
    """Locates a world and its state folder, and builds the simulation to serve."""

    def __init__(
        self, world: str | None, folder: Path | None, flags: StartupFlags, frozen: bool | None, log: Log
    ) -> None:
        self._is_named, self._flags, self._frozen, self._log = world is not None, flags, frozen, log
        self._path, self._sources = Path(world or DEFAULT_WORLD), list[Source]()
        # Raised only if the files are needed. A resume does not need them.
        self._unreadable: EmurailError | None = None
        try:
            self._path = locate(world or DEFAULT_WORLD)
            self._sources = read_sources(self._path, draws_faults=True)
        except EmurailError as error:
            self._unreadable = error
        self.state = StateFolder(folder or default_folder(self._path))
        if self._unreadable and not self.state.saves():
            raise self._unreadable
        name = self._path.name if self._path in bundled_worlds().values() else str(self._path.resolve())
        self.origin = Origin(name, checksum_of(self._sources), flags.checksum())

    def simulation(self, fresh: bool) -> Simulation:
        """Resume the saved world, or load it from its files if `fresh` is set or there is no save.

        This also updates `origin`. The caller must have claimed the state folder.
        """
        saves, path = [*self.state.saves().values()], self._path.resolve()
        if is_numbered(path) and path.parent == self.state.path.resolve():
            self.origin = origin_of(path, self.origin)._replace(flags=self.origin.flags)
        elif saves and not fresh:
            return self._resumed(origin_of(next(filter(note_of, reversed(saves)), saves[-1]), self.origin))
        elif not saves and self.state.journals():
            self._log(f"{self.state.path} has journals and no saves. The world starts from its files.")
        if self._unreadable:
            raise self._unreadable
        return self._with_flags(Blueprint(self._sources, self._flags.settings, WHEN_SERVED, self._path))

    def _with_flags(self, blueprint: Blueprint) -> Simulation:
        """Build a simulation with the command-line flags applied."""
        _, choices, parameters, seed, learnt = self._flags
        made = partial(Simulation, blueprint, seed, choices, parameters=parameters, learnt=learnt, frozen=self._frozen)
        simulation = made()
        # Try each learner on a copy. Otherwise a policy that does not fit would be saved, and outlast its flag.
        if simulation.registered_learners():
            for binding in made().registered_learners():
                binding.think()
        return simulation

    def _as_saved(self, blueprint: Blueprint, start: Blueprint | None, is_lenient: bool = True) -> Simulation:
        """Build a simulation as it was saved. With `is_lenient`, as in a replay, missing controllers are allowed."""
        frozen = self._frozen
        if is_lenient and (as_saved := learned_state.saved_in(blueprint).frozen) is not None:
            frozen = as_saved  # A recovery repeats the past. The flag applies from then on.
        found = (controller_registry.find(choice) for choice in self._flags.choices.values() if ":" in choice)
        given = {plugin.name: plugin for plugin in found if plugin}
        assignment = ControllerAssignment(given=given, policy=BindingPolicy.KNOWN if is_lenient else BindingPolicy.ALL)
        return Simulation(blueprint, frozen=frozen, assignment=assignment, start=start)

    def _resumed(self, theirs: Origin) -> Simulation:
        self._take_origin(theirs)
        save, later = recover(self.state, self._as_saved, self._log)
        self._log(f"Resuming from {save}. To start from the world's files, add --fresh.")
        if later:
            files = later.files(lambda fault: self._log(str(fault)))
            save = self.state.write(self.state.next_number(), files, theirs, SaveReason.RECOVERY, later.tick)
            self._log(f"Recovered up to {later.world.when()} from the journal, and saved that in {save}.")
        # `later` cannot be served itself: it ignores missing controllers and any new flags.
        # Applying unchanged flags again would undo what operators, builders and learners have done since.
        if theirs.flags == self.origin.flags:
            return self._as_saved(Blueprint.read(save), None, is_lenient=False)
        return self._with_flags(Blueprint.read(save, self._flags.settings, WHEN_SERVED))

    def _take_origin(self, theirs: Origin) -> None:
        """Adopt the origin of the saves, logging any difference. Raises if they are not of the world that was named."""
        ours = self.origin
        if theirs.sha256 == ours.sha256:
            return
        if self._unreadable and theirs.world != ours.world:
            raise self._unreadable
        if self._unreadable:
            self._log(f"The world's files cannot be read, so no zone can be reloaded from them:\n{self._unreadable}")
        elif theirs.world == ours.world:
            self._log("The world's files have changed. The save has only those changes that a builder has reloaded.")
        elif self._is_named:
            raise EmurailError(
                f"{self.state.path} holds saves of {theirs.world}, not of {ours.world}. Give another --state, "
                "or --fresh to start anew beside them. To resume them, give that --state and no world."
            )
        self.origin = theirs._replace(flags=ours.flags)


def checksum_of(sources: Sequence[Source]) -> str:
    return hashlib.sha256("\0".join(source.text for source in sources).encode()).hexdigest()


def files_of(origin: Origin) -> Path | None:
    """Return the path of the world's source files, or None if they no longer exist."""
    try:
        return locate(origin.world)
    except EmurailError:
        return None

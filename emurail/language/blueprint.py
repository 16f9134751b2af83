"""A world's files, parsed and checked once, from which any number of worlds can be built."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self
from weakref import WeakValueDictionary

from emurail.errors import EmurailError, suggestion
from emurail.language import world_fields
from emurail.language.atomic_writes import write_world
from emurail.language.diagnostics import Problem, Problems, Source, SourceLocation
from emurail.language.dialect import FIRST, LAST, dialect_of, registered_laws
from emurail.language.loader import build
from emurail.language.overrides import Trees, override
from emurail.language.parser import Couple, parse, spot_of
from emurail.language.schema import Entry, check, homes_in
from emurail.language.source_files import MANIFEST, START, locate, read_sources, warn_of_copies
from emurail.world.clock import Clock
from emurail.world.part_registry import fingerprint
from emurail.world.world import World


@dataclass(frozen=True)
class _CheckedFile:
    """A file that has passed the schema check under some laws and a clock."""

    laws: list[str]
    clock: Clock | None
    entry: Entry


# The files of the blueprints that are still in use, by name and text. An edit leaves most of a world's files as they
# were, and those are not parsed again. Building never changes an entry, so blueprints can share them.
_checked_files: WeakValueDictionary[tuple[str, str], _CheckedFile] = WeakValueDictionary()


class Blueprint:
    """A world's files, parsed and checked. `build` makes a new `World` from them each time that it is called.

    `settings` replace couples of the files, as `--set` does. `preferences` do too, but those that the world's laws
    do not know are ignored.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        settings: Mapping[str, object] | None = None,
        preferences: Mapping[str, object] | None = None,
        path: Path | None = None,
    ) -> None:
        self.path = path
        self._sources = sources
        self._given = settings, preferences
        self._last_build = Problems()
        problems = Problems()
        shares_files = path is None and not (settings or preferences)
        self._shared = _already_checked(sources) if shares_files else {}
        trees = {source: () if source in self._shared else parse(source, problems) for source in sources}
        problems.raise_any()
        self.laws = _laws(trees, problems)
        checked_under = self.laws, _clock(trees)
        if stale := [source for source, file in self._shared.items() if (file.laws, file.clock) != checked_under]:
            for source in stale:
                del self._shared[source]
                trees[source] = parse(source, problems)
            self.laws = _laws(trees, problems)  # It also looks for names that belong to other laws.
        fields = world_fields.file_form(dialect_of(name).additions for name in self.laws)
        names = [each.name for each in fields[0].fields or ()]
        known = {key: value for key, value in (preferences or {}).items() if key.upper() in names}
        trees = override(trees, {**known, **(settings or {})}, names)
        problems.homes, self.clock = homes_in(fields), _clock(trees)
        self.files = [
            self._shared[source].entry
            if source in self._shared
            else check(Entry("", SourceLocation(source)), couples, fields, problems, self.clock)
            for source, couples in trees.items()
        ]
        if shares_files and not problems.errors:
            self._share_files()
        self._preferred = {key.upper() for key in known} - {key.upper() for key in settings or {}}
        self._schema_errors = problems.errors  # Building finds more, and lists these with them.

    def _share_files(self) -> None:
        for source, entry in zip(self._sources, self.files, strict=True):
            # The file with the WORLD block decides the laws, so it is always parsed.
            if source not in self._shared and "WORLD" not in entry:
                self._shared[source] = _checked_files[source.name, source.text] = _CheckedFile(
                    self.laws, self.clock, entry
                )

    @classmethod
    def read(
        cls,
        world: "str | os.PathLike[str] | Blueprint",
        settings: Mapping[str, object] | None = None,
        preferences: Mapping[str, object] | None = None,
        draws_faults: bool = False,
    ) -> "Blueprint":
        """Read a world by its path or bundled name. Given a blueprint, add the settings to its own.

        `draws_faults` is as for `read_sources`.
        """
        if isinstance(world, Blueprint):
            if not (settings or preferences):
                return world
            given, preferred = ({**(each or {})} for each in world._given)
            return cls(world._sources, {**given, **(settings or {})}, {**preferred, **(preferences or {})}, world.path)
        path = locate(world)
        return cls(read_sources(path, draws_faults), settings, preferences, path)

    @classmethod
    def from_texts(cls, texts: Mapping[str, str], settings: Mapping[str, object] | None = None) -> Self:
        """Read a world from texts in memory, given by their paths within the world's folder."""
        return cls([Source(name, texts[name], Path(name).parts[:-1]) for name in sorted(texts)], settings)

    def __reduce__(self) -> tuple[object, ...]:
        return Blueprint, (self._sources, *self._given, self.path)

    def __deepcopy__(self, memo: object) -> "Blueprint":
        return self

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write the files, without the settings, into a folder that is empty or not there yet."""
        texts = {Path(*each.folder, Path(each.name).name).as_posix(): each.text for each in self._sources}
        write_world(Path(folder), texts)

    @property
    def warnings(self) -> list[Problem]:
        """The warnings from the last world that was built."""
        return self._last_build.all_warnings()

    def blocks(self, name: str) -> list[Entry]:
        """The outermost blocks of one name, such as WORLD, in all the files."""
        return [item.value for file in self.files for item in file.all(name)]

    @cached_property
    def seed(self) -> int:
        seed: int = self.blocks("WORLD")[0].get("SEED", 0)
        return seed

    @cached_property
    def fingerprint(self) -> int:
        """A hash of the texts and the settings."""
        return fingerprint([[each.text for each in self._sources], repr(self._given)])

    def start(self) -> "Blueprint | None":
        """The world that a save's later trials begin from. None if this is not a save that has one."""
        folder = self.path / START if self.path else None
        return Blueprint.read(folder, *self._given) if folder and (folder / MANIFEST).is_file() else None

    def optional_attachment(self, name: str) -> bytes | None:
        """The contents of a file at the top of the world's folder, or None if there is no such file."""
        folder = self.path.resolve() if self.path and self.path.is_dir() else None
        if folder is None or (folder / name).resolve().parent != folder:
            return None
        is_there = os.path.isfile(folder / name)  # noqa: PTH113  Path.is_file raises for a name that is too long.
        return (folder / name).read_bytes() if is_there else None

    def attachment(self, name: str) -> bytes:
        if (data := self.optional_attachment(name)) is None:
            raise EmurailError(f"the world's folder has no file {name}")
        return data

    def build(self, seed: int | None = None, controllers: Collection[str] | None = None) -> World:
        """Make a new world that has not begun. Raises `WorldError` with every problem in the files.

        `seed` replaces the world's own. `controllers` are the names that CONTROL may give, and None allows any.
        """
        problems = Problems()
        problems.errors += self._schema_errors
        problems.preferred = self._preferred
        warn_of_copies(self._sources, problems)
        dialects = {name: dialect_of(name) for name in self.laws}
        world = build(self.blocks("WORLD")[0], self.files, dialects, seed, controllers, problems)
        problems.raise_any()
        self._last_build = problems
        return world


def _already_checked(sources: Sequence[Source]) -> dict[Source, _CheckedFile]:
    found = {source: _checked_files.get((source.name, source.text)) for source in sources}
    return {source: file for source, file in found.items() if file and file.entry.spot.source.folder == source.folder}


def _named(couples: Sequence[Couple] | None, name: str) -> list[Couple]:
    return [couple for couple in couples or () if couple.name.upper() == name]


def _clock(trees: Trees) -> Clock | None:
    """The world's clock, which other couples need in order to be read. Its own mistakes are reported with theirs."""
    for source, couples in trees.items():
        for world in _named(couples, "WORLD"):
            settings = Entry("WORLD", SourceLocation(source))
            return world_fields.clock_of(
                check(settings, _named(world.children, "CLOCK")[:1], world_fields.WORLD, Problems())
            )
    return None


def _laws(trees: Trees, problems: Problems) -> list[str]:
    """The names of the world's laws. LAWS and FORMAT are checked first, since they decide what the rest means."""
    worlds = [
        (source, couple)
        for source, couples in trees.items()
        for couple in _named(couples, "WORLD")
        if couple.children is not None
    ]
    if not worlds:
        hint = 'Start with WORLD { NAME "My world"  LAWS rail }. If the world has several files, give their folder.'
        problems.add(SourceLocation(next(iter(trees))), "there is no WORLD block", hint)
    for source, couple in worlds[1:]:
        hint = f"The first is at {spot_of(worlds[0][1].name, worlds[0][0])}. One folder holds one world."
        problems.add(spot_of(couple.name, source), "WORLD is given twice", hint)
    problems.raise_any()

    source, world = worlds[0]
    wanted = [*_named(world.children, "FORMAT"), *_named(world.children, "LAWS")]
    head = check(Entry("WORLD", spot_of(world.name, source)), wanted, world_fields.WORLD, problems)
    if head.get("FORMAT", world_fields.FORMAT) > world_fields.FORMAT:
        message = f"this world is in FORMAT {head['FORMAT']}, and this emurail reads up to FORMAT {world_fields.FORMAT}"
        problems.add(head.where("FORMAT"), message, "Upgrade emurail.")
    names = [FIRST, *(name for name in dict.fromkeys(head.get("LAWS", ())) if name not in (FIRST, LAST)), LAST]
    for name in names:
        if name not in registered_laws():
            problems.add(head.where("LAWS"), f"no laws are registered as {name}", suggestion(name, registered_laws()))
    if not problems.errors:
        _check_for_missing_laws(trees, names, problems)
    problems.raise_any()
    return names


def _check_for_missing_laws(trees: Trees, names: list[str], problems: Problems) -> None:
    """If a world without LAWS uses a block of some laws, report that, instead of many unknown names."""
    if names != [FIRST, LAST]:
        return
    known = {
        each.name
        for each in (*world_fields.file_form(dialect_of(name).additions for name in names), *world_fields.ZONE)
    }
    for source, couples in trees.items():
        inner = [child for zone in _named(couples, "ZONE") for child in zone.children or ()]
        for couple in (*couples, *inner):
            name = couple.name.upper()
            if name in known:
                continue
            for laws in registered_laws():
                try:
                    additions = dialect_of(laws).additions
                except EmurailError:  # Laws that cannot be loaded are the trouble of their own worlds.
                    continue
                if any(each.name == name for holder in ("ZONE", "PARTS") for each in additions.get(holder, ())):
                    hint = f"Add LAWS {laws} to the WORLD block."
                    problems.add(spot_of(couple.name, source), f"{name} belongs to the {laws} laws", hint)
                    return

"""The episodes that an evaluation plays."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from emurail import flatland
from emurail.control.simulation import FilePath
from emurail.errors import EmurailError
from emurail.evaluation.results import ALL
from emurail.generator.config import PRESETS, preset_number
from emurail.generator.railway import RailwayFamily, generate_with_seed
from emurail.language.blueprint import Blueprint
from emurail.language.source_files import SUFFIX, locate, worlds_in

USUAL_TESTS = range(5)
MOST_SEEDS = 10_000
GivenWorld = FilePath | Blueprint


class Case(NamedTuple):
    """One episode to play: a test of the ladder or a world, and a seed. A Flatland file has its own seed."""

    group: str
    world: int | str | Blueprint
    seed: int | None


def cases_of(
    worlds: Sequence[GivenWorld], tests: Iterable[int | str] | None, seeds: int, first_seed: int
) -> list[Case]:
    """List the episodes: those of the tests, and then those of the worlds. The arguments are `evaluate`'s."""
    if not (isinstance(seeds, int) and 0 < seeds <= MOST_SEEDS and isinstance(first_seed, int) and first_seed >= 0):
        raise EmurailError(f"seeds is from 1 to {MOST_SEEDS:,} and the first seed from 0, not {seeds} and {first_seed}")
    numbers, cases = range(first_seed, first_seed + seeds), []
    for test in dict.fromkeys(map(preset_number, ([] if worlds else USUAL_TESTS) if tests is None else tests)):
        cases += [Case(f"test{test}", test, 100 * number + test) for number in numbers]
    for index, given in enumerate(worlds, 1):
        if isinstance(given, Blueprint):  # Without a seed of its own, a generated railway is new in each episode.
            group = f"world {index}"
            cases += [Case(group, _for_seed(given, number), number) for number in numbers]
            continue
        for world in worlds_in(given):
            path = locate(world)
            if path.is_file() and path.suffix.lower() != SUFFIX:
                cases.append(Case(_group_of(path, locate(given)), str(path), None))
            else:
                cases += [Case(_group_name(os.fspath(given)), str(path), number) for number in numbers]
    if not cases:
        raise EmurailError("there is nothing to play. Give some tests, or some worlds.")
    return cases


def _for_seed(world: Blueprint, seed: int) -> Blueprint:
    return generate_with_seed(world.config, seed) if isinstance(world, RailwayFamily) else world


def _group_of(file: Path, given: Path) -> str:
    """Return a Flatland file's group. That is its folder, as the competitions have one for each test."""
    name = file.name if file == given else Path(given.resolve().name, file.parent.relative_to(given)).as_posix()
    return _group_name(name)


def _group_name(path: str) -> str:
    """Return a path as the name of a group, which must differ from that of all episodes."""
    return f"./{path}" if path == ALL else path


def title_of(case: Case) -> str:
    """Return how an error message names a case."""
    return str(case.world) if case.seed is None else f"{case.group} with the seed {case.seed}"


def environment_of(case: Case) -> flatland.RailEnv | None:
    """Return a case as Flatland would play it, or None if it is a world of emurail's own."""
    if not isinstance(case.world, int):
        return flatland.RailEnv.load(case.world) if case.seed is None else None
    test = PRESETS[case.world]
    sizes = test.trains, test.width, test.height, test.cities, test.platforms // 2
    builder, interval = flatland.DummyObservationBuilder(), test.breakdown_interval
    return flatland.env_generator(*sizes, malfunction_interval=interval, seed=case.seed, obs_builder_object=builder)[0]

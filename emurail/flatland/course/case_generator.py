"""Generating new cases for the course's levels, on track like the course's: lines all over the map, and no cities."""

import pickle
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import MT19937, RandomState

from emurail.errors import EmurailError
from emurail.flatland.compat.grid_utils import get_new_position
from emurail.flatland.course import reference_solution
from emurail.flatland.course.cases import Journey, step_limit
from emurail.flatland.course.planner_calls import EnvAgent, GridTransitionMap, malfunction_data, speed_data
from emurail.flatland.io.pickle_writer import PickledObject, pickle_of
from emurail.flatland.io.scenario import Cell, MalfunctionParameters
from emurail.generator.track_network import PLAIN_TILES
from emurail.language.world_fields import LARGEST_SEED
from emurail.laws.arrays import Integers
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.grid_layout import GridLayout

STRAIGHTS = {tiles.joining(tiles.NORTH, tiles.SOUTH): tiles.NORTH, tiles.joining(tiles.EAST, tiles.WEST): tiles.EAST}
LONGEST_SPUR = 3
TRIES = 20  # For each cell that is wanted.

Pieces = list[tuple[Cell, int]]  # Each square of a line, and the code that the line alone would give it.


def lay_track(side: int, cells: int, ends: int, rng: RandomState) -> Integers:
    """Return a square grid with about `cells` cells of track: overlapping rings, and up to `ends` dead-end spurs."""
    longest, codes, spurs = max(7, side // 2), dict[Cell, int](), 0
    straights = [(side // 2, side // 2)]
    for _ in range(TRIES * cells):
        square = straights[rng.randint(len(straights))]
        if codes and codes[square] not in STRAIGHTS:
            continue
        heading = (STRAIGHTS[codes[square]] if codes else tiles.EAST) + 2 * rng.randint(2)
        is_spur = len(codes) >= cells - 2 * ends
        pieces = _spur(square, heading, rng) if is_spur else _ring(square, heading, longest, rng)
        laid = {square: codes.get(square, 0) | piece for square, piece in pieces}
        is_on_map = all(0 <= row < side and 0 <= column < side for row, column in laid)
        if is_on_map and PLAIN_TILES.issuperset(laid.values()) and not (is_spur and pieces[-1][0] in codes):
            straights += [square for square, code in laid.items() if square not in codes and code in STRAIGHTS]
            codes |= laid
            spurs += is_spur
            if spurs == ends:
                break
    grid = np.zeros((side, side), np.uint16)
    for square, code in codes.items():
        grid[square] = code
    return grid


def _ring(square: Cell, heading: int, longest: int, rng: RandomState) -> Pieces:
    """Return a random rectangle of track that runs straight through a square."""
    along, across, turn = rng.randint(2, longest), rng.randint(1, longest), 1 + 2 * rng.randint(2)
    lengths = [(first := rng.randint(1, along)), across, along, across, along - first]
    return _line(
        square, heading, [(heading + leg * turn) % 4 for leg, count in enumerate(lengths) for _ in range(count)]
    )


def _spur(square: Cell, heading: int, rng: RandomState) -> Pieces:
    side = (heading + 1 + 2 * rng.randint(2)) % 4
    return _line(square, heading, [side] * rng.randint(1, LONGEST_SPUR + 1) + [tiles.opposite(side)])


def _line(square: Cell, heading: int, sides: list[int]) -> Pieces:
    """Return the track that enters `square` with `heading`, and leaves each square by the next of `sides`."""
    pieces = []
    for side in sides:
        pieces.append((square, tiles.joining(*{tiles.opposite(heading), side})))
        square, heading = get_new_position(square, side), side
    return pieces


class Level(NamedTuple):
    """The size of the cases at one of the course's levels."""

    side: int
    trains: int
    cells: int  # Of track, about.


LEVELS = [
    *(Level(10, 5, 50), Level(25, 12, 250), Level(50, 25, 900), Level(75, 37, 1700)),
    *(Level(100, 50, 2800), Level(150, 75, 5500), Level(150, 150, 8500)),
]
TESTS = 8  # Of a level. The later half have breakdowns.
MOST_TESTS = 1000
DOWNTIME = (5, 15)  # As the files have it: a breakdown lasts one timestep more.
MOST_SLACK = 2  # A deadline is at most so many times a train's shortest route, unless other trains hold it up.


def case_files(level: int, seed: int = 0, tests: int = TESTS, trains: int | None = None) -> Iterator[dict[str, bytes]]:
    """Generate a level's tests. For each, yield the contents of its `.pkl` and `.ddl` files, by file name."""
    if level not in range(len(LEVELS)):
        raise EmurailError(f"the levels are 0 to {len(LEVELS) - 1}, not {level}")
    size = LEVELS[level]
    trains = size.trains if trains is None else trains
    ranges = {"seed": (seed, 0, LARGEST_SEED), "tests": (tests, 1, MOST_TESTS), "trains": (trains, 1, size.trains)}
    for name, (value, least, most) in ranges.items():
        if not least <= value <= most:
            raise EmurailError(f"at level {level}, {name} must be a whole number from {least} to {most:,}, not {value}")
    for test in range(tests):
        grid, journeys, deadlines = _draw(size, trains, RandomState(MT19937([seed, level, test])))
        has_breakdowns = test % TESTS >= TESTS // 2
        parameters = MalfunctionParameters(1 / (10 * trains), *DOWNTIME) if has_breakdowns else MalfunctionParameters()
        name = f"level{level}_test_{test}"
        yield {f"{name}.pkl": pickled_case(grid, journeys, parameters), f"{name}.ddl": pickle.dumps(deadlines, 4)}


def _draw(size: Level, trains: int, rng: RandomState) -> tuple[Integers, list[Journey], list[int]]:
    """Draw a map, journeys and deadlines until the reference solution has a plan, so all deadlines can be met."""
    limit = step_limit("evaluator", size.side, size.side)
    while True:
        grid = lay_track(size.side, size.cells, 2 * size.trains, rng)
        track = GridLayout.from_grid(grid)
        ends = [
            track.network.places_in(cell) for cell, code in enumerate(track.codes.tolist()) if code.bit_count() == 1
        ]
        if len(ends) < 2 * trains:
            continue
        starts, targets = rng.permutation(np.ravel(ends))[: 2 * trains].reshape(2, -1).tolist()
        lengths = track.network.distances([[target] for target in targets])[np.arange(trains), starts].tolist()
        if max(lengths) > limit:
            continue
        journeys = [
            Journey(track.position(place // 4), place % 4, track.position(target // 4))
            for place, target in zip(starts, targets, strict=True)
        ]
        agents = [
            EnvAgent(each.start, each.heading, each.heading, each.target, handle=handle, deadline=int(length * slack))
            for handle, (each, length, slack) in enumerate(
                zip(journeys, lengths, rng.uniform(1, MOST_SLACK, trains), strict=True)
            )
        ]
        # Half of the limit is left for delays.
        paths = reference_solution.get_path_q3(agents, GridTransitionMap.copy_of(grid), limit // 2)
        if all(paths):
            return grid, journeys, [max(each.deadline or 0, len(paths[each.handle]) - 1) for each in agents]


def pickled_case(grid: Integers, journeys: list[Journey], parameters: MalfunctionParameters) -> bytes:
    """Return the contents of a case's `.pkl` file, in the format of the course's fork of Flatland."""
    ready = PickledObject("agent_utils.RailAgentStatus", (0,), opcode=pickle.REDUCE)
    agents = [
        PickledObject(
            "agent_utils.Agent",
            (
                *(each.start, each.heading, each.heading, each.target, False, speed_data(), malfunction_data()),
                *(handle, ready, None, None, None),
            ),
        )
        for handle, each in enumerate(journeys)
    ]
    data = {
        "grid": grid.tolist(),
        "agents": agents,
        "malfunction": PickledObject("malfunction_generators.MalfunctionProcessData", tuple(parameters)),
        "max_episode_steps": step_limit("evaluator", *grid.shape),
    }
    return pickle_of(data)

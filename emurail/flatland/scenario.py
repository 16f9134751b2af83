"""What a Flatland file says, whichever release wrote it."""

import operator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from emurail.errors import EmurailError
from emurail.flatland.unpacking import Inert, unpack
from emurail.language.values import LAST_TICK
from emurail.laws.rail.kernel.records import NEVER
from emurail.laws.rail.track import LARGEST_SIDE

Cell = tuple[int, int]
Place = tuple[Cell, int | None]  # Without a heading, any will do.


@dataclass(frozen=True)
class Waypoint:
    places: list[Place]
    deadline: int = NEVER
    departure: int = 0


@dataclass(frozen=True)
class Agent:
    start: Cell
    heading: int
    waypoints: list[Waypoint]  # The stops, then the target.
    top_speed: Fraction
    speed: Fraction
    departure: int = 0
    under_way: bool = False


@dataclass(frozen=True)
class Malfunctions:
    """Flatland's parameters. A breakdown lasts one step more than they say."""

    rate: float = 0.0
    min_duration: int = 0
    max_duration: int = 0


@dataclass(frozen=True)
class Scenario:
    grid: list[list[int]]
    bridges: set[Cell]
    agents: list[Agent]
    limit: int | None
    malfunctions: Malfunctions
    random_state: tuple[Any, ...] | None  # Fixes the breakdowns.
    under_way: bool  # Saved after step 0. What had happened by then is not read.


def read_scenario(path: Path) -> Scenario:
    try:
        return _scenario(unpack(path))
    except OSError as error:
        raise EmurailError(f"{path}: {error.strerror}") from error
    except EmurailError as error:
        raise EmurailError(f"{path}: {error}") from error
    except Exception as error:  # Data of any shape can stand where a number or a list should.
        raise EmurailError(f"{path}: this is not a Flatland environment, or it is damaged") from error


def exact_speed(speed: Any) -> Fraction:
    """Flatland's reading of a float: 1/n if that is near, and else its shortest decimal spelling."""
    if isinstance(speed, Fraction) or speed in (0, 1):
        return Fraction(speed)
    near = round(1 / speed)
    return Fraction(1, near) if abs(1 / near - speed) <= 0.01 + 0.00001 * speed else Fraction(repr(speed))


def _scenario(data: Any) -> Scenario:
    if not isinstance(data, dict) or "grid" not in data:
        raise EmurailError("this is not a Flatland environment: it has no grid")
    rows = data["grid"]
    if max(len(rows), *map(len, rows)) > LARGEST_SIDE:
        raise EmurailError(f"a side of its grid is longer than {LARGEST_SIDE}")
    grid = [[operator.index(code) for code in row] for row in rows]
    if len(set(map(len, grid))) != 1 or not all(0 <= code < 2**16 for row in grid for code in row):
        raise EmurailError("its grid is not a rectangle of 16-bit codes")
    agents = [*map(_static_agent, data["agents_static"])] if "agents_static" in data else [*map(_agent, data["agents"])]
    under_way = bool(data.get("elapsed_steps")) or any(agent.under_way for agent in agents)
    limit = data.get("max_episode_steps")
    state = None if under_way else data.get("np_random_state")
    return Scenario(
        grid=grid,
        bridges={_cell(cell) for cell in data.get("level_free_positions") or ()},
        agents=agents,
        limit=int(limit) if limit and limit <= LAST_TICK else None,
        malfunctions=_malfunctions(data),
        random_state=tuple(state) if state else None,
        under_way=under_way,
    )


def _cell(pair: Any) -> Cell:
    row, column = pair
    return operator.index(row), operator.index(column)


def _heading(heading: Any) -> int:
    return range(4).index(heading)


def _deadline(tick: Any) -> int:
    return NEVER if tick is None or tick > LAST_TICK else int(tick)


def _static_agent(fields: Any) -> Agent:
    speed = exact_speed(fields[4]["speed"] if len(fields) == 6 else 1)
    return Agent(_cell(fields[0]), _heading(fields[1]), [Waypoint([(_cell(fields[2]), None)])], speed, speed)


def _agent(agent: Any) -> Agent:
    fields = agent.arguments if isinstance(agent, Inert) else agent
    start, heading = _cell(fields[0]), _heading(fields[1])
    if len(fields) == 12:
        speed = exact_speed(fields[5]["speed"])
        return Agent(start, heading, [Waypoint(_targets(fields[3]))], speed, speed, under_way=bool(fields[8]))

    counter = fields[12].state
    speed = exact_speed(counter["speed"] if "speed" in counter else counter["_speed"])
    top_speed = exact_speed(counter.get("max_speed") or speed)
    under_way = bool(fields[14].state["_state"])
    groups = fields[16] if len(fields) > 16 and fields[16] else ()
    stops = [
        Waypoint(_group(groups[index]), _deadline(fields[18][index]), int(fields[17][index] or 0))
        for index in range(1, len(groups) - 1)
    ]
    target = Waypoint(_group(groups[-1]) if groups else _targets(fields[3]), _deadline(fields[6]))
    speed = top_speed if under_way else speed
    return Agent(start, heading, [*stops, target], top_speed, speed, int(fields[5] or 0), under_way)


def _targets(target: Any) -> list[Place]:
    if len(target) == 2 and isinstance(target[0], int):
        return [(_cell(target), None)]
    return [(_cell(cell), _heading(heading)) for cell, heading in target]


def _group(group: Any) -> list[Place]:
    places: list[Place] = []
    for waypoint in group if isinstance(group, list) else [group]:
        cell, heading = waypoint.arguments or (waypoint.state["position"], waypoint.state["direction"])
        places.append((_cell(cell), None if heading is None else _heading(heading)))
    return places


def _malfunctions(data: dict[Any, Any]) -> Malfunctions:
    if data.get("effects_generator"):
        found = _generator_parameters(data["effects_generator"], depth=8)
        given = found and (found["malfunction_rate"], found["min_duration"], found["max_duration"])
    else:
        given = getattr(data.get("malfunction"), "arguments", data.get("malfunction"))
    match given:
        case (float() as rate, int() as least, int() as most) if rate > 0:
            if not 0 <= least <= most < 10**9 or rate > 100:
                raise EmurailError(f"its malfunction parameters {rate}, {least}, {most} make no sense")
            return Malfunctions(rate, least, most)
    return Malfunctions()


def _generator_parameters(generator: Any, depth: int) -> Any:
    """Generators nest. Their classes are only names here, and are never imported."""
    specs = generator.get("specs") or {}
    if found := specs.get("kwargs", {}).get("param_malfunction_gen"):
        return found
    inner = [each for each in specs.get("args", ())[:8] if isinstance(each, dict)] if depth else []
    return next(filter(None, (_generator_parameters(each, depth - 1) for each in inner)), None)

"""Reading a `Scenario` from a file of any Flatland release, or from a live flatland-rl environment."""

import math
import operator
import os
import pickle
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

import numpy as np

from emurail.errors import EmurailError
from emurail.flatland.io.safe_unpickler import Inert, is_json, read_file, unpack
from emurail.flatland.io.scenario import (
    DEPARTURE_DELAYS,
    Agent,
    AgentState,
    Call,
    Cell,
    Configuration,
    GeneratorState,
    MalfunctionParameters,
    MalfunctionStream,
    Scenario,
    StopRecord,
    Waypoint,
    exact_speed,
    short_fraction,
)
from emurail.language.values import LAST_TICK
from emurail.laws.arrays import Integers
from emurail.laws.rail.kernel.records import TrainState
from emurail.laws.rail.model.grid_layout import LARGEST_SIDE
from emurail.laws.rail.model.timetable import DepartureDelays

KNOWN_EFFECTS = ("", "MultiEffectsGeneratorWrapped", "MalfunctionEffectsGenerator", "RecordStepsEffectsGenerator")


def read_scenario(path: str | os.PathLike[str]) -> Scenario:
    """Read a Flatland file, without running any code from it. Raise `EmurailError` if it is missing or damaged."""
    try:
        data = read_file(Path(path))
        return _drawn_scenario(data) if is_json(Path(path)) else _scenario(data)
    except OSError as error:
        raise EmurailError(f"{path}: {error.strerror}") from error
    except EmurailError as error:
        raise EmurailError(f"{path}: {error}") from error
    except Exception as error:  # Data of any shape can stand where a number or a list should.
        raise EmurailError(f"{path}: this is not a Flatland environment, or it is damaged") from error


def scenario_from(source: Any, package: str | None = None, env_dict: Any = None) -> Scenario:
    """Return the scenario that Flatland's arguments name: a file, a resource of a package, or a file's dict."""
    if env_dict is not None:
        if not isinstance(env_dict, dict) or not isinstance(source := env_dict.get("scenario"), Scenario):
            raise EmurailError("env_dict has to come from emurail's load_env_dict, load_new or get_full_state")
    elif package:
        with as_file(files(package).joinpath(source)) as path:
            return read_scenario(path)
    return source if isinstance(source, Scenario) else read_scenario(source)


def live_scenario(env: Any) -> Scenario:
    """Return a snapshot of a flatland-rl environment, without changing it."""
    if getattr(env, "rail", None) is None or not hasattr(env, "effects_generator"):
        raise EmurailError(f"expected a file, or a RailEnv of flatland-rl 4.3 that has been reset, not {env!r:.80}")
    agents = [agent.to_agent()._replace(targets=tuple(agent.targets)) for agent in env.agents]
    scenario = _scenario(
        {
            "grid": env.rail.grid,
            "level_free_positions": env.resource_map.level_free_positions,
            "agents": unpack(pickle.dumps(agents)),
            "effects_generator": env.effects_generator.__getstate__(),
            "np_random_state": env.np_random.get_state(),
            "max_episode_steps": env._max_episode_steps,
            "elapsed_steps": env._elapsed_steps,
        }
    )
    effects, generator = list(scenario.effects), type(env.malfunction_generator)
    if generator.__module__ != "flatland.envs.malfunction_generators":
        effects.append(generator.__name__)
    rewards = getattr(env.rewards, "_proxy", env.rewards)
    if hasattr(rewards, "arrivals"):  # Rewards of the user's own may keep no record of stops.
        plans = [_with_stop_record(agent, handle, rewards) for handle, agent in enumerate(scenario.agents)]
        scenario = replace(scenario, agents=plans)
    return replace(scenario, effects=effects)


def _with_stop_record(agent: Agent, handle: int, rewards: Any) -> Agent:
    """Add the stops that an agent has made, from the arrivals, departures and states in Flatland's rewards object."""
    now = agent.status
    if now is None or now.place is None:
        return agent
    arrivals, departures, states = (
        getattr(rewards, name).get(handle, {}) for name in ("arrivals", "departures", "states")
    )
    late_factor = rewards.intermediate_late_arrival_penalty_factor
    early_factor = rewards.intermediate_early_departure_penalty_factor
    calls, passed = [], 0
    for stop, waypoints in enumerate(agent.stops):
        latest, earliest = agent.arrivals[stop + 1], agent.departures[stop + 1] or 0
        places = [place for place in map(tuple, waypoints) if arrivals.get(place)]
        for place in places:
            visits = [
                (0 if latest is None else max(0, arrival - latest), max(0, earliest - departure))
                for arrival, departure in zip(arrivals[place], departures.get(place, ()), strict=False)
            ]
            late, early = min(
                visits, key=lambda visit: visit[0] * late_factor + visit[1] * early_factor, default=(0, 0)
            )
            served = TrainState.STOPPED.value in states.get(place, ())
            calls.append(Call(stop, _place(*place), served, bool(visits), late, early))
        if passed == stop and places and now.place not in places:
            passed += 1
    entered = max(arrivals.get(now.place, ()), default=0)
    return replace(agent, status=replace(now, stops=StopRecord(calls, passed, entered)))


def checked_grid(rows: Any) -> Integers:
    if max(len(rows), *map(len, rows)) > LARGEST_SIDE:
        raise EmurailError(f"a side of its grid is longer than {LARGEST_SIDE}")
    grid = np.array(rows if len(set(map(len, rows))) == 1 else [])
    if grid.ndim != 2 or grid.dtype.kind not in "iu" or grid.min() < 0 or grid.max() >= 2**16:
        raise EmurailError("its grid is not a rectangle of 16-bit codes")
    return grid.astype(np.uint16)


def checked_parameters(rate: float, least: int, most: int) -> MalfunctionParameters:
    if not 0 <= least <= most < 10**9 or math.isnan(rate):
        raise EmurailError(f"the malfunction parameters {rate}, {least}, {most} make no sense")
    return MalfunctionParameters(min(rate, 100), least, most)  # From that rate on, a breakdown is certain.


def _scenario(data: Any) -> Scenario:
    if not isinstance(data, dict) or "grid" not in data:
        raise EmurailError("this is not a Flatland environment: it has no grid")
    is_oldest = "agents_static" in data
    rows = data["agents_static"] if is_oldest else [getattr(each, "arguments", each) for each in data["agents"]]
    agents = [_static_agent(fields) if is_oldest else _agent(fields) for fields in rows]
    step, limit = _steps(data.get("elapsed_steps") or 0), data.get("max_episode_steps")
    has_left = any(fields[8] for fields in rows if len(fields) == 12)
    effects = list(_effects(data.get("effects_generator") or {}, depth=8))
    names = (str(each.get("cls", "")).rpartition(".")[2] for each in effects)
    return Scenario(
        grid=checked_grid(data["grid"]),
        bridges={_cell(cell) for cell in data.get("level_free_positions") or ()},
        agents=agents,
        limit=int(limit) if limit and limit <= LAST_TICK else None,
        malfunction_stream=_malfunction_stream(data, effects),
        step=step,
        under_way=bool(step or has_left or any(agent.status and agent.status.state for agent in agents)),
        effects=[name[:80] for name in names if name not in (*KNOWN_EFFECTS, "EffectsGenerator")],
        departure_delays=_departure_delays(effects),
    )


def _departure_delays(effects: list[dict[str, Any]]) -> DepartureDelays:
    given = next((each["specs"]["kwargs"] for each in effects if str(each.get("cls")).endswith(DEPARTURE_DELAYS)), None)
    if given is None or not given["malfunction_rate"] > 0:
        return DepartureDelays()
    rate, least, most = checked_parameters(*(given[name] for name in MalfunctionParameters._fields))
    # The generator runs at the start of a step, when its number has been counted already.
    return DepartureDelays(short_fraction(rate), least + 1, most + 1, _steps(given.get("earliest_malfunction") or 0))


def _drawn_scenario(data: dict[str, Any]) -> Scenario:
    """Read the JSON of the Flatland Environment Drawing Tool, in which the ECML 2026 scenarios are written."""
    if missing := [key for key in ("grid", "flatlandLine", "flatlandTimetable") if key not in data]:
        raise EmurailError(f"this is not a scenario from Flatland's drawing tool: it has no {missing[0]}")
    lines, timetable = data["flatlandLine"], data["flatlandTimetable"]
    columns = [lines[f"agent_{name}"] for name in ("positions", "directions", "targets", "speeds")]
    columns += [timetable["earliest_departures"], timetable["latest_arrivals"]]
    if len(set(map(len, columns))) > 1:
        raise EmurailError("the lists in its flatlandLine and flatlandTimetable differ in their numbers of trains")
    agents = []
    for cells, headings, target, speed, departures, arrivals in zip(*columns, strict=True):
        # The cells end with those of the target, for which there are no headings.
        start, *stops = (list(map(_waypoint, *each)) for each in zip(cells, headings, strict=False))
        between = range(1, len(stops) + 1)
        agents.append(
            Agent(
                waypoints=[start[:1], *stops, [_waypoint(target, None)]],
                top_speed=exact_speed(speed),
                speed=exact_speed(speed),
                departures=[_time(departures[0] or 0), *(_time(departures[stop]) for stop in between), None],
                arrivals=[None, *(_time(arrivals[stop]) for stop in between), _time(arrivals[-1])],
            )
        )
    bridges, limit = set(map(_cell, data.get("overpasses") or ())), _steps(timetable.get("max_episode_steps") or 0)
    return Scenario(
        checked_grid(data["grid"]), bridges, agents, limit or None, MalfunctionStream(MalfunctionParameters())
    )


def _cell(pair: Any) -> Cell:
    row, column = pair
    return operator.index(row), operator.index(column)


def _place(cell: Any, heading: Any) -> Configuration:
    return _cell(cell), range(4).index(heading)


def _waypoint(cell: Any, heading: Any) -> Waypoint:
    return Waypoint(_cell(cell), None) if heading is None else Waypoint(*_place(cell, heading))


def _steps(count: Any) -> int:
    if not 0 <= count < LAST_TICK or count != int(count):
        raise ValueError("no number of steps")
    return int(count)


def _time(tick: Any) -> int | None:
    return None if tick is None else int(tick)


def _static_agent(fields: Any) -> Agent:
    speed = exact_speed(fields[4]["speed"] if len(fields) == 6 else 1)
    return Agent([[Waypoint(*_place(*fields[:2]))], [_waypoint(fields[2], None)]], speed, speed)


def _agent(fields: Any) -> Agent:
    start = [Waypoint(*_place(*fields[:2]))]
    if len(fields) == 12:
        speed = exact_speed(fields[5]["speed"])
        return Agent([start, _targets(fields[3])], speed, speed)

    counter = fields[12].state
    speed = exact_speed(counter["speed"] if "speed" in counter else counter["_speed"])
    groups = fields[16] if len(fields) > 16 and fields[16] else ()
    stops = range(1, len(groups) - 1)
    return Agent(
        waypoints=[start, *map(_group, groups[1:])] if len(groups) > 1 else [start, _targets(fields[3])],
        top_speed=exact_speed(counter.get("max_speed") or speed),
        speed=speed,
        departures=[_time(fields[5] or 0), *(_time(fields[17][stop]) for stop in stops), None],
        arrivals=[None, *(_time(fields[18][stop]) for stop in stops), _time(fields[6])],
        status=_status(fields, speed),
    )


def _status(fields: Any, speed: Fraction) -> AgentState:
    counter, state, handler = fields[12].state, TrainState(fields[14].state["_state"]), fields[15].state
    cell, heading = fields[19:21] if state == TrainState.DONE and len(fields) > 20 else (fields[8], fields[2])
    return AgentState(
        state,
        None if state.is_off_map_state() or cell is None or heading is None else _place(cell, heading),
        counter["counter"] * speed if "counter" in counter else exact_speed(counter["distance"]),
        _steps(handler["_malfunction_down_counter"]),
        int(handler["num_malfunctions"]),
        None if fields[9] is None else _steps(fields[9]),
        None if fields[10] is None or fields[11] is None else _place(fields[11], fields[10]),
    )


def _targets(target: Any) -> list[Waypoint]:
    is_cell = len(target) == 2 and isinstance(target[0], int)
    return [_waypoint(target, None)] if is_cell else [_waypoint(*place) for place in target]


def _group(group: Any) -> list[Waypoint]:
    return [
        _waypoint(*(each.arguments or (each.state["position"], each.state["direction"])))
        for each in (group if isinstance(group, list) else [group])
    ]


def _effects(generator: Any, depth: int) -> Iterator[dict[str, Any]]:
    """Yield an effects generator's saved state, and those nested in it. Their classes are never imported."""
    if not generator:
        return
    yield generator
    if depth:
        for inner in (generator.get("specs") or {}).get("args", ())[:4]:
            if isinstance(inner, dict):
                yield from _effects(inner, depth - 1)


def _malfunction_stream(data: dict[Any, Any], effects: list[dict[str, Any]]) -> MalfunctionStream:
    """Read the breakdown parameters and random state. Effects generators, if any, override the file's parameters."""
    if effects:
        specs = ((each.get("specs") or {}).get("kwargs", {}) for each in effects)
        source: Any = next((each for each in specs if each.get("param_malfunction_gen")), {})
        given = source and [source["param_malfunction_gen"][name] for name in MalfunctionParameters._fields]
    else:
        source, given = data, getattr(data.get("malfunction"), "arguments", data.get("malfunction"))
    state = _generator_state(data.get("np_random_state"))
    match given:
        case (float() | int() as rate, int() as least, int() as most) if rate > 0:
            pool_state = _generator_state(source.get("malfunction_cached_random_state"))
            drawn = operator.index(source.get("malfunction_rand_idx") or 0)
            return MalfunctionStream(checked_parameters(rate, least, most), state, pool_state, drawn)
    return MalfunctionStream(MalfunctionParameters(), state)


def _generator_state(state: Any) -> GeneratorState | None:
    if not state:
        return None
    kind, keys, *rest = state
    if isinstance(keys, Inert):  # An array, whose state ends with its bytes.
        keys = np.frombuffer(keys.state[-1], "<u4")
    return kind, keys, *rest

"""Flatland's agents, as views of an episode's trains that scripts can also assign to."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from emurail.errors import EmurailError
from emurail.flatland.compat.agent_parts import (
    ActionSaver,
    Editable,
    MalfunctionHandler,
    SpeedCounter,
    TrainStateMachine,
    live,
)
from emurail.flatland.compat.episode import Episode
from emurail.flatland.io.conversion import service_of, stop_record, waypoints_of
from emurail.flatland.io.scenario import Agent, AgentState, Cell, Configuration, Times, Waypoint, exact_speed
from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.model.timetable import Service

if TYPE_CHECKING:
    from emurail.flatland.compat.paths import DistanceMap

AgentHandle = int


class EnvAgent(Editable):
    """One train of a `RailEnv`, as found in `env.agents`. Its attributes can be assigned to.

    A configuration is `((row, column), heading)`. Besides the attributes of Flatland 4.3, an agent has the `position`,
    `direction` and `target` of earlier releases. The constructor takes any attributes by name, and makes an agent that
    can be added to `env.agents`.
    """

    action_saver = ActionSaver()
    episode: Episode  # These five are set once it is part of an episode.
    index: int  # Of its train there. That is its handle, unless `env.agents` has just been changed.
    plan: Agent
    _stays_at_target: bool
    _line_end: list[Waypoint] | None

    def __init__(
        self,
        initial_configuration: Configuration,
        current_configuration: Configuration | None = None,
        targets: Iterable[Configuration] = (),
        **attributes: Any,
    ) -> None:
        self.handle: Any = None
        self.initial_configuration, self.current_configuration = initial_configuration, current_configuration
        self.targets, self.state, self.moving = set(targets), TrainState.WAITING, False
        self.old_configuration = self.target_configuration = self.arrival_time = None
        self.waypoints, self.waypoints_earliest_departure, self.waypoints_latest_arrival = [[]], [], []
        self.earliest_departure, self.latest_arrival = 0, sys.maxsize
        self.speed_counter, self.malfunction_handler = SpeedCounter(1), MalfunctionHandler()
        for name, value in attributes.items():
            if not hasattr(self, name):
                raise TypeError(f"an EnvAgent has no attribute {name}")
            setattr(self, name, value)

    @classmethod
    def unbound(cls) -> "EnvAgent":
        """Make an agent without values, for `bind`."""
        return cls.__new__(cls)

    def bind(self, episode: Episode, handle: int, plan: Agent, stays_at_target: bool) -> None:
        """Drop all assignments, and be a view of one of an episode's trains from now on."""
        own = vars(self)
        parts = {
            name: own.get(name) or own.get(f"_{name}") or kind.__new__(kind)
            for name, kind in (("speed_counter", SpeedCounter), ("malfunction_handler", MalfunctionHandler))
        }
        self.follow(self)
        own.update(episode=episode, handle=handle, index=handle, plan=plan, _stays_at_target=stays_at_target)
        own.update(_heading=None, _waypoints=None, _line_end=None)
        for name, part in parts.items():
            if vars(part).get("_agent", self) is not self or not isinstance(part, Editable):  # Shared, or Flatland's.
                part = object.__new__(SpeedCounter if name == "speed_counter" else MalfunctionHandler)
            part.follow(self)
            own[f"_{name}"] = part

    @property
    def is_bound(self) -> bool:
        return "episode" in vars(self)

    def as_plan(self, is_fresh: bool = False) -> Agent:
        """Return the train that the agent's attributes describe now. With `is_fresh`, it is yet to start."""
        edits, counter = vars(self), self.speed_counter
        groups = [[Waypoint(_cell(each.position), each.direction) for each in group] for group in self.waypoints]
        if len(groups) < 2:
            groups = [[], []]
        if "initial_configuration" in edits or not groups[0]:
            groups[0] = [Waypoint(*_configuration(self.initial_configuration))]
        is_from_targets = "targets" in edits or (self.is_bound and "waypoints" not in edits)
        if (is_from_targets and self.targets) or not groups[-1]:
            groups[-1] = [Waypoint(*_configuration(each)) for each in sorted(self.targets)]
        if not groups[-1]:
            raise EmurailError(f"agent {self.handle} has no targets")
        departures, arrivals = (
            [*times[: len(groups) - 1], *[None] * (len(groups) - 1 - len(times)), *times[-1:]]
            for times in (list(self.waypoints_earliest_departure) or [0], list(self.waypoints_latest_arrival) or [None])
        )
        if "earliest_departure" in edits:
            departures[0] = self.earliest_departure
        if "latest_arrival" in edits:
            arrivals[-1] = self.latest_arrival
        speeds = exact_speed(counter.max_speed), exact_speed(counter.speed)
        return Agent(groups, *speeds, departures, arrivals, None if is_fresh else self._status())

    def _status(self) -> AgentState:
        """Return the state and the place. If only one of them has been assigned, the other is made to fit it."""
        edits, state, place = vars(self), TrainState(self.state), self.current_configuration
        if place is not None and place[0] is None:
            place = None
        if state.is_on_map_state() and place is None:
            state, place = (state, self.initial_configuration) if "state" in edits else (TrainState.WAITING, None)
        elif state != TrainState.DONE and not state.is_on_map_state() and place is not None:
            state, place = (state, None) if "state" in edits else (TrainState.MOVING, place)
        elif state == TrainState.DONE and "state" not in edits and edits.get("current_configuration"):
            state = TrainState.MOVING
        place, before = (
            place or (self.target_configuration if state == TrainState.DONE else None),
            self.old_configuration,
        )
        keeps_stops = self.is_bound and "waypoints" not in edits and state >= TrainState.MOVING
        return AgentState(
            state,
            place and _configuration(place),
            exact_speed(self.speed_counter.distance),
            int(self.malfunction_handler.malfunction_down_counter),
            int(self.malfunction_handler.num_malfunctions),
            self.arrival_time if state == TrainState.DONE else None,
            _configuration(before) if before and before[0] else None,
            stop_record(self.episode.rail_arrays, self.index) if keeps_stops else None,
        )

    def __repr__(self) -> str:
        return f"EnvAgent(handle={self.handle}, state={self.state!r}, configuration={self.current_configuration})"

    def reset(self) -> None:
        """Take the train off the map, as it was before it departed."""
        self.current_configuration = self.old_configuration = self.target_configuration = self.arrival_time = None
        self.state = TrainState.WAITING
        self.speed_counter.reset()
        self.malfunction_handler.reset()

    @property
    def service(self) -> Service:
        return self.episode.rail_arrays.services[self.index]

    @live
    def speed_counter(self) -> SpeedCounter:
        return self._speed_counter  # type: ignore[no-any-return]

    @live
    def malfunction_handler(self) -> MalfunctionHandler:
        return self._malfunction_handler  # type: ignore[no-any-return]

    @property
    def state_machine(self) -> TrainStateMachine:
        return TrainStateMachine(self)

    @live
    def state(self) -> TrainState:
        return self.episode.states[self.index]

    def _set_state(self, state: int) -> None:
        self.state = state

    def _configuration(self, place: int) -> Configuration | None:
        return None if place == NOWHERE else self.episode.configurations[place]

    @live
    def initial_configuration(self) -> Configuration:
        return self.episode.configurations[self.service.trips[0].start]

    @live
    def current_configuration(self) -> Configuration | None:
        """The train's cell and heading, or None while it is off the map."""
        is_removed = self.episode.states[self.index] is TrainState.DONE and not self._stays_at_target
        return None if is_removed else self._configuration(self.episode.places[self.index])

    @live
    def old_configuration(self) -> Configuration | None:
        """The train's cell and heading before the last step, or None if it was off the map."""
        was_removed = self.arrival_time not in (None, self.episode.step) and not self._stays_at_target
        return None if was_removed else self._configuration(self.episode.old_places[self.index])

    @live
    def target_configuration(self) -> Configuration | None:
        """The cell and heading with which the train arrived, or None if it has not."""
        return self._configuration(self.episode.places[self.index]) if self.state is TrainState.DONE else None

    @live
    def moving(self) -> bool:
        return self.state is TrainState.MOVING

    @live
    def arrival_time(self) -> int | None:
        has_arrived = self.episode.states[self.index] is TrainState.DONE
        return int(self.episode.rail_arrays.trains[self.index]["entered"]) if has_arrived else None

    def _own_waypoints(self) -> list[list[Waypoint]]:
        own = vars(self)
        own["_waypoints"] = own["_waypoints"] or waypoints_of(self.episode.rail_arrays.track, self.service.trips[0])
        return own["_waypoints"]  # type: ignore[no-any-return]

    @live
    def waypoints(self) -> list[list[Waypoint]]:
        """The start, the stops and the target, each as a list of alternatives."""
        *others, last = map(list, self._own_waypoints())
        return [*others, [each for each in last if each in (self._line_end or last)] or last]

    def note_line_end(self, waypoints: list[Waypoint]) -> None:
        """Have `waypoints` end as the train's line does, which may name fewer headings than `targets` has."""
        vars(self)["_line_end"] = waypoints

    @live
    def targets(self) -> set[Any]:
        return set(map(tuple, self._own_waypoints()[-1] or self.plan.waypoints[-1]))

    @live
    def waypoints_earliest_departure(self) -> Times:
        return self.plan.departures

    @live
    def waypoints_latest_arrival(self) -> Times:
        return self.plan.arrivals

    @live
    def earliest_departure(self) -> int:
        return self.service.trips[0].departure

    @live
    def latest_arrival(self) -> int:
        last = self.plan.arrivals[-1] if self.plan.arrivals else None
        return sys.maxsize if last is None else last

    def retime(self, departures: Times, arrivals: Times) -> None:
        """Replace the earliest departures and latest arrivals. Each has one entry for each waypoint."""
        arrays, own = self.episode.rail_arrays, vars(self)
        for name in (
            "earliest_departure",
            "latest_arrival",
            "waypoints_earliest_departure",
            "waypoints_latest_arrival",
        ):
            own.pop(name, None)
        own["plan"] = replace(self.plan, departures=list(departures), arrivals=list(arrivals))
        arrays.retime(self.index, service_of(arrays.track, self.index, self.plan))

    def get_shortest_path(self, distance_map: "DistanceMap") -> list[Waypoint] | None:
        return distance_map.get_shortest_paths(agent_handle=self.handle)[self.handle]

    def get_travel_time_on_shortest_path(self, distance_map: "DistanceMap") -> int:
        return -(-len(self.get_shortest_path(distance_map) or ()) // self.speed_counter.max_speed)

    def get_time_remaining_until_latest_arrival(self, elapsed_steps: int) -> int:
        return self.latest_arrival - elapsed_steps

    def get_current_delay(self, elapsed_steps: int, distance_map: "DistanceMap") -> int:
        """Return the steps that the train has to spare on its shortest path.

        It is negative if the train will be late.
        """
        return self.latest_arrival - elapsed_steps - self.get_travel_time_on_shortest_path(distance_map)

    @property
    def initial_position(self) -> Cell:
        return self.initial_configuration[0]

    @initial_position.setter
    def initial_position(self, position: Cell) -> None:
        self.initial_configuration = position, self.initial_direction

    @property
    def initial_direction(self) -> int:
        return self.initial_configuration[1]

    @initial_direction.setter
    def initial_direction(self, direction: int) -> None:
        self.initial_configuration = with_direction(self.initial_configuration, direction)

    @property
    def position(self) -> Cell | None:
        return (now := self.current_configuration) and now[0]

    @position.setter
    def position(self, position: Cell | None) -> None:
        self.current_configuration = None if position is None else (position, self.direction)

    @property
    def direction(self) -> int:
        if now := self.current_configuration:
            return now[1]
        heading: int | None = vars(self).get("_heading")
        return virtual_configuration(self)[1] if heading is None else heading

    @direction.setter
    def direction(self, direction: int) -> None:
        if self.current_configuration:
            self.current_configuration = with_direction(self.current_configuration, direction)
        else:  # It is for the position that may be assigned next.
            vars(self)["_heading"] = direction

    @property
    def old_position(self) -> Cell | None:
        return (before := self.old_configuration) and before[0]

    @property
    def old_direction(self) -> int | None:
        return None if (before := self.old_configuration) is None else before[1]

    @property
    def target(self) -> Cell:
        cell: Cell = min(self.targets)[0] if "targets" in vars(self) else self.plan.waypoints[-1][0].position
        return cell

    @target.setter
    def target(self, position: Cell) -> None:
        self.targets = {(_cell(position), heading) for heading in range(4)}


def _cell(position: Sequence[int]) -> Cell:
    return int(position[0]), int(position[1])


def _configuration(configuration: Any) -> Configuration:
    return _cell(configuration[0]), int(configuration[1])


def with_direction(configuration: Any, direction: int) -> Any:
    """Return a configuration with another heading."""
    return configuration and configuration[0], direction


def virtual_configuration(agent: EnvAgent) -> Configuration:
    """Return a train's cell and heading: its start before it departs, and where it arrived once it has."""
    return agent.current_configuration or agent.target_configuration or agent.initial_configuration

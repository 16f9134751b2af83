"""Flatland's agents, as views of an episode's trains."""

import sys
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from emurail.errors import EmurailError
from emurail.flatland.compat.episode import Episode
from emurail.flatland.compat.transition_maps import DistanceMap
from emurail.flatland.io.conversion import service_of, waypoints_of
from emurail.flatland.io.scenario import Agent, Cell, Configuration, Times, Waypoint
from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.model.timetable import Service


class SpeedCounter:
    """A read-only view of a train's speed, in cells per step, and of its progress through its cell."""

    def __init__(self, agent: "EnvAgent") -> None:
        if not isinstance(agent, EnvAgent):
            raise EmurailError("a SpeedCounter cannot be made or replaced. Give speeds through the line generator.")
        self._agent = agent

    @property
    def speed(self) -> Fraction:
        return self._agent.episode.speeds[self._agent.handle]

    @property
    def max_speed(self) -> Fraction:
        return self._agent.plan.top_speed

    @property
    def distance(self) -> Fraction:
        """The fraction of its cell that the train has crossed."""
        return self._agent.episode.progress(self._agent.handle)

    @property
    def is_cell_entry(self) -> bool:
        """Whether the train is off the map, or has only just entered its cell."""
        return self._agent.state.is_off_map_state() or self.distance < self.speed

    def is_cell_exit(self, speed: Fraction | float) -> bool:
        """Return whether one step at `speed` would take the train out of its cell."""
        return self.distance + max(0, min(speed, self.max_speed)) >= 1


class MalfunctionHandler:
    """A view of a train's breakdowns. Set `malfunction_down_counter` to break the train down."""

    def __init__(self, agent: "EnvAgent") -> None:
        self._agent = agent

    @property
    def malfunction_down_counter(self) -> int:
        """The number of steps for which the train will still be broken down."""
        return self._agent.episode.downtimes[self._agent.handle]

    @malfunction_down_counter.setter
    def malfunction_down_counter(self, steps: int) -> None:
        """Break the train down for `steps` steps. As in Flatland, a train that is already broken is unaffected."""
        if not 0 <= steps < 10**9:
            raise EmurailError(f"a breakdown cannot last {steps} steps")
        if steps:
            self._agent.episode.break_down(self._agent.handle, int(steps))
            self._agent.episode.refresh()

    @property
    def num_malfunctions(self) -> int:
        return self._agent.episode.malfunctions[self._agent.handle]

    @property
    def in_malfunction(self) -> bool:
        return self.malfunction_down_counter > 0

    @property
    def malfunction_counter_complete(self) -> bool:
        return not self.in_malfunction


class EnvAgent:
    """A live view of one train in a `RailEnv`, as found in `env.agents`.

    A configuration is `((row, column), heading)`. Besides the attributes of Flatland 4.3, an agent has the `position`,
    `direction` and `target` of earlier releases. `earliest_departure` and `latest_arrival` can be set.
    """

    def __init__(self, episode: Episode, handle: int, plan: Agent, stays_at_target: bool) -> None:
        self.episode, self.handle, self.plan = episode, handle, plan
        self._stays_at_target = stays_at_target  # It keeps its place when it has arrived.
        self.speed_counter, self.malfunction_handler = SpeedCounter(self), MalfunctionHandler(self)

    def __repr__(self) -> str:
        return f"EnvAgent(handle={self.handle}, state={self.state.name}, configuration={self.current_configuration})"

    @property
    def service(self) -> Service:
        return self.episode.rail_arrays.services[self.handle]

    @property
    def state(self) -> TrainState:
        return self.episode.states[self.handle]

    def _configuration(self, place: int) -> Configuration | None:
        return None if place == NOWHERE else self.episode.configurations[place]

    @property
    def initial_configuration(self) -> Configuration:
        return self.episode.configurations[self.service.trips[0].start]

    @property
    def current_configuration(self) -> Configuration | None:
        """The train's cell and heading, or None while it is off the map."""
        is_removed = self.state is TrainState.DONE and not self._stays_at_target
        return None if is_removed else self._configuration(self.episode.places[self.handle])

    @property
    def old_configuration(self) -> Configuration | None:
        """The train's cell and heading before the last step, or None if it was off the map."""
        was_removed = self.arrival_time not in (None, self.episode.step) and not self._stays_at_target
        return None if was_removed else self._configuration(self.episode.old_places[self.handle])

    @property
    def target_configuration(self) -> Configuration | None:
        """The cell and heading with which the train arrived, or None if it has not."""
        return self._configuration(self.episode.places[self.handle]) if self.state is TrainState.DONE else None

    @property
    def moving(self) -> bool:
        return self.state is TrainState.MOVING

    @property
    def arrival_time(self) -> int | None:
        return int(self.episode.rail_arrays.trains[self.handle]["entered"]) if self.state is TrainState.DONE else None

    @cached_property
    def _waypoints(self) -> list[list[Waypoint]]:
        return waypoints_of(self.episode.rail_arrays.track, self.service.trips[0])

    @property
    def waypoints(self) -> list[list[Waypoint]]:
        """The start, the stops and the target, each as a list of alternatives."""
        return [list(group) for group in self._waypoints]

    @property
    def targets(self) -> set[Any]:
        return set(map(tuple, self._waypoints[-1]))

    @property
    def waypoints_earliest_departure(self) -> Times:
        return self.plan.departures

    @property
    def waypoints_latest_arrival(self) -> Times:
        return self.plan.arrivals

    @property
    def earliest_departure(self) -> int:
        return self.service.trips[0].departure

    @earliest_departure.setter
    def earliest_departure(self, step: int) -> None:
        self.retime([step, *self.plan.departures[1:]], self.plan.arrivals)

    @property
    def latest_arrival(self) -> int:
        last = self.plan.arrivals[-1] if self.plan.arrivals else None
        return sys.maxsize if last is None else last

    @latest_arrival.setter
    def latest_arrival(self, step: int) -> None:
        self.retime(self.plan.departures, [*self.plan.arrivals[:-1], step])

    def retime(self, departures: Times, arrivals: Times) -> None:
        """Replace the earliest departures and latest arrivals. Each has one entry for each waypoint."""
        arrays = self.episode.rail_arrays
        self.plan = replace(self.plan, departures=list(departures), arrivals=list(arrivals))
        arrays.retime(self.handle, service_of(arrays.track, self.handle, self.plan))

    def get_shortest_path(self, distance_map: DistanceMap) -> list[Waypoint] | None:
        return distance_map.get_shortest_paths(agent_handle=self.handle)[self.handle]

    def get_travel_time_on_shortest_path(self, distance_map: DistanceMap) -> int:
        return -(-len(self.get_shortest_path(distance_map) or ()) // self.plan.top_speed)

    def get_time_remaining_until_latest_arrival(self, elapsed_steps: int) -> int:
        return self.latest_arrival - elapsed_steps

    def get_current_delay(self, elapsed_steps: int, distance_map: DistanceMap) -> int:
        """Return the steps that the train has to spare on its shortest path.

        It is negative if the train will be late.
        """
        return self.latest_arrival - elapsed_steps - self.get_travel_time_on_shortest_path(distance_map)

    @property
    def initial_position(self) -> Cell:
        return self.initial_configuration[0]

    @property
    def initial_direction(self) -> int:
        return self.initial_configuration[1]

    @property
    def position(self) -> Cell | None:
        return (now := self.current_configuration) and now[0]

    @property
    def direction(self) -> int:
        return virtual_configuration(self)[1]

    @property
    def old_position(self) -> Cell | None:
        return (before := self.old_configuration) and before[0]

    @property
    def old_direction(self) -> int | None:
        return None if (before := self.old_configuration) is None else before[1]

    @property
    def target(self) -> Cell:
        return self.plan.waypoints[-1][0].position


def virtual_configuration(agent: EnvAgent) -> Configuration:
    """Return a train's cell and heading: its start before it departs, and where it arrived once it has."""
    return agent.current_configuration or agent.target_configuration or agent.initial_configuration

"""Showing a course run as a world, for `emurail course --watch`."""

from collections.abc import Callable
from dataclasses import replace

from emurail.flatland.compat.episode import Episode
from emurail.flatland.course.cases import Case
from emurail.language.blueprint import Blueprint
from emurail.laws.arrays import NEVER
from emurail.laws.rail.display.announcer import TickEvent
from emurail.laws.rail.language.railway_writer import GeneratedRailway
from emurail.laws.rail.language.schema import OPEN_ENDS, UNREACHABLE_TARGETS
from emurail.laws.rail.laws import rail_laws
from emurail.world.scheduler import Scheduler
from emurail.world.world import World


def _world_of(case: Case, episode: Episode) -> World:
    arrays = episode.rail_arrays
    settings = replace(arrays.settings, allowed=frozenset({OPEN_ENDS, UNREACHABLE_TARGETS}))
    world = Blueprint.from_texts(
        GeneratedRailway(case.name, arrays.track, {}, arrays.services, settings, case.limit).texts()
    ).build()
    railway = rail_laws(world).railway
    # The course counts its timesteps from 0, so each is one behind its tick.
    railway.legs["deadline"] = [NEVER if deadline is None else deadline + 1 for deadline in case.deadlines]
    for train in railway.fleet:
        train.control = "its path"
    return world


class CaseViewer:
    """Mirrors a running case in a world, and passes that world to `show` after each timestep."""

    def __init__(self, show: Callable[[World], None]) -> None:
        self._show = show
        self._episode: Episode | None = None
        self._world = World()

    def reflect(self, case: Case, episode: Episode) -> None:
        """Copy the episode's state into the world, announce its events, and show it."""
        if episode is not self._episode:
            self._episode, self._world = episode, _world_of(case, episode)
        laws, trains = rail_laws(self._world), episode.rail_arrays.trains
        railway, announcer = laws.railway, laws.runner.announcer
        new_breakdowns = (trains["broken_until"] > railway.trains["broken_until"]).nonzero()[0].tolist()
        railway.trains[:] = trains
        railway.resources[:] = episode.rail_arrays.resources
        railway.arrived = len(episode.arrivals)
        railway.trains["broken_until"][trains["broken_until"] <= episode.step] = 0
        self._world.scheduler = Scheduler(episode.step)
        for handle in new_breakdowns:
            announcer.breakdown(railway.fleet[handle], episode.downtimes[handle] + 1)
        events = [TickEvent(train["event"], train, train["place"]) for train in railway.fleet if train["event"]]
        announcer.announce({}, events)
        self._show(self._world)

"""Why a train cannot make its journey: a gap in the track, or a timetable that it could not keep even alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from emurail.language.diagnostics import Problems, SourceLocation
from emurail.language.schema import Entry, Item
from emurail.laws.arrays import Integers
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE
from emurail.laws.rail.model.grid_layout import GridLayout, heading_of
from emurail.laws.rail.model.tiles import OFFSETS, OPPOSITES
from emurail.laws.rail.model.timetable import Leg, Service, Trip
from emurail.laws.rail.operations.running_times import RunningTimes, TimedRun
from emurail.world.world import World

FIRST_ENTRY = 2  # No train is on the map before this tick.
WIDEST_GAP = 3  # Squares across which track that is still joined in some other way is taken to be broken.


@dataclass
class TripDraft:
    """A trip as read from the files, before its start is chosen from the places that START and HEADING allow."""

    entry: Entry
    starts: Sequence[int]
    legs: list[Leg]
    sources: list[Item]  # What gave each leg its places.
    deadlines: list[SourceLocation]

    def goal_name(self, index: int) -> str:
        """The end of a leg, as a message calls it."""
        kind, value = "its target" if index == len(self.legs) - 1 else "its stop", self.sources[index].value
        return kind if isinstance(value, Entry) else f"{kind} {value}"


class Gap(NamedTuple):
    """A break in the track, between two cells."""

    end: int  # The cell at which the track runs out.
    beyond: int  # The nearest on the other side.


def find_gap(track: GridLayout, origins: Sequence[int], to_goal: Integers) -> Gap | None:
    """Find the likeliest break in the track that keeps a train from its goal, or None.

    That is where the track that it can reach comes nearest to track that leads to the goal, at an end of either.
    """
    network = track.network
    reached, frontier = np.zeros(len(track.network.places), bool), np.array(origins, np.int64)
    while len(frontier):
        reached[frontier] = True
        frontier = np.unique(track.exits[frontier])
        frontier = frontier[(frontier != NOWHERE) & ~reached[frontier]]
    near = network.by_cell(reached)
    far = network.by_cell(to_goal != UNREACHABLE) & ~near
    from_far = track.exits[far[network.places["cell"]]]
    is_joined = near[network.cells_of(from_far[from_far != NOWHERE])].any()
    # At a dead end a train leaves the way it came, and at an open end it does not leave at all.
    places = np.arange(len(track.network.places))
    turns_round = track.has_exit[places, np.take(OPPOSITES, heading_of(places))] & ~track.network.places["switch"]
    ends = places[track.network.on_track & (turns_round | (track.exits == NOWHERE).all(axis=1))]
    gaps = []
    for own, other in ((near, far), (far, near)):
        for place in ends[own[network.cells_of(ends)]].tolist():
            end = network.cell_of(place)
            zone = track.cells_in_zone(track.zone(end))
            if len(cells := zone.start + np.flatnonzero(other[zone.start : zone.stop])):
                widths = np.abs(track.squares[cells] - track.squares[end] - OFFSETS[heading_of(place)]).sum(axis=1)
                gaps.append((int(widths.min()), own is far, Gap(end, int(cells[widths.argmin()]))))
    return min(gaps)[2] if gaps and (not is_joined or min(gaps)[0] <= WIDEST_GAP) else None


@dataclass
class TimetableCheck:
    """A train's service, with the couples that it was read from."""

    entry: Entry
    drafts: list[TripDraft]
    service: Service
    slowness: int
    world: World

    def check(self, runs: RunningTimes, limit: int | None, problems: Problems) -> None:
        """Warn of each stop, deadline, limit and period that the train could not keep alone on the line."""
        name, trips, when = self.entry.label or "this train", self.service.trips, self.world.when
        entry = first_entry = max(trips[0].departure + 1, FIRST_ENTRY)
        for index, (draft, trip) in enumerate(zip(self.drafts, trips, strict=True)):
            run = runs.run(self.service, trip, self.slowness, max(entry, trip.departure + 1))
            for leg, arrival in enumerate(run.arrivals):
                if arrival > (deadline := trip.legs[leg].deadline):
                    message = f"{name} cannot reach {draft.goal_name(leg)} by {when(deadline)}"
                    how = "Alone on the line, and without reversing" if runs.settings.reversing else "Alone on the line"
                    problems.warn(draft.deadlines[leg], message, f"{how}, it gets there at {when(arrival)}.")
            if len(run.arrivals) < len(trip.legs):
                if _has_track(runs, trip):  # If not, that is an error, unless the world allows it.
                    message, hint = _hindrance(runs, draft, trip, run)
                    problems.warn(draft.sources[len(run.arrivals)].spot, f"{name} {message}", hint)
                return
            if limit is not None and run.arrivals[-1] > limit and index == 0:
                message = f"{name} cannot arrive before {when(run.arrivals[-1])}"
                message += f", and the LIMIT is {self.world.timestamp(limit)}"
                problems.warn(draft.sources[-1].spot, message)
            start = trips[(index + 1) % len(trips)].start
            turnaround = runs.settings.turnaround(runs.track.reverses_between(run.place, start))
            entry = run.arrivals[-1] + max(FIRST_ENTRY, turnaround if len(trips) > 1 else 0)
        if (period := self.service.period) and period < entry - first_entry:
            message = f"{name} cannot repeat every {period} ticks: it needs at least {entry - first_entry}"
            problems.warn(self.entry.where("PERIOD"), message, "Lengthen the PERIOD, or add a second train.")


def _has_track(runs: RunningTimes, trip: Trip) -> bool:
    """Whether track leads along every leg of a trip."""
    origins = [(trip.start,), *(leg.places for leg in trip.legs)]
    return all(
        runs.distances[runs.goals[leg.places], list(places)].min(initial=UNREACHABLE) != UNREACHABLE
        for places, leg in zip(origins, trip.legs, strict=False)
    )


def _hindrance(runs: RunningTimes, draft: TripDraft, trip: Trip, run: TimedRun) -> tuple[str, str]:
    """Why a run has ended early: a message and a hint."""
    goal = draft.goal_name(len(run.arrivals))
    if run.overruns:
        return f"cannot brake in time for {goal}", "Raise BRAKING, or lower its SPEED."
    if len(run.ways) == len(trip.legs):
        return f"never gets to {goal}", "Raise ACCELERATION."
    if len(trip.legs) > 1 and trip.start in trip.legs[-1].places:
        hint = "A journey ends as soon as it touches its target. For a round trip, give it a RETURN."
        return "starts on its target, and will make no stop", hint
    if len(runs.opened().run(Service(Fraction(1), (trip,)), trip, 0, FIRST_ENTRY).ways) > len(run.ways):
        return f"cannot reach {goal}, as track on its way is closed", "No rule opens it."
    hint = "A journey ends as soon as it touches its target. Check the order of its stops, and its HEADING."
    return f"cannot call at {goal} and then go on to its target", hint

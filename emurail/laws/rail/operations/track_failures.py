"""Failures of track and switches, their repair, and the commands with which people speed a repair up."""

from functools import lru_cache

import numpy as np

from emurail.laws.rail.display import status_text
from emurail.laws.rail.kernel.faults import draw_failures, fail_track, set_failure
from emurail.laws.rail.kernel.records import UNREACHABLE
from emurail.laws.rail.model import closed_and_slow_attributes
from emurail.laws.rail.model.batch import failure_key
from emurail.laws.rail.model.parts import Cell, TrackLocus
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.break_and_repair_commands import (
    LONGEST_BREAK,
    postponed_repair_notice,
    random_fault_rule,
)
from emurail.laws.rail.operations.name_lookup import find_place
from emurail.laws.rooms.descriptions import report, surroundings
from emurail.laws.rooms.movement import walks
from emurail.laws.text import sentence
from emurail.world.actions import Action, Command, Phase, Question, Refusal, Rule, Screen, unlisted
from emurail.world.clock import HOUR
from emurail.world.parts import Element, Locus

DRAWS_AHEAD = 50_000  # How many draws are made at a time, for all cells together.
TROLLEY_SPEED = 3  # Cells a tick.
MENDING = 3  # Ticks of work, which halve the time that is left.


class TrackFailures:
    """The rules and commands for failed track: `failures`, `attend` and `mend`."""

    def __init__(self, railway: Railway) -> None:
        self.railway, self.world = railway, railway.world
        self._distances = lru_cache(64)(lambda cell: railway.network.distances([railway.network.places_in(cell)])[0])
        self.rules = [
            Rule("failure", self._fail, Phase.BEFALL, {"on": TrackLocus, "duration": int}),
            Rule("repair-track", self._repair, Phase.RESTORE, {"on": TrackLocus}, on_cancel=self._postpone_repair),
            random_fault_rule(railway, "random-failure", self._fail),
            Rule("draw-failures", self._draw, Phase.REVIEW, derived=True),
            Rule("attend", self._set_out, needs={"by": Element, "to": Locus}),
            Rule("alight", self._alight, needs={"by": Element, "to": Locus}),
            Rule("mend", self._start_mending, needs={"by": Element}),
            Rule("finish-mending", self._finish_mending, needs={"by": Element, "on": Cell}),
        ]
        attending = "Ride a trolley to the nearest failure, or to a station or a cell."
        self.commands = [
            Command("attend", "attend [PLACE]", attending, self._read_attend, walks, unlisted),
            Command("mend", "mend", "Work on failed track that you are at.", self._read_mend, options=unlisted),
        ]
        self.questions = [Question("failures", "failures", "List the track that has failed.", self._list)]

    def begin(self) -> None:
        """Queue the first random failures, and any repairs that are missing from the queue."""
        faults, world = self.railway.settings.failures, self.world
        if faults.rate or faults.switch_rate:
            self._draw(Action("draw-failures"))
        queued = {(each.action, each.due) for each in world.queue() if each.action.verb == "repair-track"}
        for cell, due in sorted(self.railway.failures.items()):
            if (self._repair_of(cell), due) not in queued:
                world.schedule(self._repair_of(cell), due - world.tick)

    def _repair_of(self, cell: int) -> Action:
        return Action("repair-track", on=int(self.railway.layout.ids[cell]))

    def _draw(self, action: Action) -> None:
        """Queue the random failures of the coming ticks. Each depends only on the seed, the cell and the tick."""
        world, cells = self.world, self.railway.network.cells
        ticks = 1 + DRAWS_AHEAD // max(len(cells), 500)
        durations = np.empty((ticks, len(cells)), np.int64)
        draw_failures(failure_key(world.seed), cells, world.tick + 1, self.railway.rules, durations)
        # Within a tick, plain track fails before switches. Digests depend on that order.
        for row, cell in sorted(np.argwhere(durations).tolist(), key=lambda drawn: cells["has_switch"].item(drawn[1])):
            failure = Action("random-failure", on=int(cells["id"][cell]), duration=int(durations[row, cell]))
            world.schedule(failure, row + 1)
        world.schedule(action, ticks)

    def _fail(self, action: Action) -> None:
        railway = self.railway
        for cell in self.world.part(action.on, TrackLocus).failing_cells:
            if fail_track(railway.as_view(), railway.failed_until, cell, self.world.tick, action.duration or 1):
                self._repair_at(cell, int(railway.failed_until[cell]))
                self._announce(cell, status_text.closure(railway, cell))

    def _repair(self, action: Action) -> None:
        for cell in self.world.part(action.on, TrackLocus).cells:
            if cell in self.railway.failures:
                self._repair_at(cell, 0)
                self._announce(cell, f"the track at {self.railway.cell_name(cell)} is repaired")

    def _postpone_repair(self, action: Action, due: int) -> str:
        """Postpone a repair that an operator has cancelled. Returns the message for the operator."""
        cell = self.world.part(action.on, TrackLocus)
        if not isinstance(cell, Cell) or self.railway.failures.get(cell.index) != due:
            return ""
        self._repair_at(cell.index, self.world.tick + LONGEST_BREAK)
        return postponed_repair_notice(cell)

    def _repair_at(self, cell: int, tick: int) -> None:
        """Move a failed cell's repair to another tick. With 0, it is repaired now."""
        repair, world = self._repair_of(cell), self.world
        if (due := self.railway.failures.pop(cell, 0)) > world.tick:
            world.scheduler.cancel(lambda other: other == repair, due)
        if tick:
            self.railway.failures[cell] = tick
            world.schedule(repair, tick - world.tick)
        set_failure(self.railway.as_view(), self.railway.failed_until, cell, tick)
        closed_and_slow_attributes.refresh(self.railway, [cell])

    def _announce(self, cell: int, text: str) -> None:
        self.world.publish(f"{sentence(text)}.")
        if self.world.trace:
            self.world.trace(text)
        for element in list(self.world.perceptions.inboxes):
            is_dispatcher = any(self.railway.holder_of(seat) is element for seat in self.railway.seats)
            if is_dispatcher or cell in self._within_reach(element):
                self.world.perceptions.tell(element, f"{sentence(text)}.")

    def _list(self, asker: Element, said: str, screen: Screen) -> str:
        railway = self.railway
        lines = [
            f"{sentence(status_text.closure(railway, cell))}. Type attend {railway.cell_reference(cell)} to go there."
            for cell in sorted(railway.failures)
        ]
        return "\n".join(lines) or "No track has failed."

    def _within_reach(self, element: Element) -> list[int]:
        """The cells that an element can work on: its cell or station, or its train's cell and those ahead."""
        if train := self.railway.train_of(element):
            return [train.cell_index, *self.railway.network.cells_after(train["place"])] if train.is_on_map else []
        return list(element.held_by.cells) if isinstance(element.held_by, TrackLocus) else []

    def _ride(self, origin: int, destination: int) -> int:
        """The ticks of a trolley ride between two cells. A trolley runs either way, and ignores trains."""
        there = self._distances(destination)[self.railway.network.place_range(origin)].min()
        back = self._distances(origin)[self.railway.network.place_range(destination)].min()
        if self.railway.is_described:  # It runs at the lines' speeds. Distances are in tenths of a second.
            tenths = min(there, back) if min(there, back) < UNREACHABLE else 10 * HOUR
            return max(1, -(-int(tenths) // (10 * self.railway.settings.tick_seconds)))
        cells = min(there, back) if min(there, back) < UNREACHABLE else len(self.railway.track.ids)
        return max(1, -(-int(cells) // TROLLEY_SPEED))

    def _origin(self, person: Element) -> int:
        if not (isinstance(person.held_by, TrackLocus) and person.held_by.cells):
            raise Refusal("Trolleys start from stations, and from beside the line.")
        return person.held_by.cells[0]

    def _read_attend(self, person: Element, said: str) -> Action:
        origin, failures = self._origin(person), sorted(self.railway.failures)
        if not (said or failures):
            raise Refusal("No track has failed. To go elsewhere, name a station or a cell.")
        nearest = min(failures, key=lambda cell: self._ride(origin, cell), default=0)
        return Action(
            "attend", by=person.id, to=(find_place(self.railway, said) if said else self.railway.cell(nearest)).id
        )

    def _set_out(self, action: Action) -> None:
        person, place = self.world.part(action.by, Element), self.world.part(action.to, Locus)
        if not (isinstance(place, TrackLocus) and place.cells and (place.open_to_all or place.has_standing_room)):
            raise Refusal("No trolley goes there.")
        ticks = self._ride(self._origin(person), place.cells[0])
        report(
            self.world, person, f"set out for {place.title}, {self.world.span(ticks)} away.", "sets out on a trolley."
        )
        self._occupy(person, action._replace(verb="alight"), ticks)

    def _occupy(self, element: Element, outcome: Action, ticks: int) -> None:
        """Keep an element busy for some ticks, and queue `outcome` for the end of them."""
        element.busy_until = self.world.tick + ticks
        self.world.parts.touch(element)
        self.world.schedule(outcome, ticks)

    def _alight(self, action: Action) -> None:
        person = self.world.part(action.by, Element)
        self.world.parts.move(person, self.world.part(action.to, Locus))
        if person in self.world.perceptions.inboxes:
            self.world.perceptions.tell(person, surroundings(self.world, person))

    def _read_mend(self, element: Element, said: str) -> Action:
        return Action("mend", by=element.id)

    def _failure_at(self, element: Element) -> int | None:
        return next((cell for cell in self._within_reach(element) if cell in self.railway.failures), None)

    def _start_mending(self, action: Action) -> None:
        element = self.world.part(action.by, Element)
        if (cell := self._failure_at(element)) is None:
            raise Refusal("No track has failed here. Type failures for a list.")
        report(self.world, element, "set to work on the track.", "sets to work on the track.")
        self._occupy(element, Action("finish-mending", by=element.id, on=int(self.railway.layout.ids[cell])), MENDING)

    def _finish_mending(self, action: Action) -> None:
        element, tick = self.world.part(action.by, Element), self.world.tick
        cell = self.world.part(action.on, Cell).index
        if cell in self.railway.failures and cell in self._within_reach(element):
            self._repair_at(cell, tick + max(1, (self.railway.failures[cell] - tick) // 2))
            due = self.world.when(self.railway.failures[cell])
            work = f"the repair at {self.railway.cell_name(cell)} forward to {due}"
            report(self.world, element, f"bring {work}.", f"brings {work}.")
            if self.world.trace:
                self.world.trace(f"{self.world.parts.reference(element)} brings {work}")

    def describe(self, cell: Cell) -> list[str]:
        hint = ""
        if cell.index in self.railway.failures:
            hint = f"{sentence(status_text.closure(self.railway, cell.index))}. Type mend to work on it. "
        return [f"You stand beside the line. {hint}Type attend and a station to go back."]

    def senses(self, element: Element) -> dict[str, object]:
        """The senses of an element that can mend track: the failures that it could reach in time, nearest first."""
        if element.fixed or not self.world.can(element, "mend") or not self._within_reach(element):
            return {}
        if not isinstance(element.held_by, TrackLocus):  # No trolley starts from a cab.
            return {"failures": (), "at_failure": self._failure_at(element) is not None}
        railway, origin = self.railway, self._origin(element)
        rides = {cell: self._ride(origin, cell) for cell in sorted(railway.failures)}
        in_time = (cell for cell, ride in rides.items() if self.world.tick + ride + MENDING < railway.failures[cell])
        return {
            "failures": tuple(map(railway.cell_reference, sorted(in_time, key=rides.__getitem__))),
            "at_failure": self._failure_at(element) is not None,
        }

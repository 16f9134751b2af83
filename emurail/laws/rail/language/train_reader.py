"""Reading each train's timetable from its `TRAIN` block."""

from collections.abc import Sequence
from fractions import Fraction

from emurail.language.diagnostics import SourceLocation
from emurail.language.schema import Entry, Item
from emurail.laws.arrays import NEVER, Integers
from emurail.laws.rail.kernel.records import UNREACHABLE
from emurail.laws.rail.language.journey_feasibility import TripDraft, find_gap
from emurail.laws.rail.language.map_index import MapIndex
from emurail.laws.rail.language.schema import UNREACHABLE_TARGETS, boarding_of
from emurail.laws.rail.model.arrays import Goals
from emurail.laws.rail.model.grid_layout import GridLayout, heading_of
from emurail.laws.rail.model.network import TooManyGoals
from emurail.laws.rail.model.platforms import stopping_places
from emurail.laws.rail.model.tiles import HEADINGS
from emurail.laws.rail.model.timetable import Leg, Service, Trip
from emurail.world.parts import Zone


class ServiceReader:
    """Builds services in three steps: `draft` each train's trips, `measure` all distances at once, `finish` each."""

    def __init__(self, map_index: MapIndex, track: GridLayout, lenient: bool, trusted: bool) -> None:
        self.map_index = map_index
        self.problems = map_index.problems
        self.track = track
        self.lenient = lenient  # The world allows targets that cannot be reached.
        self.trusted = trusted  # The track has no errors, so an unreachable goal is worth reporting.
        self._length = 1  # Of the train that is being read.
        self.goals: Goals = {}
        self.distances: Integers = track.network.distances([])

    def places(self, item: Item, zone: Zone, heading: Item | None = None) -> list[int]:
        """The places on track that a station, a cell, or a block of cells and a heading stands for."""
        if isinstance(item.value, Entry):
            heading = item.value.item("HEADING") if "HEADING" in item.value else None
            return [place for cell in item.value.all("CELL") for place in self.places(cell, zone, heading)]
        places = [place for cell in self.map_index.cells(item, zone) for place in self.track.network.places_in(cell)]
        if heading is None:
            return places
        facing = [place for place in places if heading_of(place) == heading.value]
        if places and not facing and self.trusted:
            options = " or ".join(dict.fromkeys(HEADINGS[heading_of(place)] for place in places))
            hint = f"A heading is the one with which a train enters a cell. Here it can be {options}."
            message = f"no train can head {HEADINGS[heading.value]} at {item.value}"
            self.problems.add(heading.spot, message, hint, self.map_index.pin(self.track.network.cell_of(places[0])))
        return facing

    def draft(self, zone: Zone, entry: Entry) -> list[TripDraft]:
        """Read a train's outward trip and any return trip. The list is empty if they have errors."""
        errors = len(self.problems.errors)
        if "START" not in entry and not entry.flawed:
            self.problems.add(entry.spot, f"TRAIN {entry.label}".strip() + " has no START", "Add one.")
            entry.flawed = True
        self._length = entry.get("LENGTH", 1)
        drafts = [self._draft(zone, entry, entry.all("START"), [])]
        if "RETURN" in entry and drafts[0].starts and drafts[0].legs[-1].places:
            back = entry["RETURN"]
            cells = dict.fromkeys(self.track.network.cell_of(place) for place in drafts[0].legs[-1].places)
            drafts.append(self._draft(zone, back, back.all("START"), entry.all("START"), list(cells)))
        valid = not entry.flawed and len(self.problems.errors) == errors and all(each.starts for each in drafts)
        return drafts if valid else []

    def _starts(self, item: Item, zone: Zone, heading: Item | None) -> list[int]:
        """Like `places`. Where targets may be unreachable, a train may also stand across the track, and never leave."""
        if self.lenient and heading and not isinstance(item.value, Entry):
            places = self.places(item, zone)
            facing = [place for place in places if heading_of(place) == heading.value]
            return facing or [place - heading_of(place) + heading.value for place in places[:1]]
        return self.places(item, zone, heading)

    def _draft(
        self, zone: Zone, entry: Entry, start: list[Item], usual_target: list[Item], usual_start: Sequence[int] = ()
    ) -> TripDraft:
        heading = entry.item("HEADING") if "HEADING" in entry else None
        starts = [place for item in start for place in self._starts(item, zone, heading)]
        if not start:
            starts = [place for cell in usual_start for place in self.track.network.places_in(cell)]
            starts = [place for place in starts if heading is None or heading_of(place) == heading.value]
            if heading and usual_start and not starts:
                self.problems.add(heading.spot, f"no train can head {HEADINGS[heading.value]} where the return starts")
        draft = TripDraft(entry, starts, [], [], [])
        for stop in entry.all("STOP"):
            if isinstance(stop.value, Entry):
                self._add_leg(draft, zone, stop.value, "AT", stop.value.all("AT"), stop.value.get("DEPART", 0))
            else:
                self._add_leg(draft, zone, Entry("STOP", stop.spot), "AT", [stop], 0)
        self._add_leg(draft, zone, entry, "TARGET", entry.all("TARGET") or usual_target, 0)
        return draft

    def _add_leg(
        self, draft: TripDraft, zone: Zone, entry: Entry, name: str, items: list[Item], departure: int
    ) -> None:
        if not items and not entry.flawed and not self.lenient:
            self.problems.add(entry.spot, f"{entry.name} {entry.label}".strip() + f" has no {name}", "Add one.")
        found = [self.places(item, zone) for item in items]
        if name == "AT":  # A block names exact places. At a station, a long train draws up to fit the platform.
            found = [
                each if isinstance(item.value, Entry) else stopping_places(self.track.network, each, self._length)
                for item, each in zip(items, found, strict=True)
            ]
        places = tuple(sorted({place for each in found for place in each}))
        self.goals.setdefault(places, len(self.goals))
        draft.legs.append(Leg(places, entry.get("DEADLINE", NEVER), departure, entry.get("DWELL")))
        draft.sources.append(items[0] if items else Item("nowhere", entry.spot))
        draft.deadlines.append(entry.where("DEADLINE"))

    def measure(self, spot: SourceLocation) -> None:
        """Build the table of distances to the goals of all the drafts."""
        try:
            self.distances = self.track.network.distances(list(self.goals))
        except TooManyGoals as error:
            message, _, hint = str(error).partition(". ")
            self.problems.add(spot, message, hint)
            self.problems.raise_any()

    def finish(self, entry: Entry, drafts: list[TripDraft]) -> Service:
        """Make a service from drafts, starting each trip at the allowed place nearest to its first stop or target."""
        trips = []
        for draft in drafts:
            start = min(draft.starts, key=lambda place: self._distance(draft.legs[0], [place]))
            trips.append(Trip(start, draft.entry.get("DEPART", 0), tuple(draft.legs)))
            if self.trusted and not self.lenient:
                self._check_track(entry.label or "this train", draft, start)
        return Service(
            entry.get("SPEED", Fraction(1)),
            tuple(trips),
            entry.get("PERIOD"),
            length=entry.get("LENGTH", 1),
            capacity=entry.get("CAPACITY"),
            boarding=boarding_of(entry),
        )

    def _distance(self, leg: Leg, origins: Sequence[int]) -> int:
        return int(self.distances[self.goals[leg.places], list(origins)].min(initial=UNREACHABLE))

    def _check_track(self, name: str, draft: TripDraft, start: int) -> None:
        """Report the first leg whose end cannot be reached."""
        origins: Sequence[int] = [start]
        for index, leg in enumerate(draft.legs):
            if not leg.places and self.problems.errors:  # Its station has a fault of its own.
                return
            if self._distance(leg, origins) == UNREACHABLE:
                message, spot = f"{name} cannot reach {draft.goal_name(index)}", draft.sources[index].spot
                if gap := find_gap(self.track, origins, self.distances[self.goals[leg.places]]):
                    end, beyond = map(self.map_index.position, gap)
                    hint = f"Draw track from there to {beyond}, or ALLOW {UNREACHABLE_TARGETS}."
                    self.problems.add(
                        spot, f"{message}: the track runs out at {end}", hint, self.map_index.pin(gap.end)
                    )
                    return
                hint = "Trains turn only at dead ends, and cross between zones only by an EXIT. "
                if self.track.network.places["no_entry"].any():
                    hint += "They keep to the right-hand road of a pair. "
                hint += f"Check its HEADING and the track, or ALLOW {UNREACHABLE_TARGETS}."
                self.problems.add(
                    spot,
                    message,
                    hint,
                    self.map_index.pin(self.track.network.cell_of(leg.places[0])) if leg.places else None,
                )
                return
            origins = leg.places

"""Writing a generated or imported railway of one zone as world files that a person can read and edit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from emurail.language.value_formatting import block, couple, quoted, row
from emurail.language.world_fields import FORMAT
from emurail.laws.rail.kernel.records import UNREACHABLE
from emurail.laws.rail.language import serializer
from emurail.laws.rail.language.schema import OPEN_ENDS, UNREACHABLE_TARGETS
from emurail.laws.rail.model.arrays import measure_goals
from emurail.laws.rail.model.grid_layout import ONLY_ZONE, GridLayout
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.timetable import DEFAULT_CONTROL, RailSettings, Service
from emurail.world.parts import identifier

ZONE = "railway"
ENTRANCE = "signal-box"
VIEW = "Windows on every side look down on the tracks, and lamps on a long panel show where the trains are."


class ScheduledBreakdown(NamedTuple):
    """A breakdown of one train at a fixed tick."""

    step: int
    handle: int
    duration: int


@dataclass
class GeneratedRailway:
    """A railway that a program has made, ready to be written as world files."""

    name: str
    track: GridLayout
    stations: Mapping[str, Sequence[int]]  # The cells of each, by its name.
    services: Sequence[Service]
    settings: RailSettings
    limit: int
    description: str = ""
    breakdowns: Sequence[ScheduledBreakdown] = ()
    speeds: Mapping[int, Fraction] = field(default_factory=dict)  # By handle, of those that start below top speed.
    may_be_faulty: bool = False  # Whether to look for open ends and unreachable targets, and allow those found.

    def texts(self) -> dict[str, str]:
        """The text of each of the world's files, by relative path."""
        settings = replace(self.settings, allowed=self._faults()) if self.may_be_faulty else self.settings
        world = [couple("NAME", quoted(self.name)), couple("DESCRIPTION", quoted(self.description))]
        world += [couple("FORMAT", FORMAT), couple("LAWS", "rail"), *serializer.settings_rows(settings)]
        world += [couple("LIMIT", self.limit), couple("ENTRANCE", ENTRANCE)]
        texts = {
            "world.emud": block("WORLD", *world, tall=True),
            f"{ZONE}/zone.emud": block("ZONE", couple("NAME", quoted(self.name)), *self._zone_rows(), label=ZONE),
            f"{ZONE}/stations.emud": "\n".join(self._spaces()),
            f"{ZONE}/trains.emud": "\n".join(map(self._train, range(len(self.services)))),
            f"{ZONE}/breakdowns.emud": "\n".join(map(_scheduled, self.breakdowns)),
        }
        return {path: text + "\n" for path, text in texts.items() if text}

    def train_ids(self) -> list[int]:
        """The identifiers that the trains get when the text is loaded."""
        return [identifier(ONLY_ZONE, Train.kind, handle + 1) for handle in range(len(self.services))]

    def _faults(self) -> frozenset[str]:
        """Return the checks that the world must waive to load: open ends of track, and unreachable targets."""
        goals, distances = measure_goals(self.track, self.services)
        is_any_unreachable = any(
            distances[goals[leg.places], list(origins)].min(initial=UNREACHABLE) == UNREACHABLE
            for (trip,) in (service.trips for service in self.services)
            for origins, leg in zip([(trip.start,), *(leg.places for leg in trip.legs)], trip.legs, strict=False)
        )
        found = {OPEN_ENDS: bool(self.track.open_ends()), UNREACHABLE_TARGETS: is_any_unreachable}
        return frozenset(name for name, is_found in found.items() if is_found)

    @cached_property
    def _labels(self) -> dict[tuple[int, ...], str]:
        """The stations' labels, by their cells."""
        return {tuple(cells): _label(name) for name, cells in self.stations.items()}

    def _position(self, cell: int) -> str:
        return "{},{}".format(*self.track.position(cell))

    def _cell_name(self, cell: int) -> str:
        return self._labels.get((cell,)) or self._position(cell)

    def _places(self, name: str, places: Sequence[int]) -> list[str]:
        cells = tuple(dict.fromkeys(self.track.network.cell_of(place) for place in places))
        if cells in self._labels and len(places) == sum(len(self.track.network.places_in(cell)) for cell in cells):
            return [couple(name, self._labels[cells])]
        return serializer.place_couples(name, places, self.track, self._cell_name)

    def _zone_rows(self) -> list[str]:
        odd = {cell: more for cell in range(len(self.track.ids)) if (more := serializer.cell_couples(self.track, cell))}
        cells = [block("CELL", couple("AT", self._position(cell)), more) for cell, more in odd.items()]
        return [serializer.map_couple(self.track, ONLY_ZONE), *cells]

    def _spaces(self) -> list[str]:
        rows = [
            block("ROOM", couple("NAME", quoted("Signal box")), couple("DESCRIPTION", quoted(VIEW)), label=ENTRANCE)
        ]
        for name, cells in self.stations.items():
            platforms = row(*(couple("PLATFORM", self._position(cell)) for cell in cells))
            rows.append(block("STATION", couple("NAME", quoted(name)), platforms, label=_label(name)))
        return rows

    def _train(self, handle: int) -> str:
        service = self.services[handle]
        (trip,) = service.trips
        return block(
            "TRAIN",
            *serializer.trip_rows(trip, self._cell_name(self.track.network.cell_of(trip.start)), self._places),
            row(couple("SPEED", service.speed, 1), couple("CONTROL", DEFAULT_CONTROL)),
            block("NOW", couple("SPEED", self.speeds[handle])) if handle in self.speeds else "",
            label=f"t{handle}",
            tall=True,
        )


def _label(name: str) -> str:
    return name.lower().replace(" ", "-")


def _scheduled(breakdown: ScheduledBreakdown) -> str:
    couples = {"AT": breakdown.step, "DO": "breakdown", "ON": f"t{breakdown.handle}", "FOR": breakdown.duration}
    return block("SCHEDULE", *(couple(name, value) for name, value in couples.items()))

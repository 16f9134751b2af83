"""The properties of trains, stations, cells and zones that expressions in a world's files can use."""

from emurail.laws.arrays import NEVER
from emurail.laws.rail.kernel.records import TrainState
from emurail.laws.rail.model.parts import Cell, Station, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.long_trains import length_of
from emurail.laws.rail.operations.tick_runner import TickRunner
from emurail.laws.written import values
from emurail.world.actions import Action
from emurail.world.laws import Property
from emurail.world.parts import Locus, Zone

LONGEST_BREAKDOWN = 10**9


def properties(railway: Railway, runner: TickRunner) -> list[Property]:
    def break_down(train: Train, ticks: object) -> None:
        if ticks not in (None, False) and (type(ticks) is not int or not 0 <= ticks <= LONGEST_BREAKDOWN):
            raise ValueError("broken is a whole number of ticks, and 0 repairs the train")
        runner.repair(Action("repair", on=train.id))
        if isinstance(ticks, int) and ticks:
            runner.break_down(Action("breakdown", on=train.id, duration=ticks))

    def trains_in(zone: Zone) -> tuple[Train, ...]:
        if zone is railway.world.parts.void:
            return tuple(railway.fleet)
        cells = railway.layout.cells_in_zone(zone.number)
        return tuple(train for train in railway.fleet if train.is_on_map and train.cell_index in cells)

    def speed(train: Train) -> float:
        """In cells a tick, or on described lines in km/h."""
        per_tick = train.speed if train["state"] == TrainState.MOVING else 0
        return float(per_tick * 3.6 / railway.settings.tick_seconds if railway.is_described else per_tick) or 0

    def platforms(station: Station) -> tuple[Cell, ...]:
        return tuple(map(railway.cell, station.platforms))

    return [
        *_length_properties(railway),
        *_passenger_properties(railway),
        Property("state", Train, lambda train: TrainState(train["state"]).name.lower().replace("_", "-")),
        Property("speed", Train, speed),
        Property("heading", Train, lambda train: train.heading),
        Property("broken", Train, lambda train: max(0, train["broken_until"] - railway.world.tick), break_down),
        Property("station", Train, lambda train: railway.station_at(train.viewpoint)),
        Property("target", Train, _target),
        Property("departure", Train, lambda train: train["departure"]),
        Property("deadline", Train, lambda train: None if train.deadline == NEVER else train.deadline),
        Property("late", Train, lambda train: train.lateness),
        Property("driver", Train, railway.driver),
        Property("trains", Zone, trains_in),
        Property("trains", Station, lambda station: tuple(each for cell in platforms(station) for each in cell.trains)),
        Property("platforms", Station, platforms),
        Property("station", Cell, lambda cell: railway.stations.get(cell.index)),
        Property("failed", Cell, lambda cell: max(0, railway.failures.get(cell.index, 0) - railway.world.tick)),
        Property("row", Cell, lambda cell: None if railway.is_described else cell.position[0]),
        Property("column", Cell, lambda cell: None if railway.is_described else cell.position[1]),
    ]


def _length_properties(railway: Railway) -> list[Property]:
    """A train's `length`, in a world whose trains have lengths and no attribute of that name."""
    if not len(railway.bodies) or any("length" in train.attributes for train in railway.fleet):
        return []

    def keep_attribute(train: Train, value: object) -> None:
        railway.world.set_attribute(train, "length", values.stored(value))

    # Stock has a LENGTH in worlds that are older than the property, and whose rules may set an attribute so named.
    change = keep_attribute if railway.is_described else None
    return [Property("length", Train, lambda train: train.attributes.get("length", length_of(train)), change)]


def _passenger_properties(railway: Railway) -> list[Property]:
    """These exist only in a world with passengers, so that others are free to use the names for attributes."""
    if not (passengers := railway.passengers):
        return []
    return [
        Property("aboard", Train, lambda train: passengers.loads["aboard"].item(train.handle)),
        Property("waiting", Station, lambda each: passengers.stations["waiting"].item(passengers.index_of[each])),
    ]


def _target(train: Train) -> Locus | None:
    railway = train.railway
    cells = railway.cells_of_leg(train["last_leg"])
    return railway.stations.get(cells[0]) or railway.cell(cells[0]) if cells else None

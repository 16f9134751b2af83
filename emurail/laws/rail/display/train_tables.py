"""Lists of trains: the whole fleet, a station's board, the departures, and one train's timetable."""

import numpy as np

from emurail.laws.arrays import NEVER
from emurail.laws.rail.display.status_text import whereabouts
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, TrainState
from emurail.laws.rail.model.railway import Railway, Station, Train
from emurail.laws.text import sentence, table
from emurail.world.view import AMBER, RED, Board, Row

BOARD_LINES = 6
DEPARTURES = 8


def _time(tick: int) -> str:
    return "" if tick == NEVER else str(tick)


def fleet_table(railway: Railway) -> list[str]:
    def line(train: Train) -> list[str]:
        driver = railway.in_charge(train)
        return [
            railway.world.parts.reference(train),
            railway.leg_name(train["last_leg"]),
            _time(train.deadline),
            driver.title if driver else train.control,
            whereabouts(train),
        ]

    if not railway.fleet:
        return ["There are no trains."]
    return table([["Train", "To", "By", "Driver", "Now"], *map(line, railway.fleet)])


def station_board(railway: Railway, station: Station) -> list[str]:
    """The next few trains that start, call or end their journey at a station."""
    notices: list[tuple[int, str, str]] = []
    for train in railway.fleet:
        if train.has_arrived:
            continue
        name, target = railway.world.parts.reference(train), railway.leg_name(train["last_leg"])
        if not train.is_on_map and railway.network.cell_of(train["start"]) in station.platforms:
            notices.append((train["departure"], f"{name} leaves for {target}", "at"))
        for leg in range(train["leg"], train["last_leg"] + 1):
            if any(cell in station.platforms for cell in railway.cells_of_leg(leg)):
                origin = railway.place_name(train["start"])
                what = f"arrives from {origin}" if leg == train["last_leg"] else f"calls, for {target}"
                notices.append((int(railway.legs[leg]["deadline"]), f"{name} {what}", "by"))
    lines = [
        f"- {text}" if tick == NEVER else f"- {text} ({word} {tick})"
        for tick, text, word in sorted(notices)[:BOARD_LINES]
    ]
    return [f"The board, at tick {railway.world.tick}:", *lines] if lines else []


def delays(railway: Railway) -> list[int]:
    """By handle, how many ticks late each train will reach its target if nothing holds it from now on."""
    trains, tick = railway.trains, railway.world.tick
    legs, is_off = railway.legs[trains["last_leg"]], trains["place"] == NOWHERE
    cells = railway.distances[legs["goal"], railway.viewpoints()]
    sets_out = np.maximum(np.where(is_off, np.maximum(trains["departure"], tick) + 1, tick), trains["broken_until"] - 1)
    ticks = (np.where(cells == UNREACHABLE, 0, cells) - trains["progress"] / trains["unit"]) * (
        trains["unit"] / trains["top_speed"]
    )
    arrival = np.where(trains["state"] == TrainState.DONE.value, trains["entered"], sets_out + np.ceil(ticks - 1e-9))
    late: list[int] = np.clip(arrival - legs["deadline"], 0, NEVER // 2).astype(np.int64).tolist()
    return late


def departures(railway: Railway, delays: list[int]) -> Board:
    """The trains that go next."""
    rows = []
    for handle in railway.due_out()[:DEPARTURES].tolist():
        train = railway.fleet[handle]
        if train["broken_until"]:
            note, colour = "broken", RED
        elif delays[handle]:
            note, colour = f"+{delays[handle]}", AMBER
        elif train["departure"] <= railway.world.tick:
            note, colour = "ready", ""
        else:
            note, colour = "", ""
        journey = railway.place_name(train["start"]), railway.leg_name(train["last_leg"])
        rows.append(Row([str(train["departure"]), short_name(train), *journey, note], train.id, colour))
    return Board("Departures", ("Tick", "Train", "From", "To", ""), rows)


def short_name(train: Train) -> str:
    return sentence(train.name.removeprefix("the ")) or train.title


def timetable(train: Train) -> Board:
    railway = train.railway
    has_left = train.is_on_map or train.has_arrived
    rows = [Row([railway.place_name(train["start"]), "", str(train["departure"]), "left" if has_left else ""])]
    for leg in range(train["first_leg"], train["last_leg"] + 1):
        record, is_stop = railway.legs[leg], leg < train["last_leg"]
        if is_stop and railway.is_served(leg):
            note = "called"
        elif is_stop:
            note = "missed" if leg < train["leg"] else ""
        else:
            note = f"arrived {train['entered']}" if train.has_arrived else ""
        leaves = str(record["departure"]) if is_stop and record["departure"] else ""
        rows.append(Row([railway.leg_name(leg), _time(record["deadline"]), leaves, note]))
    return Board("Timetable", ("Place", "Due", "Leaves", ""), rows)

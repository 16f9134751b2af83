"""Lists of trains: the whole fleet, a station's board, the departures and arrivals, and one train's timetable."""

from collections.abc import Iterator, Sequence

import numpy as np

from emurail.laws.arrays import NEVER, Floats, Integers, Records
from emurail.laws.rail.display.long_train_text import length_text
from emurail.laws.rail.display.passenger_text import load_cell
from emurail.laws.rail.display.status_text import whereabouts
from emurail.laws.rail.kernel.records import METRE, NOWHERE, UNREACHABLE, TrainState
from emurail.laws.rail.model.parts import Station, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.text import sentence, table
from emurail.world.clock import MINUTE
from emurail.world.view import AMBER, RED, Board, Row

BOARD_LINES = 6
DEPARTURES, ARRIVALS = 8, 6
PLANNED_ROWS = 12


def _time(railway: Railway, tick: int) -> str:
    return "" if tick in (NEVER, NOWHERE) else railway.world.timestamp(tick)


def fleet_table(railway: Railway, trains: Sequence[Train] | None = None) -> list[str]:
    """A table of some trains, or else of all."""
    late = shown_delays(railway) if railway.is_described else None

    def line(train: Train) -> list[str]:
        obeys_seat = train in railway.orders or not railway.is_described
        driver = railway.in_charge(train) if obeys_seat else railway.driver(train)
        return [
            railway.world.parts.reference(train),
            railway.leg_name(train["last_leg"]),
            _time(railway, train.deadline),
            f"{late[train.handle]} min" if late and late[train.handle] else "",
            "" if railway.is_described else length_text(train),
            load_cell(train),
            driver.title if driver else train.control,
            whereabouts(train),
        ]

    if not railway.fleet:
        return ["There are no trains."]
    return table(
        [
            ["Train", "To", "By", "Late", "Length", "Aboard", "Driver", "Now"],
            *map(line, railway.fleet if trains is None else trains),
        ]
    )


def _calling_at(railway: Railway, station: Station) -> Iterator[tuple[Train, int | None]]:
    """The trains that are still to call at a station, each with its leg that ends there, or None if it starts there."""
    trains, network = railway.trains, railway.network
    is_there = np.isin(network.cells_of(railway.calls["place"]), station.platforms)
    legs = np.unique(np.searchsorted(railway.legs["end_call"], np.flatnonzero(is_there), side="right"))
    firsts, ends = np.searchsorted(legs, trains["leg"]), np.searchsorted(legs, trains["last_leg"], side="right")
    starts_here = np.isin(network.cells_of(trains["start"]), station.platforms) & (railway.log.starts == NOWHERE)
    for handle in np.flatnonzero(((firsts < ends) | starts_here) & (trains["state"] != TrainState.DONE.value)).tolist():
        train = railway.fleet[handle]
        if starts_here[handle] and (railway.is_described or not train.is_on_map):
            yield train, None
        yield from ((train, leg) for leg in legs[firsts[handle] : ends[handle]].tolist())


def station_board(railway: Railway, station: Station) -> list[str]:
    """The next few trains that start, call or end their journey at a station."""
    world, notices = railway.world, list[tuple[int, str, str, int]]()
    for train, leg in _calling_at(railway, station):
        name, target = world.parts.reference(train), railway.leg_name(train["last_leg"])
        if leg is None:
            notices.append((train["departure"], f"{name} leaves for {target}", "at", train.handle))
        else:
            what = (
                f"arrives from {railway.place_name(train['start'])}"
                if leg == train["last_leg"]
                else f"calls, for {target}"
            )
            notices.append((int(railway.legs[leg]["deadline"]), f"{name} {what}", "by", train.handle))
    lines, late = [], shown_delays(railway) if world.clock else []
    for tick, text, word, handle in sorted(notices)[:BOARD_LINES]:
        if world.clock:
            line = f"- {_time(railway, tick):5} {text}{f', {late[handle]} min late' if late[handle] else ''}"
        else:
            line = f"- {text}" if tick == NEVER else f"- {text} ({word} {tick})"
        lines.append(f"{line}, {load} aboard" if (load := load_cell(railway.fleet[handle])) else line)
    return [f"The board, at {world.when()}:", *lines] if lines else []


def _earliest_arrivals(railway: Railway) -> tuple[Floats, Integers]:
    """By handle: when each train will arrive if nothing holds it from now on, and when it is due.

    That is at its target or, on described lines, at its next stop that has a time.
    """
    trains, tick = railway.trains, railway.world.tick
    is_done, places = trains["state"] == TrainState.DONE.value, railway.viewpoints()
    if railway.settings.is_routed:
        legs, operations = railway.legs[trains["leg"]], railway.operations[places]
        sets_out = np.maximum(tick, trains["broken_until"] - 1)
        ticks = np.maximum(operations["rest"] - trains["progress"], operations["floor"] - sets_out)
    elif railway.is_described:
        legs = railway.legs[trains["leg"]]
        is_calling = (railway.distances[legs["goal"], places] == 0) & (trains["leg"] < trains["last_leg"])
        leg = trains["leg"] + is_calling
        legs, blocks = railway.legs[leg], railway.network.blocks[places]
        covered = np.minimum(1, trains["progress"] / METRE / np.maximum(1, blocks["length"]))
        ticks = np.floor((railway.distances[legs["goal"], places] - covered * blocks["cost"]) * legs["pace"])
        while (untimed := np.flatnonzero((legs["deadline"] == NEVER) & (leg < trains["last_leg"]))).size:
            dwell, leg[untimed] = legs["dwell"][untimed], leg[untimed] + 1
            legs[untimed] = onward = railway.legs[leg[untimed]]
            ticks[untimed] += dwell + np.floor(onward["distance"] * onward["pace"])
        sets_out = np.maximum.reduce([trains["departure"], trains["held_until"] - 1, trains["broken_until"] - 1]).clip(
            tick
        )
    else:
        legs, is_off = railway.legs[trains["last_leg"]], trains["place"] == NOWHERE
        cells = railway.distances[legs["goal"], places]
        sets_out = np.maximum(
            np.where(is_off, np.maximum(trains["departure"], tick) + 1, tick), trains["broken_until"] - 1
        )
        to_go = np.where(cells == UNREACHABLE, 0, cells) - trains["progress"] / trains["unit"]
        ticks = np.ceil(to_go * (trains["unit"] / trains["top_speed"]) - 1e-9)
    return np.where(is_done, trains["entered"], sets_out + ticks), legs["deadline"]


def delays(railway: Railway) -> list[int]:
    """By handle, how many ticks late each train will be at the least: at its target or, on lines, at its next stop."""
    arrival, due = _earliest_arrivals(railway)
    late: list[int] = np.clip(arrival - due, 0, NEVER // 2).astype(np.int64).tolist()
    return late


def shown_delays(railway: Railway) -> list[int]:
    """The `delays` as boards show them: in whole minutes with a clock, and otherwise in ticks."""
    seconds = railway.settings.tick_seconds
    return [late * seconds // MINUTE for late in delays(railway)] if seconds else delays(railway)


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
        rows.append(Row([_time(railway, train["departure"]), short_name(train), *journey, note], train.id, colour))
    return Board("Departures", ("Time" if railway.world.clock else "Tick", "Train", "From", "To", ""), rows)


def arrivals(railway: Railway, delays: list[int]) -> Board:
    """The trains on the line that will be the next to reach their targets, if nothing holds them."""
    running = np.flatnonzero(railway.are_on_map())
    due = railway.legs["deadline"][railway.columns["last_leg"]]
    if railway.is_described and (due[running] != NEVER).all():  # A delay at the next stop is carried on to the end.
        expected = due + np.array(delays) * MINUTE // railway.settings.tick_seconds
    else:
        expected = _earliest_arrivals(railway)[0]
    rows = []
    for handle in running[np.argsort(expected[running], kind="stable")[:ARRIVALS]].tolist():
        train, note = railway.fleet[handle], f"+{delays[handle]}" if delays[handle] else ""
        journey = railway.place_name(train["start"]), railway.leg_name(train["last_leg"])
        colour = RED if train["broken_until"] else AMBER if note else ""
        rows.append(Row([_time(railway, int(expected[handle])), short_name(train), *journey, note], train.id, colour))
    return Board("Arrivals", ("Expected", "Train", "From", "At", ""), rows)


def short_name(train: Train) -> str:
    return sentence(train.name.removeprefix("the ")) or train.title


def booked_and_actual(train: Train) -> Board:
    """A train's calls, with their booked and actual times."""
    rows = []
    for station, due, arrived, out, left in train.calls():
        pairs = (due, arrived), (out, left)
        late = max((actual - booked for booked, actual in pairs if NOWHERE not in (booked, actual)), default=0)
        times = (_time(train.railway, tick) for tick in (due, arrived, out, left))
        rows.append(
            Row([station, *times], colour=AMBER if late * train.railway.settings.tick_seconds >= MINUTE else "")
        )
    return Board("Timetable", ("Place", "Due", "Arrived", "Leaves", "Left"), rows)


def planned_times(train: Train, plan: Records) -> Board:
    """When a train is planned to come to each station or named cell on its route, and to its end."""
    railway, rows = train.railway, list[Row]()
    named = {*railway.stations, *(cell.index for cell in railway.cells_in_use() if cell.name or cell.label)}
    ahead = plan[int(train["place"] != NOWHERE) :]
    for index, (_, place, tick) in enumerate(ahead.tolist(), 1):
        is_listed = index == len(ahead) or (railway.network.cell_of(place) in named and len(rows) < PLANNED_ROWS)
        if is_listed and not (rows and rows[-1].cells[0] == railway.place_name(place)):
            rows.append(Row([railway.place_name(place), _time(railway, tick)]))
    return Board("Plan", ("Place", "Time" if railway.world.clock else "Tick"), rows)


def timetable(train: Train) -> Board:
    railway = train.railway
    if railway.world.clock:
        return booked_and_actual(train)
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
        rows.append(Row([railway.leg_name(leg), _time(railway, record["deadline"]), leaves, note]))
    return Board("Timetable", ("Place", "Due", "Leaves", ""), rows)

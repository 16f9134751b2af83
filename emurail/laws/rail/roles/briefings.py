"""What a driver or a dispatcher is told at the start, of the score and the track, and at the end."""

from collections.abc import Sequence

from emurail.laws.rail.display import text_map
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.laws.rail.model.parts import Station, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.text import counted, figure, listed, some
from emurail.world.actions import Screen

MOST_NAMED = 20  # Stations, and lines.
MAP_SCREEN = Screen(columns=100, rows=60)
LONGEST_MAP = 1500  # Characters.


def penalties(railway: Railway, trains: Sequence[Train]) -> str:
    """A sentence on how the rewards of some trains are made."""
    if railway.settings.is_routed:
        return "The score is minus the cost of the operations that start late."
    rules, world = railway.rules[0], railway.world
    tick = f"tick ({world.span(1)})" if world.clock else "tick"
    terms = [f"1 for each {tick} that a train is late at its target"]
    if any(train["first_leg"] < train["last_leg"] for train in trains):
        factors = {"stop_late": "for each tick late at a stop", "stop_missed": "for a stop that is missed"}
        factors |= {} if railway.is_described else {"stop_early": "for each tick by which it leaves a stop early"}
        terms += [f"{figure(rules[field])} {text}" for field, text in factors.items() if rules[field]]
    if rules["collision"]:
        terms.append("a penalty for being stopped by another train while moving")
    weights = {railway.legs["weight"].item(train["last_leg"]) for train in trains}
    notes = [" A trip's penalties are multiplied by its priority."] if weights != {1} else []
    if railway.passengers and railway.settings.passenger_delay:
        notes.append(" Passengers' delays cost too, as when they miss a connection.")
    unfinished = " A train that has not arrived at the end is charged as late or cancelled."
    return f"The best score is 0. You lose {listed(terms)}.{unfinished}{''.join(notes)}"


def track(railway: Railway) -> list[str]:
    """Lines on the stations and what joins them."""
    name = railway.world.parts.reference
    if isinstance(railway, LineRailway):
        stations = [
            f"{name(each)} ({each.title}, {counted(len(each.cells), 'platform')})" for each in railway.stations_by_index
        ]
        lines = [
            f"{name(line.ends[0])}-{name(line.ends[1])} ({line.length.text}, {counted(line.tracks, 'track')})"
            for line in railway.lines
        ]
        return [
            f"Stations: {some(stations, MOST_NAMED)}.",
            *([f"Lines: {some(lines, MOST_NAMED)}."] if lines else []),
            "Signals keep trains apart, and off a track on which another is coming. They do not prevent deadlocks.",
        ]
    if railway.is_described:
        return []
    zones = [railway.world.parts.zones[number] for number in railway.track.sizes]
    picture = [
        line for zone in zones[:MOST_NAMED] for line in text_map.draw(railway, zone, None, None, MAP_SCREEN) if line
    ]
    is_cut = any(
        rows > MAP_SCREEN.rows // 2 or columns > MAP_SCREEN.columns - 3
        for rows, columns in railway.track.sizes.values()
    )
    if is_cut or sum(map(len, picture)) > LONGEST_MAP:
        picture = ["Type map PLACE to see the track."]
    stations = [
        f"{name(each)} ({' '.join(map(railway.cell_reference, each.cells[:4]))})"
        for each in railway.world.parts.of_type(Station)
    ]
    example = railway.cell_reference(railway.fleet[0].cell_index)
    return [
        *picture,
        f"A cell is named by its row and column, from 0, as in {example}.",
        *([f"Stations and their platforms: {some(stations, MOST_NAMED)}."] if stations else []),
    ]

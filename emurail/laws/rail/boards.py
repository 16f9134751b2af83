"""Lists of trains: the whole fleet, and a station's board."""

from emurail.laws.prose import table
from emurail.laws.rail.cab import whereabouts
from emurail.laws.rail.kernel.records import NEVER
from emurail.laws.rail.parts import Station, Train
from emurail.laws.rail.railway import Railway

BOARD_LINES = 6


def _time(tick: int) -> str:
    return "" if tick == NEVER else str(tick)


def fleet_table(railway: Railway) -> list[str]:
    def line(train: Train) -> list[str]:
        driver = railway.driver(train) or railway.holder_of(train.desk)
        return [
            railway.world.parts.reference(train),
            railway.leg_name(train["last_leg"]),
            _time(railway.legs[train["last_leg"]]["deadline"]),
            driver.title if driver else train.control,
            whereabouts(train),
        ]

    if not railway.fleet:
        return ["There are no trains."]
    return table([["Train", "To", "By", "Driver", "Now"], *map(line, railway.fleet)])


def station_board(railway: Railway, station: Station) -> list[str]:
    """The next few trains that start, call or end their journey at a station."""
    notices: list[tuple[int, str]] = []
    for train in railway.fleet:
        if train.has_arrived:
            continue
        name, target = railway.world.parts.reference(train), railway.leg_name(train["last_leg"])
        if not train.is_on_map and train["start"] // 4 in station.platforms:
            notices.append((train["departure"], f"{name} leaves for {target}"))
        for leg in range(train["leg"], train["last_leg"] + 1):
            if any(place // 4 in station.platforms for place in railway.calls_in(leg)["place"].tolist()):
                origin = railway.cell_name(train["start"] // 4)
                what = f"arrives from {origin}" if leg == train["last_leg"] else f"calls, for {target}"
                notices.append((int(railway.legs[leg]["deadline"]), f"{name} {what}"))
    lines = [f"- {text}{f' ({tick})' if tick != NEVER else ''}" for tick, text in sorted(notices)[:BOARD_LINES]]
    return [f"The board, at tick {railway.world.tick}:", *lines] if lines else []

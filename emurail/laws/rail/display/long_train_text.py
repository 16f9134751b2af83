"""Long trains in prose: their length, and which part of one is in the way."""

from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.operations.long_trains import is_under_body, length_of
from emurail.laws.text import counted, sentence


def length_text(train: Train) -> str:
    """A train's length with its unit. It is empty for one that has been given none."""
    if length_of(train) <= 1:
        return ""
    return f"{length_of(train):,} m" if train.railway.is_described else counted(length_of(train), "cell")


def part_at(train: Train, place: int, name: str = "") -> str:
    """Name the part of a train that is on a place, as in "the tail of the freight". Its head goes by its name alone."""
    if not is_under_body(train, place):
        return name or train.title
    is_tail = train.railway.network.cell_of(place) == train.covered_cells[-1]
    return f"the {'tail' if is_tail else 'middle'} of {name or train.title}"


def _overhung_station(train: Train) -> str | None:
    """The name of the station at which a train stands, if its tail is beyond the platform."""
    railway = train.railway
    station = railway.station_at(train["place"]) if train.is_standing and train.body else None
    return station.title if station and railway.station_at(train.body[-1]) is not station else None


def obstruction(train: Train, place: int) -> str:
    """Sentences that say why a standing train's body is on a place, each after a space. They may be none."""
    railway, name = train.railway, sentence(train.title)
    if not (train.is_standing and is_under_body(train, place)):
        return ""
    facts = []
    if station := _overhung_station(train):
        facts.append(f"overhangs the platform at {station}")
    cell = railway.network.cell_of(place)
    if not railway.is_described and railway.network.places["switch"][railway.network.place_range(cell)].any():
        facts.append(f"fouls the switch at {railway.cell_name(cell)}")
    return f" {name} is {length_text(train)} long, and {' and '.join(facts)}." if facts else ""


def length_lines(train: Train) -> list[str]:
    """What `status` says of a train's length."""
    railway, length = train.railway, length_text(train)
    if not length:
        return []
    if not train.body:
        return [f"It is {length} long."]
    overhang = ", beyond the platform" if _overhung_station(train) else ""
    tail = train.body[-1]
    where = railway.where(tail)
    if railway.is_described and not railway.station_at(tail):
        where = f"in {railway.place_name(tail)}"
    return [f"It is {length} long, with its tail {where}{overhang}."]

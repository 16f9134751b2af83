"""The answers to the commands `trains`, `status`, `why`, `timetable`, `delays`, `alarm` and `map`."""

from dataclasses import replace

from emurail.laws.name_matching import Match, closeness, name_key, pick, referenced, split_words
from emurail.laws.rail.display import line_text, routed_text, status_text, text_map, train_tables
from emurail.laws.rail.model.line_railway import LineRailway, LineTrain
from emurail.laws.rail.model.parts import TrackLocus, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.routed_railway import RoutedRailway, RoutedTrain
from emurail.laws.rail.operations import punctuality
from emurail.laws.rail.operations.name_lookup import find_train, named_places
from emurail.laws.rail.operations.wait_graph import current_waits
from emurail.laws.text import sentence, some, table
from emurail.world.actions import Refusal, Screen
from emurail.world.parts import Element, Locus, Part

MOST_TRIPS, NEXT_TRIPS = 40, 10  # In a list of trips: in all, and of those that are still to come.
FAR = 100  # How many rooms to search for a station on which to centre a map.


def trains(railway: Railway, asker: Element, said: str, screen: Screen) -> str:
    def answer() -> str:
        rows = _some_trips(railway, said) if railway.is_described else train_tables.fleet_table(railway)
        return "\n".join([f"{sentence(railway.world.when())}.", *rows])

    return railway.world.recall(("trains", said), answer)


def _some_trips(railway: Railway, said: str) -> list[str]:
    """A table of the trips that are under way and the next few, or of those with a word in their label or ends."""
    running = sorted(railway.on_the_line(), key=lambda train: train["departure"])
    waiting = [train for handle in railway.due_out().tolist() if not (train := railway.fleet[handle]).is_on_map]
    if said:

        def matches(train: Train) -> bool:
            names = train.label, railway.place_name(train["start"]), railway.leg_name(train["last_leg"])
            return any(name_key(said) in name_key(name) for name in names)

        running, waiting = [*filter(matches, running)], [*filter(matches, waiting)]
    shown = [*running[: MOST_TRIPS - NEXT_TRIPS], *waiting[:NEXT_TRIPS]]
    if not shown:
        return [f"No trip {'like that ' if said else ''}is under way or still to come."]
    more = len(running) + len(waiting) - len(shown)
    hint = [f"And {more:,} more. To narrow the list, type trains and a service or a terminus."] if more else []
    return [*train_tables.fleet_table(railway, shown), *hint]


def timetable(railway: Railway, asker: Element, said: str, screen: Screen) -> str:
    train = find_train(railway, said) if said else railway.train_of(asker)
    if train is None:
        return "You are not driving. Type timetable TRAIN to see one's booked and actual times."
    board = train_tables.booked_and_actual(train)
    lines = table([board.headings, *(row.cells for row in board.rows)])
    has_lost_time = train.handle in railway.log.losses
    return "\n".join([*lines, f"{sentence(punctuality.causes_of(train))}."] if has_lost_time else lines)


def delays(railway: Railway, asker: Element, said: str, screen: Screen) -> str:
    return "\n".join(punctuality.worst_delays(railway, train_tables.delays(railway))) or "No train is late."


def status(railway: Railway, asker: Element, said: str, screen: Screen) -> str:
    if train := find_train(railway, said) if said else railway.train_of(asker):
        return "\n".join(status_text.status(train))
    on_line = sum(train.is_on_map for train in railway.fleet)
    broken = sum(bool(train["broken_until"]) for train in railway.fleet)
    return (
        f"{sentence(railway.world.when())}. Trains on the line: {on_line} of {len(railway.fleet)}. "
        f"Broken down: {broken}.\n"
        "You are not driving. Type status TRAIN to ask after one."
    )


def why(railway: Railway, asker: Element, said: str, screen: Screen) -> str:
    if train := find_train(railway, said) if said else railway.train_of(asker):
        return status_text.why(train)
    return "You are not driving. Type why TRAIN to learn what holds one."


def alarm(railway: Railway, asker: Element, said: str, screen: Screen) -> str:
    lines = []
    for deadlock in current_waits(railway).deadlocks:
        behind = f" Behind it: {some([train.title for train in deadlock.behind])}." if deadlock.behind else ""
        lines.append(status_text.alarm(deadlock) + behind)
    return "\n".join(lines) or "There is no deadlock."


def show_map(railway: Railway, asker: Element, said: str, screen: Screen) -> str:
    wanted, words = said, split_words(said)
    if "ascii" in map(str.casefold, words) and closeness(said, _mapped(railway)) is not Match.WHOLE:
        screen = replace(screen, ascii=True, colour=False)
        wanted = " ".join(word for word in words if word.casefold() != "ascii")
    parts, own = railway.world.parts, railway.train_of(asker)
    if isinstance(railway, LineRailway):
        return "\n".join(
            _strip_diagram(railway, _find_place(railway, wanted) if wanted else own or asker.held_by, own, screen)
        )
    if isinstance(railway, RoutedRailway):
        if not isinstance(shown := find_train(railway, wanted) if wanted else own, RoutedTrain):
            raise Refusal("Type map TRAIN to see the way ahead of one.")
        return "\n".join(routed_text.operations_ahead(shown, screen))
    if not railway.track.sizes:
        raise Refusal("This world has no track.")
    centre = own.cell_index if own else _nearest_platform(asker.held_by)
    if wanted:
        part = _find_place(railway, wanted)
        train = railway.train_of(part) if isinstance(part, Element) else None
        centre = train.cell_index if train else _nearest_platform(part if isinstance(part, Locus) else None)
        number = parts.zone(part).number
    else:
        number = parts.zone(asker.held_by or asker).number
    if centre is not None:
        number = railway.track.zone(centre)
    elif number not in railway.track.sizes:
        number = min(railway.track.sizes)
    view = parts.zones[number], centre, own, screen
    return railway.world.recall(("map", *view), lambda: "\n".join(text_map.draw(railway, *view)))


def _strip_diagram(railway: LineRailway, part: Part | None, own: Train | None, screen: Screen) -> list[str]:
    """The line ahead of a train, or else that through the station nearest to a part."""
    diagram = line_text.StripDiagram(railway, own, screen)
    if isinstance(part, Element) and isinstance(train := railway.train_of(part), LineTrain):
        return diagram.ahead_of(train)
    if not railway.stations:
        raise Refusal("This world has no track.")
    cell = _nearest_platform(part if isinstance(part, Locus) else None) or 0
    return diagram.around(int(railway.network.blocks["station"][2 * cell]))


def _mapped(railway: Railway) -> list[Part]:
    """All that has a name and lies on a map."""
    zones = [railway.world.parts.zones[number] for number in railway.layout.zones]
    return [*zones, *named_places(railway), *railway.fleet]


def _find_place(railway: Railway, said: str) -> Part:
    parts = railway.world.parts
    if part := referenced(parts, said) or pick(said, _mapped(railway)) or pick(said, parts.rooms()):
        return part
    labels = ", ".join(parts.zones[number].label for number in railway.layout.zones)
    raise Refusal(f"Name a train, a station or a zone: {labels}.")


def _nearest_platform(start: Locus | None) -> int | None:
    reached = [start] if start else []
    for locus in reached:
        if isinstance(locus, TrackLocus) and locus.cells:
            return locus.cells[0]
        if len(reached) < FAR:
            reached += [way.destination for way in locus.exits if way.destination not in reached]
    return None

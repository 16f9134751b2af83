"""The answers to the commands `trains`, `status`, `why`, `alarm` and `map`."""

from dataclasses import replace

from emurail.laws.name_matching import Match, closeness, pick, referenced, split_words
from emurail.laws.rail.display import status_text, text_map, train_tables
from emurail.laws.rail.model.railway import Cell, Railway, Station
from emurail.laws.rail.operations.deadlocks import current_waits
from emurail.laws.rail.operations.name_lookup import find_train, named_places
from emurail.laws.text import some
from emurail.world.actions import Refusal, Screen
from emurail.world.parts import Element, Locus, Part

FAR = 100  # How many rooms to search for a station on which to centre a map.


def trains(railway: Railway, asker: Element, said: str, screen: Screen) -> str:
    return railway.world.recall(
        "trains", lambda: "\n".join([f"Tick {railway.world.tick}.", *train_tables.fleet_table(railway)])
    )


def status(railway: Railway, asker: Element, said: str, screen: Screen) -> str:
    if train := find_train(railway, said) if said else railway.train_of(asker):
        return "\n".join(status_text.status(train))
    on_line = sum(train.is_on_map for train in railway.fleet)
    broken = sum(bool(train["broken_until"]) for train in railway.fleet)
    return (
        f"Tick {railway.world.tick}. Trains on the line: {on_line} of {len(railway.fleet)}. Broken down: {broken}.\n"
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


def _mapped(railway: Railway) -> list[Part]:
    """All that has a name and lies on a map."""
    zones = [railway.world.parts.zones[number] for number in railway.track.sizes]
    return [*zones, *named_places(railway), *railway.fleet]


def _find_place(railway: Railway, said: str) -> Part:
    parts = railway.world.parts
    if part := referenced(parts, said) or pick(said, _mapped(railway)) or pick(said, parts.rooms()):
        return part
    labels = ", ".join(parts.zones[number].label for number in railway.track.sizes)
    raise Refusal(f"Name a train, a station or a zone: {labels}.")


def _nearest_platform(start: Locus | None) -> int | None:
    reached = [start] if start else []
    for locus in reached:
        if isinstance(locus, Station | Cell) and locus.cells:
            return locus.cells[0]
        if len(reached) < FAR:
            reached += [way.destination for way in locus.exits if way.destination not in reached]
    return None

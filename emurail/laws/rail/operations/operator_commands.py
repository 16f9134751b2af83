"""The `break` and `repair` commands of a server's operator, and the cancelling of queued faults and repairs."""

import re
from functools import partial

from emurail.laws.name_matching import closeness, read_pair, referenced
from emurail.laws.rail.model.railway import Cell, Railway, Station, Train
from emurail.laws.rail.operations.name_lookup import find_place, find_train, named_places
from emurail.laws.text import listed, sentence
from emurail.world.actions import Action, Command, Phase, Refusal, Rule
from emurail.world.parts import Element, Part

USUAL_TICKS, LONGEST_BREAK = 30, 10**6
WITH_TICKS = re.compile(r"(?P<name>.*?[^, ])(?: for)? (?P<ticks>-?[0-9]{1,20})(?: ticks?)?", re.IGNORECASE)


def operator_commands(railway: Railway) -> list[Command]:
    breaking = f"Break a train or a cell of track, for {USUAL_TICKS} ticks or as many as given."
    return [
        Command("break", "break TRAIN|CELL [TICKS]", breaking, partial(_read_break, railway)),
        Command("repair", "repair TRAIN|CELL", "Repair it now.", partial(_read_repair, railway)),
    ]


def postponed_repair_notice(subject: Train | Cell) -> str:
    """The message for a cancelled repair. Anything broken must have a repair queued, so it is only postponed."""
    return sentence(f"{subject.title} stays broken for {LONGEST_BREAK:,} ticks, or until you repair it.")


def cancel_random_fault(railway: Railway, drawn: Action, due: int) -> str:
    """Queue a `spare` action that cancels a random fault when it is due.

    Removing the fault from the queue is not enough, because loading a save draws it again.
    """
    railway.world.schedule(Action("spare", on=drawn.on), due - railway.world.tick)
    return ""


def cancellation_rule(railway: Railway) -> Rule:
    """The rule for `spare`, which cancels a part's random faults in the current tick."""
    world = railway.world

    def apply(action: Action) -> None:
        world.scheduler.cancel(lambda other: other.on == action.on and world.rules[other.verb].derived, world.tick)

    return Rule("spare", apply, Phase.BEFALL, {"on": Part})


def _subject(railway: Railway, said: str) -> Train | Cell:
    if not said:
        raise Refusal("Name a train, or a cell as row,column.")
    part = referenced(railway.world.parts, said)
    if isinstance(part, Train):
        return part
    as_train, as_place = closeness(said, railway.fleet), closeness(said, named_places(railway))
    if not (isinstance(part, Cell | Station) or as_place > as_train or ("," in said and not as_train)):
        return find_train(railway, said)
    place = find_place(railway, said)
    if isinstance(place, Cell):
        return place
    if len(place.cells) > 1:
        cells = listed(map(railway.cell_reference, place.cells), "or")
        raise Refusal(sentence(f"{place.title} has several platforms. Name one: {cells}."))
    return railway.cell(place.cells[0])


def _repair_due(railway: Railway, subject: Train | Cell) -> int:
    return subject["broken_until"] if isinstance(subject, Train) else railway.failures.get(subject.index, 0)


def _read_break(railway: Railway, operator: Element, said: str) -> Action:
    found = WITH_TICKS.fullmatch(said)
    divided = [(found["name"], found["ticks"])] if found else []
    # The number may be the end of a name, as in "Express 2".
    subject, ticks = read_pair([*divided, (said, str(USUAL_TICKS))], partial(_subject, railway), int)
    if not 1 <= ticks <= LONGEST_BREAK:
        raise Refusal(f"A breakdown lasts from 1 to {LONGEST_BREAK:,} ticks.")
    if due := _repair_due(railway, subject):
        raise Refusal(sentence(f"{subject.title} is broken already, until tick {due}."))
    return Action("breakdown" if isinstance(subject, Train) else "failure", on=subject.id, duration=ticks)


def _read_repair(railway: Railway, operator: Element, said: str) -> Action:
    subject = _subject(railway, said)
    if not _repair_due(railway, subject):
        raise Refusal(sentence(f"{subject.title} is not broken."))
    return Action("repair" if isinstance(subject, Train) else "repair-track", on=subject.id)

"""The `break` and `repair` commands of a server's operator, and the cancelling of queued faults and repairs."""

import re
from collections.abc import Callable
from functools import partial

from emurail.laws.name_matching import closeness, read_pair, referenced
from emurail.laws.rail.model.parts import Cell, Station, TrackLocus, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.name_lookup import cell_spelling, find_place, find_train, named_places
from emurail.laws.text import listed, sentence
from emurail.world.actions import Action, Command, Phase, Refusal, Rule
from emurail.world.clock import typed_ticks
from emurail.world.parts import Element, Part

USUAL_TICKS, LONGEST_BREAK = 30, 10**6
WITH_TICKS = re.compile(
    r"(?P<name>.*?[^, ])(?: for)? "
    r"(?P<ticks>-?[0-9]{1,20}|(?:[0-9.]{1,9} ?(?:s|m|min|h|[a-z]*(?:sec|minute|hour)[a-z]*) ?){1,3})(?: ticks?)?",
    re.IGNORECASE,
)


def operator_commands(railway: Railway) -> list[Command]:
    breaking = f"Break a train or a cell of track, for {railway.world.span(USUAL_TICKS)} or as long as given."
    return [
        Command("break", "break TRAIN|CELL [TICKS]", breaking, partial(_read_break, railway)),
        Command("repair", "repair TRAIN|CELL", "Repair it now.", partial(_read_repair, railway)),
    ]


def postponed_repair_notice(subject: Train | Cell) -> str:
    """The message for a cancelled repair. Anything broken must have a repair queued, so it is only postponed."""
    return sentence(f"{subject.title} stays broken for {LONGEST_BREAK:,} ticks, or until you repair it.")


def random_fault_rule(railway: Railway, verb: str, apply: Callable[[Action], None]) -> Rule:
    """The rule for a kind of fault that is drawn at random, and that an operator can cancel."""
    return Rule(verb, apply, Phase.CHANCE, derived=True, on_cancel=partial(_cancel_random_fault, railway))


def _cancel_random_fault(railway: Railway, drawn: Action, due: int) -> str:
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


def _subject(railway: Railway, said: str) -> Train | TrackLocus:
    if not said:
        raise Refusal(f"Name a train, or a cell as {cell_spelling(railway)}.")
    part = referenced(railway.world.parts, said)
    if isinstance(part, Train):
        return part
    as_train, as_place = closeness(said, railway.fleet), closeness(said, named_places(railway))
    if not (isinstance(part, TrackLocus) or as_place > as_train or (re.search("[,/]", said) and not as_train)):
        return find_train(railway, said)
    place = find_place(railway, said)
    if not isinstance(place, Station):
        return place
    if len(place.cells) > 1:
        cells = listed(map(railway.cell_reference, place.cells), "or")
        raise Refusal(sentence(f"{place.title} has several platforms. Name one: {cells}."))
    return railway.cell(place.cells[0])


def _repair_due(railway: Railway, subject: Train | TrackLocus) -> int:
    if isinstance(subject, Train):
        return subject["broken_until"]
    return max(railway.failures.get(cell, 0) for cell in subject.cells)


def _read_break(railway: Railway, operator: Element, said: str) -> Action:
    world, found = railway.world, WITH_TICKS.fullmatch(said)
    divided = [(found["name"], found["ticks"])] if found else []

    def ticks_of(text: str) -> int:
        return typed_ticks(text, world.clock) or 0

    # The number may be the end of a name, as in "Express 2".
    subject, ticks = read_pair([*divided, (said, str(USUAL_TICKS))], partial(_subject, railway), ticks_of)
    if not 1 <= ticks <= LONGEST_BREAK:
        hint = " Give a number of them, or a duration such as 20min." if world.clock else ""
        raise Refusal(f"A breakdown lasts from 1 to {LONGEST_BREAK:,} ticks.{hint}")
    if due := _repair_due(railway, subject):
        raise Refusal(sentence(f"{subject.title} is broken already, until {world.when(due)}."))
    return Action("breakdown" if isinstance(subject, Train) else "failure", on=subject.id, duration=ticks)


def _read_repair(railway: Railway, operator: Element, said: str) -> Action:
    subject = _subject(railway, said)
    if not _repair_due(railway, subject):
        raise Refusal(sentence(f"{subject.title} is not broken."))
    return Action("repair" if isinstance(subject, Train) else "repair-track", on=subject.id)

"""`RoomLaws`, which gathers the commands of rooms, and itself implements speaking and waiting."""

from functools import partial

from emurail.laws.name_matching import unquoted
from emurail.laws.rooms import doors
from emurail.laws.rooms.descriptions import inventory, look, names, neighbours, report, ways_around
from emurail.laws.rooms.inventory import InventoryCommands, has_hands
from emurail.laws.rooms.movement import MovementCommands, all_exit_names, all_positions, exit_names
from emurail.laws.rooms.view import RoomsView
from emurail.laws.text import counted, in_words, listed, sentence, spelt_out
from emurail.world.actions import Action, Command, Question, Refusal, Rule, Screen, unlisted
from emurail.world.clock import typed_ticks
from emurail.world.laws import Form, Laws, Topic
from emurail.world.parts import CLOSED, Element, Locus
from emurail.world.perception import SIGHT, SOUND, printable
from emurail.world.view import View
from emurail.world.world import World

HAPPENINGS = {
    "entering": ["origin"],
    "put": ["thing", "box"],
    "give": ["thing", "receiver"],
    "say": ["text"],
    **{verb: ["thing"] for verb in ("take", "drop", *doors.VERBS)},
}
LONGEST_WAIT = 100  # Ticks. Nothing cuts a wait short, so a typo must not cost much time.
UNHEARD = "Nobody is here to hear you. Type who to see who is about, and tell NAME WORDS to reach one of them."


class RoomLaws(Laws):
    """The commands, questions and senses of a text adventure, which every world has."""

    channels = (SIGHT, SOUND)
    happenings = HAPPENINGS
    sensed = ("carrying", "location", "position", "exits", "things")
    watched_attributes = (CLOSED, doors.OPENABLE, doors.LOCKED, doors.OPENS_WITH)
    rewinds = True
    topics = (
        Topic("looking", "Looking takes no time.", ("look", "inventory", "status", "why", "map")),
        Topic(
            "moving", "Each of these takes a tick. Those typed ahead wait their turn.", ("go", "enter", "exit", "wait")
        ),
        Topic(
            "things",
            "Any words of a name will do. To choose among several: take second ticket.",
            ("take", "drop", "put", "give", *doors.VERBS),
        ),
        Topic("talking", "Only say takes a tick.", ("say",)),
    )

    def __init__(self, world: World) -> None:
        self.world = world
        walking, carrying, opening = MovementCommands(world), InventoryCommands(world), doors.DoorCommands(world)
        self.rules = [
            *walking.rules,
            *carrying.rules,
            *opening.rules,
            Rule("say", self._say, needs={"by": Element, "text": str}),
            Rule("wait", self._wait, needs={"by": Element, "duration": int}, optional=["duration"]),
            Rule("waited", self._waited, needs={"by": Element}),
        ]
        self.commands = [
            *walking.commands,
            *carrying.commands,
            *opening.commands,
            Command("say", "say WORDS", "Speak to those in the same place.", _read_say, options=unlisted),
            Command(
                "wait",
                "wait [TICKS]",
                "Let time go by.",
                partial(_read_wait, world),
                options=unlisted,
                innate=True,
                steady=True,
            ),
        ]
        self.questions = [
            Question("look", "look [THING]", "Look around, or at something.", self._look, ("l", "examine", "read")),
            Question("inventory", "inventory", "List what you carry.", lambda asker, *_: inventory(asker), ("i",)),
            Question("status", "status", "The tick, and where you are.", self._status),
            Question("why", "why", "What holds you.", self._why),
            Question("map", "map", "Show the ways from here.", lambda asker, *_: ways_around(asker), ("m",), True),
        ]

    def interpret(self, element: Element, answer: object) -> Action | None:
        if not (isinstance(answer, str) and self.world.can(element, "go")):
            return None
        way = spelt_out(unquoted(answer), exit_names(element))
        return self.world.commands["go"].read(element, way) if way else None

    def senses(self, element: Element) -> dict[str, object]:
        if not has_hands(element):
            return {}
        senses: dict[str, object] = {"carrying": tuple(names(element.contents))} if element.inside else {}
        if SIGHT in element.channels:
            senses["location"] = self.world.parts.reference(element.held_by) if element.held_by else None
            senses["position"] = element.position
            senses["exits"] = tuple(exit_names(element))
            senses["things"] = tuple(names(neighbours(element)))
        return senses

    def forms(self) -> dict[str, Form]:
        parts = self.world.parts
        things = Form(names(parts.of_type(Element)))
        return {
            "carrying": things,
            "things": things,
            "location": Form([parts.reference(locus) for locus in parts.of_type(Locus)]),
            "position": Form(all_positions(self.world)),
            "exits": Form(all_exit_names(self.world)),
        }

    def summary(self) -> list[str]:
        kinds = [type(part) for part in self.world.parts]
        return [counted(kinds.count(kind), kind.noun) for kind in (Locus, Element) if kind in kinds]

    def _places(self) -> list[Locus]:
        loci = self.world.parts.of_type(Locus)
        return [
            locus for locus in loci if type(locus) is Locus or (locus.is_landmark and (locus.exits or locus.elements))
        ]

    def views(self) -> list[View]:
        return [RoomsView(self.world, self._places())]

    def picture(self, screen: Screen) -> list[str]:
        def holdings(locus: Locus) -> str:
            things = [thing.title for thing in locus.elements if screen.shows_hidden or not thing.hidden]
            return f"\n    holds {listed(things)}" if things else ""

        parts = self.world.parts
        lines = [
            f"  {locus.title} ({parts.reference(locus)})"
            + "".join(f"\n    {way.name} -> {way.destination.title}" for way in locus.exits)
            + holdings(locus)
            for locus in self._places()
        ]
        return ["Places", *lines] if lines else []

    def _look(self, asker: Element, said: str, screen: Screen) -> str:
        return look(self.world, asker, said)

    def _status(self, asker: Element, said: str, screen: Screen) -> str:
        facts = [f"score {in_words(asker.score)}"] if asker.score else []
        facts += [f"{name} {in_words(now)}" for name, now in self.world.senses(asker).items() if name in asker.channels]
        where = f"{sentence(self.world.when())}. You are in {asker.held_by.title if asker.held_by else 'the void'}."
        return f"{where}\n{sentence(', '.join(facts))}." if facts else where

    def _why(self, asker: Element, said: str, screen: Screen) -> str:
        return (
            f"You are busy until {self.world.when(asker.busy_until)}."
            if self.world.is_busy(asker)
            else "Nothing holds you."
        )

    def _wait(self, action: Action) -> None:
        world, waiter, ticks = self.world, self.world.part(action.by, Element), action.duration or 1
        world.perceptions.tell(waiter, "You wait.")
        if ticks > 1:
            world.occupy(waiter, Action("waited", by=waiter.id), ticks - 1)

    def _waited(self, action: Action) -> None:
        self.world.perceptions.tell(self.world.part(action.by, Element), f"It is now {self.world.when()}.")

    def _say(self, action: Action) -> None:
        speaker = self.world.part(action.by, Element)
        if self.world.on_speech:
            self.world.on_speech(action.text or "")
        report(self.world, speaker, f'say, "{action.text}"', f'says, "{action.text}"', SOUND)
        if speaker.visitor and not _has_listeners(speaker):
            self.world.perceptions.tell(speaker, UNHEARD)
        self.world.happen("say", speaker, text=action.text)


def _has_listeners(speaker: Element) -> bool:
    """Whether anything that a speaker can see beside them, or carries, perceives sound."""
    return any(SOUND in each.channels for each in (*neighbours(speaker), *speaker.contents))


def _read_wait(world: World, element: Element, said: str) -> Action:
    ticks = typed_ticks(said, world.clock)
    if said and not (ticks and ticks <= LONGEST_WAIT):
        wanted = (
            f"a time up to {world.span(LONGEST_WAIT)}" if world.clock else f"a number of ticks from 1 to {LONGEST_WAIT}"
        )
        raise Refusal(f"Type wait alone, or with {wanted}.")
    return Action("wait", by=element.id, duration=ticks)


def _read_say(speaker: Element, said: str) -> Action:
    if text := printable(said):
        return Action("say", by=speaker.id, text=text)
    raise Refusal("Say what?")

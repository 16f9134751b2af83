"""What a set of laws gives a world."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from emurail.world.actions import Action, Command, Question, Rule, Screen
from emurail.world.parts import Element, Locus, Part, State
from emurail.world.view import View


class Team(Protocol):
    """Elements that one controller drives through arrays."""

    def percept(self) -> object: ...

    def read(self, answer: object) -> object:
        """Check a controller's answer and return it as `obey` takes it. Raises `UnknownCommand`."""

    def obey(self, orders: object) -> None: ...

    def hold(self) -> None:
        """Keep the members safe for a tick in which their controller gave no answer."""


@runtime_checkable
class TeamWithWaits(Protocol):
    """A team whose controller can say which element waits for which. The laws heed that, so recordings keep it."""

    def waits(self) -> list[list[int]]:
        """Pairs of a member and the element that it waits for, by the laws' own numbers."""

    def set_waits(self, waits: Sequence[Sequence[int]]) -> None: ...


class Property(NamedTuple):
    """What an expression can ask of a kind of part, as if it were an attribute. `set` may raise `ValueError`."""

    name: str
    of: type[Part]
    get: Callable[[Any], object]
    set: Callable[[Any, object], None] | None = None


class Form(NamedTuple):
    """What is known beforehand of the values that a sense can have."""

    words: Sequence[object] | None = None  # It is one of these, or a list of some.
    length: int | None = None  # It is at most so many numbers.


class Topic(NamedTuple):
    """Some commands and questions that belong together, for help."""

    name: str
    text: str
    verbs: Sequence[str]


class Laws:
    """The laws of one world. Each method has a default that adds nothing."""

    rules: Sequence[Rule] = ()
    commands: Sequence[Command] = ()
    questions: Sequence[Question] = ()
    powers: Sequence[Command] = ()  # The commands of a server's operators.
    topics: Sequence[Topic] = ()
    channels: Sequence[str] = ()
    happenings: Mapping[str, Sequence[str]] = {}  # What they tell `World.happen` of, with the values besides the actor.
    properties: Sequence[Property] = ()
    directions: Collection[str] = ()  # The names of the exits that they make on demand.
    heeds: Collection[str] = ()  # The attributes that they are to `notice`.
    sensed: Collection[str] = ()  # The names that `senses` may give.
    unsteady: Collection[str] = ()  # The senses that are no part of a discrete observation.
    endless = False  # Whether the world's limit is set aside.
    episodic = False  # Whether a served world is to start a new trial when one ends.
    rewinds = False  # Whether all that they change is in the world's parts and queue, which a checkpoint restores.

    def set_up(self) -> None:
        """Arrange the start of a trial. Not called for a world that comes from a save."""

    def notice(self, part: Part, attribute: str) -> None:
        """An attribute of a part has changed. Raises `ValueError` for a value that will not do."""

    def begin(self) -> None:
        """Queue the derived actions. Called once before the world first runs, also when it comes from a save."""

    def ending(self) -> str | None:
        """Why the run is over, if it is."""
        return None

    def metrics(self) -> dict[str, float]:
        return {}

    def alarms(self) -> list[dict[str, Any]]:
        """What has gone wrong for good, as plain data. Each has a `text`."""
        return []

    def closing_scores(self) -> Mapping[Element, float]:
        """What is added to elements' scores if the trial ends now."""
        return {}

    def senses(self, element: Element) -> dict[str, object]:
        """What an element can tell of itself and its surroundings, as plain values."""
        return {}

    def forms(self) -> Mapping[str, Form]:
        """By sense, for those who need senses as numbers."""
        return {}

    def axes(self, element: Element) -> tuple[str, ...]:
        """If an element can answer with numbers from -1 to 1, what each is."""
        return ()

    def describe(self, locus: Locus) -> list[str]:
        """Lines to add when someone looks around a locus."""
        return []

    def feelings(self, element: Element) -> list[str]:
        """What the senses that an element perceives tell it, in words. They must be among `sensed`."""
        return []

    def picture(self, screen: Screen) -> list[str]:
        """Lines that show the whole world."""
        return []

    def views(self) -> list[View]:
        """Maps for the page and for pictures."""
        return []

    def summary(self) -> list[str]:
        """How many of what the world has, such as `2 trains`."""
        return []

    def interpret(self, element: Element, answer: object) -> Action | None:
        """The action meant by an answer that is no command, such as a code or the bare name of an exit."""
        return None

    def is_turning_round(self, element: Element) -> bool:
        """Whether an element has just finished one trial of its own, in a world that goes on to give it another."""
        return False

    @property
    def has_teams(self) -> bool:
        return type(self).can_team is not Laws.can_team

    def can_team(self, element: Element) -> bool:
        return False

    def team(self, members: Sequence[Element]) -> Team:
        """A team of elements for which `can_team` holds."""
        raise NotImplementedError

    def hold(self, element: Element) -> None:
        """Keep an element safe whose controller has failed."""

    def release(self, operator: Element) -> None:
        """Hand back whatever an element operates."""

    def command_to_take(self, element: Element) -> str | None:
        """What a person would type to operate an element."""
        return None

    def state(self) -> State:
        """Touch the parts that changed unseen, and give what else the digest covers, without defaults."""
        return {}

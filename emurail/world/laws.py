"""The interface between a world and a set of laws, the plug-in that gives it rules, commands and senses."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from emurail.world.actions import Action, Command, Question, Rule, Screen
from emurail.world.diagram import Traffic
from emurail.world.parts import Element, Locus, Part, State
from emurail.world.roles import Role
from emurail.world.view import View


class Team(Protocol):
    """A group of elements that one controller drives together, through arrays."""

    def percept(self) -> object:
        """What the controller observes of all the members."""

    def read(self, answer: object) -> object:
        """Check a controller's answer and return it as `obey` takes it. Raises `UnknownCommand`."""

    def obey(self, orders: object) -> None:
        """Give each member its action. `orders` is what `read` returned for the controller's answer."""

    def hold(self) -> None:
        """Keep the members safe for a tick in which their controller gave no answer."""


@runtime_checkable
class TeamWithPlans(Protocol):
    """A team whose controller can say what it plans, and which element waits for which. Recordings keep both."""

    def waits(self) -> list[list[int]]:
        """Pairs of a member and the element that it waits for, by the laws' own numbers."""

    def set_waits(self, waits: Sequence[Sequence[int]]) -> None: ...

    def new_plans(self) -> list[list[Any]]:
        """The plans of the members that have set out since the last call, as plain data."""

    def set_plans(self, plans: Sequence[Sequence[Any]]) -> None: ...


class Property(NamedTuple):
    """A computed value that expressions can read from a part as if it were an attribute.

    Attributes:
        name: Its name in expressions. No part of that class may have an attribute of the same name.
        of: The class of the parts that have it.
        get: Takes the part and returns the value.
        set: Takes the part and a new value, and may raise `ValueError`. None makes the property read-only.
    """

    name: str
    of: type[Part]
    get: Callable[[Any], object]
    set: Callable[[Any, object], None] | None = None


class Form(NamedTuple):
    """The range of values that a sense can have, from which an environment makes its observation space.

    Attributes:
        words: The value is one of these, or a list of some of them.
        length: The value is at most so many numbers.
    """

    words: Sequence[object] | None = None
    length: int | None = None


class Topic(NamedTuple):
    """Some commands and questions that belong together, for help."""

    name: str
    text: str
    verbs: Sequence[str]


class Laws:
    """The base class of a set of laws: the rules, commands and senses that a package adds to one world.

    `Dialect.connect` makes an instance for each world. Override only what you need, as every default adds nothing.

    Attributes:
        rules: How each kind of action changes the world.
        commands: What elements can be told to do.
        questions: What visitors can ask without spending a tick.
        powers: The commands that only a server's operators may give.
        topics: Groups of commands and questions, for help.
        channels: The words that PERCEIVES may list under these laws.
        happenings: The names that they pass to `World.happen`, each with the names of its values besides the actor.
        properties: Computed values that expressions can read from parts.
        directions: The names of the exits that they make on demand.
        watched_attributes: The attributes for which `notice` is called.
        sensed: The names that `senses` may give.
        unsteady: The senses that are left out of a discrete observation.
        endless: Whether the world's limit is ignored.
        episodic: Whether a served world starts a new trial when one ends.
        rewinds: Whether all their state is in the world's parts and queue. If so, a new trial can restore a checkpoint
            instead of building the world again, and the world can be searched.
    """

    rules: Sequence[Rule] = ()
    commands: Sequence[Command] = ()
    questions: Sequence[Question] = ()
    powers: Sequence[Command] = ()
    topics: Sequence[Topic] = ()
    channels: Sequence[str] = ()
    happenings: Mapping[str, Sequence[str]] = {}
    properties: Sequence[Property] = ()
    directions: Collection[str] = ()
    watched_attributes: Collection[str] = ()
    sensed: Collection[str] = ()
    unsteady: Collection[str] = ()
    endless = False
    episodic = False
    rewinds = False

    def set_up(self) -> None:
        """Arrange the start of a trial. Not called for a world that comes from a save."""

    def notice(self, part: Part, attribute: str) -> None:
        """Called when one of the `watched_attributes` is loaded or changed. Raise `ValueError` to refuse it."""

    def begin(self) -> None:
        """Queue the actions of `derived` rules. Called once before the world first runs, even from a save."""

    def after_rewind(self) -> None:
        """Drop whatever they have cached, as the world is back in an earlier state. Only if `rewinds` is set."""

    def ending(self) -> str | None:
        """Why these laws end the trial now, or None if they do not."""
        return None

    def metrics(self) -> dict[str, float]:
        """Figures that describe the trial so far, by name."""
        return {}

    def alarms(self) -> list[dict[str, Any]]:
        """Problems that will not clear by themselves, such as deadlocks. Each is plain data with a `text`."""
        return []

    def findings(self) -> list[str]:
        """Lines for the report of a trial that explain its metrics, such as the worst delays."""
        return []

    def closing_scores(self) -> Mapping[Element, float]:
        """What is added to elements' scores if the trial ends now."""
        return {}

    def senses(self, element: Element) -> dict[str, object]:
        """What an element can sense of itself and its surroundings, as plain values by name."""
        return {}

    def forms(self) -> Mapping[str, Form]:
        """The range of each sense's values, by its name, so that environments can encode it as numbers."""
        return {}

    def axes(self, element: Element) -> tuple[str, ...]:
        """The names of an element's continuous controls, each from -1 to 1. Empty if it has none."""
        return ()

    def describe(self, locus: Locus) -> list[str]:
        """Lines to add when someone looks around a locus."""
        return []

    def feelings(self, element: Element) -> list[str]:
        """Sentences that tell a person what their element senses. Those senses must be among `sensed`."""
        return []

    def picture(self, screen: Screen) -> list[str]:
        """Lines of text that show the whole world and fit the screen."""
        return []

    def views(self) -> list[View]:
        """The maps that the web page and saved pictures draw."""
        return []

    def traffic(self) -> Traffic | None:
        """The source of the world's time-distance diagrams, which is the same at every call. None if it has none."""
        return None

    def summary(self) -> list[str]:
        """Phrases that count what the world holds, such as `2 trains`."""
        return []

    def interpret(self, element: Element, answer: object) -> Action | None:
        """The action for an answer that is no command, such as a code or an exit's bare name. None if unknown."""
        return None

    def is_turning_round(self, element: Element) -> bool:
        """Whether an element has just finished an episode of its own, in a world that will give it another."""
        return False

    @property
    def has_teams(self) -> bool:
        """Whether these laws override `can_team`."""
        return type(self).can_team is not Laws.can_team

    def can_team(self, element: Element) -> bool:
        """Whether an element can be driven as a member of a `team`."""
        return False

    def team(self, members: Sequence[Element]) -> Team:
        """Make a team, which one controller drives through arrays, of elements for which `can_team` holds."""
        raise NotImplementedError

    def hold(self, element: Element) -> None:
        """Put an element into a safe state because its controller has failed."""

    def release(self, operator: Element) -> None:
        """Return whatever a person operates to its controller."""

    def command_to_take(self, element: Element) -> str | None:
        """The command that a person would type to operate an element, or None if there is none."""
        return None

    def can_wait_for_operator(self, element: Element) -> bool:
        """Whether an element can stay with a person who has lost the connection. If not, it is released at once."""
        return False

    def actions_to_halt(self, element: Element) -> Sequence[Action]:
        """What is done for the absent operator of an element, to make it stand. Asked before each tick."""
        return ()

    def suggested_commands(self, person: Element) -> Sequence[str]:
        """Whole commands and questions that a person may want now. Their buttons go before those of open commands."""
        return ()

    def role(self, element: Element, actor: Element) -> Role | None:
        """How an element is played in text, if these laws have a say. `actor` is as in `Role`.

        It may be asked of a world that has not begun, with the element as its own actor.
        """
        return None

    def default_player(self) -> str | None:
        """What is played in text if the user names nothing: a label, or a name that `add_player` knows."""
        return None

    def add_player(self, name: str) -> Element | None:
        """Find or make the element for a player whom the files do not name, or return None if the name is unknown.

        The world has not begun. It is then written out and built again, so the element must be one that saves keep.
        """
        return None

    def state(self) -> State:
        """The laws' own state as plain data, for the world's digest. Leave out values that are at their defaults.

        First call `world.parts.touch` for each part that has changed without it.
        """
        return {}

"""Actions, the rules that carry them out, and the commands that ask for them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from emurail.errors import EmurailError
from emurail.world.parts import Element, Stored


class Refusal(EmurailError):
    """Raised when an element cannot do what it tried. The message is a sentence that is told to the element."""


class UnknownCommand(Refusal):
    """Raised for an answer that is no command, or a command for which the element lacks the skill."""


class RuleError(EmurailError):
    """Raised when a rule from a world's files or from another package fails. `rule` names it."""

    def __init__(self, rule: str, message: str) -> None:
        super().__init__(message)
        self.rule = rule


class Action(NamedTuple):
    """A change to the world that waits in the scheduler. It is plain data, so that it can be saved.

    Parts are given by identifier, and `World.part` looks them up. The rule decides what each field means.

    Attributes:
        verb: Selects the `Rule` that carries it out.
        by: The element that acts.
        on: The part that is acted on.
        to: A second part, such as a destination.
        duration: A number of ticks.
        text: Any text, such as what is said.
        values: Named values, for actions that a world's files define.
    """

    verb: str
    by: int | None = None
    on: int | None = None
    to: int | None = None
    duration: int | None = None
    text: str | None = None
    values: Mapping[str, Stored] | None = None


def filled_fields(action: Action) -> dict[str, Any]:
    """The fields of an action that are not None, by name."""
    return {name: value for name, value in action._asdict().items() if value is not None}


class Phase(IntEnum):
    """The order of actions within one tick. Within a phase, they run in the order in which they were scheduled.

    Attributes:
        RESTORE: Temporary conditions end, as when a breakdown is repaired.
        BEFALL: Scheduled events happen to elements, such as a breakdown.
        CHANCE: Random events happen to elements.
        ROUTINE: What the laws do every so many ticks.
        ACT: What elements do. This is the default.
        MOVE: Motion that the laws work out, such as that of trains.
        REVIEW: What follows from the tick as a whole.
    """

    RESTORE = 0
    BEFALL = 1
    CHANCE = 2
    ROUTINE = 3
    ACT = 4
    MOVE = 5
    REVIEW = 6


@dataclass(frozen=True)
class Rule:
    """How one kind of action changes the world.

    Attributes:
        verb: The verb of the actions that it carries out.
        apply: Carries out an action. It may raise `Refusal`.
        phase: When in a tick its actions run.
        needs: The fields of `Action` that it uses, with the type of each, such as `{"by": Element}`. A SCHEDULE block
            in a file is checked against this.
        optional: The fields among `needs` that may be left out.
        derived: Whether the laws queue the action afresh at every load. If so, saves and digests leave it out.
        on_cancel: Called with the action and its tick when it is cancelled. It keeps the next load from queueing the
            action again, and returns a sentence on what it has done.
    """

    verb: str
    apply: Callable[[Action], None]
    phase: Phase = Phase.ACT
    needs: Mapping[str, type] = field(default_factory=dict)
    optional: Collection[str] = ()
    derived: bool = False
    on_cancel: Callable[[Action, int], str] | None = None


def anyone(element: Element) -> bool:
    """The default for `Command.skilled`, which excludes nobody."""
    return True


def unlisted(element: Element) -> Sequence[str]:
    """Use as `Command.options` for a command that can be given but is not offered in percepts."""
    return ()


@dataclass(frozen=True)
class Command:
    """Something that a controller or a visitor can tell an element to do, such as `take lamp`.

    Attributes:
        verb: Its first word, which is also the name of the skill that it needs.
        usage: Its form, as help shows it.
        help: A sentence on what it does.
        read: Takes the element and the words after the verb, and returns the action. It may raise `Refusal`, and must
            change nothing.
        skilled: A further test of whether an element can give it, besides having the skill.
        options: Lists what may follow the verb for an element now. Without it, percepts offer the bare verb.
        aliases: Other words for the verb.
        special: Whether the skill `common` leaves it out, so that an element has to have it by name.
        innate: Whether it needs no skill.
        steady: Whether `skilled` and `options` depend only on an element's class and skills, and so can be cached.
        every_option: Lists all that could ever follow the verb, for a fixed action space.
        secondary: Whether it stays out of a world's way: an exit or a bare argument of the same name comes first, and
            percepts and action spaces have it only for an element that names it among its skills.
        search_options: Lists the options for a search, if `options` is `unlisted`.
        is_read_alike: Whether `read` always gives one element the same action for the same words, if it gives any.
        option_actions: Lists the action of each of `options`, so that an environment need not read it from its words.
        overrides: The verbs of the commands that would undo it. If there are any, it is urgent: from a visitor who
            operates something, it runs in the next tick, and their waiting commands with these verbs are dropped.
    """

    verb: str
    usage: str
    help: str
    read: Callable[[Element, str], Action]
    skilled: Callable[[Element], bool] = anyone
    options: Callable[[Element], Sequence[str]] | None = None
    aliases: tuple[str, ...] = ()
    special: bool = False
    innate: bool = False
    steady: bool = False
    every_option: Callable[[], Sequence[str]] | None = None
    secondary: bool = False
    search_options: Callable[[Element], Sequence[str]] | None = None
    is_read_alike: bool = False
    option_actions: Callable[[Element], Sequence[Action]] | None = None
    overrides: Collection[str] = ()

    def lines(self, element: Element, for_search: bool = False) -> list[str]:
        """The whole commands with this verb that are offered to an element now, or to a search that moves it."""
        if self.secondary and not for_search and self.verb not in element.skills:
            return []
        options = (for_search and self.search_options) or self.options
        return [f"{self.verb} {option}" if option else self.verb for option in (options(element) if options else [""])]


@dataclass(frozen=True)
class Screen:
    """The display that the answer to a `Question`, or a picture of the world, has to fit.

    Attributes:
        columns: Its width in characters.
        rows: Its height in lines.
        colour: Whether it shows colour.
        ascii: Whether it shows only ASCII characters.
        spoken: Whether a screen reader reads it out, so that a picture is of no use.
        shows_hidden: Whether a picture of the whole world includes hidden elements, as one for its author does.
    """

    columns: int = 80
    rows: int = 24
    colour: bool = False
    ascii: bool = False
    spoken: bool = False
    shows_hidden: bool = True


@dataclass(frozen=True)
class Question:
    """Something that a visitor can ask without spending a tick, such as `look`.

    Attributes:
        verb: Its first word.
        usage: Its form, as help shows it.
        help: A sentence on what it tells.
        answer: Takes the element, the words after the verb and the screen, and returns the text. It must change
            nothing.
        aliases: Other words for the verb.
        drawn: Whether the answer is laid out already, as a map is, and must not be wrapped.
    """

    verb: str
    usage: str
    help: str
    answer: Callable[[Element, str, Screen], str]
    aliases: tuple[str, ...] = ()
    drawn: bool = False


def split_command(line: str) -> tuple[str, str]:
    """Split a line into its verb, in lower case, and the rest."""
    verb, *rest = line.split(maxsplit=1) or [""]
    return verb.casefold(), "".join(rest).strip()

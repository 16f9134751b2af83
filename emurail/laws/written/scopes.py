"""What names mean at one place in a rule, and what all the rules of a world share while they are compiled."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from emurail.language.diagnostics import SourceLocation
from emurail.language.expressions import Node
from emurail.language.load_context import Reading
from emurail.laws.written.effect_runner import EffectRunner
from emurail.laws.written.frames import DEFAULT_BUDGET, Budget
from emurail.laws.written.properties import PROPERTIES
from emurail.laws.written.temporary_changes import TemporaryChanges
from emurail.world.laws import Property
from emurail.world.parts import Part

KEPT = ("actor", "here", "tick", "world", "it")  # Names that no rule may give to anything else.


class CompileContext:
    """The rules of one world."""

    def __init__(self, reading: Reading) -> None:
        self.world = reading.world
        self.problems = reading.problems
        self.templates = reading.templates
        self.proficiencies = reading.proficiencies
        self.budget: int = reading.settings.get("BUDGET", DEFAULT_BUDGET)
        self.properties: dict[str, list[Property]] = {}  # By name; those of later laws first.
        self.add_properties(PROPERTIES)
        self.channels: list[str] = []
        self.mentions: dict[str, Part | None] = dict.fromkeys(reading.settings.get("GONE", ()))  # By their spelling.
        self.read: list[tuple[str, SourceLocation]] = []  # The attributes that rules ask for.
        self.written: dict[str, SourceLocation] = {}  # Those that they set, and where first.
        self.skills: list[tuple[str, SourceLocation]] = []  # Those that rules grant or take away.
        self.commands: list[Node] = []  # Those that rules give.
        self.directions: list[Node] = []  # The names of exits that they spell out.
        self.ends = False  # Whether any rule can end a trial.
        self.anchors: set[int] = set()  # The elements that the world's layout depends on.
        self.follower = EffectRunner(self.world)
        self.undoer = TemporaryChanges(self.world)
        self.accounts: list[Budget] = []

    def add_properties(self, properties: Iterable[Property]) -> None:
        for each in properties:
            self.properties.setdefault(each.name, []).insert(0, each)

    def scope(self, name: str, spot: SourceLocation, variables: Collection[str] = (), verb: str = "") -> "Scope":
        """For a new rule. `verb` is what the actions that it queues are called after."""
        self.accounts.append(Budget(self.world, name, spot, self.budget))
        return Scope(self, self.accounts[-1], verb, set(variables))


@dataclass
class Scope:
    book: CompileContext
    account: Budget
    verb: str
    variables: set[str]
    used: set[str] = field(default_factory=set)  # The variables that have been asked for.
    blind: bool = False  # Whether the world is out of sight, as it is for a behaviour.

    def within(self, *variables: str) -> "Scope":
        """For a block, whose own variables end with it."""
        return replace(self, variables={*self.variables, *variables})

    def declare(self, name: str, spot: SourceLocation) -> None:
        if name in KEPT:
            self.complain(spot, f"{name} has a meaning of its own", "Choose another name.")
        self.variables.add(name)

    def complain(self, spot: SourceLocation, message: str, hint: str = "") -> None:
        self.book.problems.add(spot, message, hint)

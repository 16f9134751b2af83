"""Compile-time state: what all the rules of a world share, and which variables exist at one point in a rule."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from emurail.language.diagnostics import SourceLocation
from emurail.language.expressions import Node
from emurail.language.load_context import Reading
from emurail.laws.written.builtin_properties import PROPERTIES
from emurail.laws.written.call_frames import DEFAULT_BUDGET, Budget
from emurail.laws.written.effect_runner import EffectRunner
from emurail.laws.written.temporary_changes import TemporaryChanges
from emurail.world.laws import Property
from emurail.world.parts import Part

RESERVED_NAMES = ("actor", "here", "tick", "world", "it")  # Names that no rule may give to anything else.


class CompileContext:
    """The state that all the rules of one world share.

    It also collects what the rules refer to, for the checks in `validation`.
    """

    def __init__(self, reading: Reading) -> None:
        self.world = reading.world
        self.problems = reading.problems
        self.templates = reading.templates
        self.proficiencies = reading.proficiencies
        self.step_limit: int = reading.settings.get("BUDGET", DEFAULT_BUDGET)
        self.properties: dict[str, list[Property]] = {}  # By name; those of later laws first.
        self.temporary_changes = TemporaryChanges(self.world, self.properties)
        self.add_properties(PROPERTIES)
        self.channels: list[str] = []
        # The parts that rules name, by the name that they use. None stands for one that is gone.
        self.mentions: dict[str, Part | None] = dict.fromkeys(reading.settings.get("GONE", ()))
        self.read: list[tuple[str, SourceLocation]] = []  # The attributes that rules ask for.
        self.written: dict[str, SourceLocation] = {}  # The attributes that rules set, and where first.
        self.skills: list[tuple[str, SourceLocation]] = []  # The skills that rules grant or take away.
        self.commands: list[Node] = []  # The commands that rules give with DO.
        self.directions: list[Node] = []  # The constant names of exits that rules use.
        self.ends = False  # Whether any rule can end a trial.
        self.reads_tick = False  # Whether any rule reads `tick`.
        self.draws_numbers = False  # Whether any rule draws random numbers.
        self.anchors: set[int] = set()  # The elements that rules may not destroy, as the layout depends on them.
        self.effect_runner = EffectRunner(self.world)
        self.budgets: list[Budget] = []

    def add_properties(self, properties: Iterable[Property]) -> None:
        for each in properties:
            self.properties.setdefault(each.name, []).insert(0, each)

    def scope(self, name: str, spot: SourceLocation, variables: Collection[str] = (), verb: str = "") -> "Scope":
        """Return the top-level scope of a new rule. `verb` is the prefix of the verbs of its delayed blocks."""
        self.budgets.append(Budget(self.world, name, spot, self.step_limit))
        return Scope(self, self.budgets[-1], verb, set(variables))


@dataclass
class Scope:
    """The variables that exist at one point in a rule, with the rule's budget and the shared context."""

    context: CompileContext
    budget: Budget
    verb: str
    variables: set[str]
    used: set[str] = field(default_factory=set)  # The variables that have been asked for.
    senses_only: bool = False  # Whether the rule may not look at the world, as in a behaviour.

    def within(self, *variables: str) -> "Scope":
        """Return the scope of a nested block. Variables that are declared in it end with the block."""
        return replace(self, variables={*self.variables, *variables})

    def declare(self, name: str, spot: SourceLocation) -> None:
        if name in RESERVED_NAMES:
            self.add_problem(spot, f"{name} has a meaning of its own", "Choose another name.")
        self.variables.add(name)

    def add_problem(self, spot: SourceLocation, message: str, hint: str = "") -> None:
        self.context.problems.add(spot, message, hint)

"""What all the code of one program shares, and what one run of a rule has for itself."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from emurail.compiler.assembler import Assembler, CannotCompile, Instruction, Label, Register
from emurail.compiler.columns import Columns
from emurail.compiler.kernel.layout import MOST_FIELDS, ActionKind, Generator, Kind, Op, Program, Record, State
from emurail.compiler.survey import Survey
from emurail.language.diagnostics import SourceLocation
from emurail.language.schema import Entry
from emurail.laws.written.laws import written_laws
from emurail.world.actions import Phase
from emurail.world.chance import purpose_key
from emurail.world.parts import Element
from emurail.world.world import World

if TYPE_CHECKING:
    from emurail.compiler.commands import Commands
    from emurail.compiler.reactions import Reactions

MOST_FOLDING_STEPS = 500_000

Variables = dict[str, Register]


@dataclass
class Group:
    """Some of the elements, which the machine keeps in a linked list.

    Attributes:
        includes: Tells whether an element, or those made from a template's model, belong to it.
        links: The offset of its links in their records.
        head: A register that will hold the address of the list's head, in the state.
    """

    includes: Callable[[Element], bool]
    links: int
    head: Register


class Context:
    """The state that all the code of one program shares. Its world has not been set up.

    Attributes:
        after_actions: Where the code goes on when all of a tick's actions have been carried out.
        most_fields: How many fields the largest queued action has.
        folding_steps: How many steps the interpreter may still spend on expressions whose values never change.
        uses_ways: Whether the program has `Op.BEYOND`.
    """

    commands: "Commands"
    reactions: "Reactions"

    def __init__(self, world: World) -> None:
        self.world, self.laws = world, written_laws(world)
        self.code, self.survey = Assembler(), Survey(world)
        self.columns = Columns(self.code, world, self.survey)
        self.groups: dict[Hashable, Group] = {}
        self.after_actions = Label()
        self.most_fields = 1
        self.uses_ways = False
        self.folding_steps = MOST_FOLDING_STEPS
        self._action_kinds: dict[Hashable, int] = {}
        self._uncompiled: list[tuple[int, Callable[..., object], SourceLocation | None]] = []

    def definitions(self, name: str) -> list[Entry]:
        return [entry for entry in self.laws.definitions if entry.name == name]

    @cached_property
    def most_exits(self) -> int:
        """The most exits that any place has, or a few more."""
        return 8 + max((len(locus.ways_out) for locus in self.columns.loci()), default=0)

    def check_draws(self) -> None:
        """Raise `CannotCompile` if the world keeps the random numbers of an older format."""
        if self.world.has_old_draws:
            raise CannotCompile("a random draw under DRAWS old", self.code.spot)

    def tick(self) -> Register:
        return self.code.emit(Op.READ_STATE, State.TICK)

    def acting(self, actor: Register) -> Variables:
        """The variables that every rule with an actor starts with."""
        return {"actor": actor, "here": self.columns.get(actor, "location")}

    def is_busy(self, element: Register) -> Register:
        return self.code.emit(
            Op.LESS, self.tick(), self.columns.get(element, self.columns.of_record(Record.BUSY_UNTIL))
        )

    def occupy(self, element: Register, ticks: Register) -> None:
        """Keep an element busy for at least so many ticks."""
        code, column = self.code, self.columns.of_record(Record.BUSY_UNTIL)
        until = code.emit(Op.ADD, self.tick(), ticks)
        with code.when(code.emit(Op.LESS, self.columns.get(element, column), until)):
            self.columns.set(element, column, until)

    def group(self, key: Hashable, includes: Callable[[Element], bool], links: int | None = None) -> Group:
        """A group of elements. Groups that have no member in common may share their `links`."""
        if key not in self.groups:
            self.groups[key] = Group(includes, links or self.new_links(), self.code.register())
        return self.groups[key]

    def new_links(self) -> int:
        return self.columns.add_words(Kind.ELEMENT, lambda _: 0, lambda _: 0)

    @cached_property
    def template_links(self) -> int:
        return self.new_links()

    def members(self, group: Group) -> Register:
        return self.code.emit(Op.MEMBERS, self.code.register(group.head), group.links)

    def schedule(
        self,
        key: Hashable,
        build: Callable[..., object],
        fields: Sequence[Register],
        delay: Register | None = None,
        part_fields: int = 0,
        phase: Phase = Phase.ACT,
    ) -> None:
        """Queue an action, by default for the next tick.

        Args:
            key: Identifies the kind of action.
            build: Compiles what that kind does, from the registers of its fields. It is called once, and later.
            fields: The values that are kept with it.
            delay: After how many ticks it runs.
            part_fields: As `ActionKind.PART_FIELDS`.
            phase: When in that tick it runs.
        """
        code = self.code
        if key not in self._action_kinds:
            if len(fields) > MOST_FIELDS:
                raise CannotCompile(f"a delayed rule with over {MOST_FIELDS} variables", code.spot)
            self.most_fields = max(self.most_fields, len(fields))
            self._action_kinds[key] = code.table([Label(), 0, int(phase), part_fields, len(fields)])
            self._uncompiled.append((self._action_kinds[key], build, code.spot))
        code.emit_effect(
            Op.SCHEDULE, code.constant(1) if delay is None else delay, self._action_kinds[key], code.table(fields)
        )

    def compile_scheduled(self) -> None:
        """Compile every kind of action that has been scheduled, and those that these schedule in turn."""
        code = self.code
        while self._uncompiled:
            kind, build, code.spot = self._uncompiled.pop()
            start, length = code.words[kind + ActionKind.CODE], code.words[kind + ActionKind.LENGTH]
            assert isinstance(start, Label) and isinstance(length, int)
            with code.block(start, kind + ActionKind.COST):
                build(*range(Program.FIELDS, Program.FIELDS + length))
                code.emit_effect(Op.NEXT_ACTION, c=self.after_actions)

    def frame(
        self, rule: str, variables: Mapping[str, Register], refused: Label | None = None, is_query: bool = False
    ) -> "Frame":
        """Begin a run of a rule. `rule` is its name in errors, which also keys its random numbers."""
        generator = self.code.table([0] * Generator.END)
        reset = self.code.append(None, generator + Generator.DRAWN, self.code.constant(0), 0, 0)
        actor = variables.get("actor", self.code.none)
        return Frame(self, dict(variables), refused, _Chance(rule, is_query, actor, generator, reset))


@dataclass
class _Chance:
    """The generator of one run of a rule. `reset` begins it afresh, and is left out if the run never draws."""

    rule: str
    is_query: bool
    actor: Register
    generator: int
    reset: Instruction


@dataclass
class Frame:
    """One run of a rule, at some point in its text.

    Attributes:
        variables: The register of each variable that exists there.
        refused: Where its code goes if it is refused. Without that, a refusal is an error.
    """

    context: Context
    variables: Variables
    refused: Label | None
    _chance: _Chance

    @property
    def code(self) -> Assembler:
        return self.context.code

    @property
    def columns(self) -> Columns:
        return self.context.columns

    @property
    def rule(self) -> str:
        return self._chance.rule

    def within(self, /, **variables: Register) -> "Frame":
        """The frame of a nested block. Variables that are declared in it end with the block."""
        return replace(self, variables=self.variables | variables)

    def without_variables(self) -> "Frame":
        return replace(self, variables={})

    def generator(self) -> int:
        """The address of the run's `Generator`."""
        chance, words = self._chance, self.code.words
        self.context.check_draws()
        chance.reset.op = Op.COPY
        words[chance.generator + Generator.PURPOSE] = purpose_key(chance.rule)
        words[chance.generator + Generator.ACTOR] = chance.actor
        words[chance.generator + Generator.COUNTER] = 0 if chance.is_query else self.columns.run_counter(chance.rule)
        return chance.generator

    def require(self, condition: Register) -> None:
        """Refuse the run unless a condition holds."""
        if self.refused:
            self.code.jump_unless(condition, self.refused)
        else:
            self.code.assume(condition)

"""Compiling ACTION definitions. `emurail.laws.written.action_definitions` is the specification."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from emurail.compiler.assembler import Label, Register
from emurail.compiler.context import Context, Frame, Variables
from emurail.compiler.effects import compile_effects
from emurail.compiler.expressions import couple
from emurail.compiler.functions import whole
from emurail.compiler.kernel.layout import Op
from emurail.compiler.offers import Offer
from emurail.compiler.places import exits_of
from emurail.compiler.room_commands import things_at_hand
from emurail.compiler.survey import assigned_in
from emurail.language.schema import Entry
from emurail.laws.written.action_arguments import MOST_OPTIONS, NO_CHOICES
from emurail.laws.written.action_definitions import WrittenAction, is_deterministic_condition
from emurail.laws.written.effect_compiler import LONGEST_DELAY, effects_of
from emurail.laws.written.schema import EXIT, THING
from emurail.laws.written.values import Value
from emurail.world.actions import Refusal, RuleError
from emurail.world.parts import Element


class WrittenOffer(Offer):
    """An ACTION. The fields of its queued actions are the actor and then the arguments."""

    def __init__(self, context: Context, action: WrittenAction, entry: Entry) -> None:
        super().__init__(context, action.command)
        self.action, self._entry, self._rule = action, entry, f"ACTION {action.name}"
        self._argument_entries = [item.value for item in entry.all("ARGUMENT")]
        if action.command.steady:
            self.fixed_lines = tuple(action.command.lines(Element(0)))
        elif all(each.has_choices for each in action.arguments):
            self.leads = tuple(each.lead for each in action.arguments)
            self.names_exits = tuple(each.kind == EXIT for each in action.arguments)

    # Reading commands

    def can_read(self, said: str) -> bool:
        """The reading must not depend on the state of the world, as it may where an argument's ELSE is worked out."""
        if any(each.has_choices and each.words is None for each in self.action.arguments):
            return False
        return self._values_of(said) is not None or not any("ELSE" in entry for entry in self._argument_entries)

    def _values_of(self, said: str) -> list[Value] | None:
        """The arguments that some words stand for, or None if they are refused."""
        try:
            given = self.action.read(Element(0), said).values or {}
        except (Refusal, RuleError):
            return None
        return [given[each.name] for each in self.action.arguments]

    def read(self, element: Register, said: str) -> None:
        if (values := self._values_of(said)) is not None:
            self.choose(element, list(map(self.code.constant, values)))

    def options(self, element: Register) -> Register:
        return self.code.call((self._rule, "options"), self._build_options, element)

    def _build_options(self, actor: Register) -> Register:
        code, arguments = self.code, self.action.arguments
        variables = self.context.acting(actor)
        if len(arguments) == 1:
            choices = self._choices(0, variables)
            with code.when(code.emit(Op.LESS, most := code.constant(MOST_OPTIONS), code.count(choices))):
                code.emit(Op.SLICE, choices, code.constant(0), most, target=choices)
            return choices
        options, append = code.new_list(code.constant(MOST_OPTIONS * len(arguments)))
        attempts = code.copy(code.constant(0))

        def count_attempt() -> None:
            code.emit(Op.ADD, attempts, code.constant(1), target=attempts)
            code.jump_unless(code.emit(Op.LESS, attempts, code.constant(MOST_OPTIONS)), end)

        def add_combinations(index: int, variables: Variables) -> None:
            if index == len(arguments):
                for argument in arguments:
                    append(variables[argument.name])
                count_attempt()
                return
            choices = self._choices(index, variables)
            with code.unless(choices):
                count_attempt()
            with code.each(choices) as choice:
                add_combinations(index + 1, variables | {arguments[index].name: choice})

        with code.section() as end:
            add_combinations(0, variables)
        return options

    def _choices(self, index: int, variables: Variables) -> Register:
        """The list of the choices for one argument, in a new register."""
        context, code, argument = self.context, self.code, self.action.arguments[index]
        if argument.words is not None:
            return code.copy(code.constant(tuple(argument.choices({}))))
        if argument.kind == THING:
            return things_at_hand(context, variables["actor"])
        if argument.kind == EXIT:
            ways = exits_of(context, self.columns.get(variables["actor"], "location"))
            return code.either(ways, lambda: code.constant(()))
        earlier = ["actor", "here", *(each.name for each in self.action.arguments[:index])]
        frame = context.frame(self._rule, {name: variables[name] for name in earlier}, is_query=True)
        among = code.list_of(couple(self._argument_entries[index], "AMONG", frame))
        return code.emit(Op.SUBTRACT, among, code.constant(NO_CHOICES))

    def choose(self, element: Register, values: Sequence[Register], delay: Register | None = None) -> None:
        build = self._begin if "DELAY" in self._entry else self._complete
        self.context.schedule(self._rule, build, [element, *values], delay, part_fields=1)

    def schedule_constants(self, actor: Element | None, values: Callable[[str], Value], delay: int) -> None:
        """Queue an action that the world's files schedule."""
        given = [self.code.constant(values(each.name)) for each in self.action.arguments]
        self.choose(self.code.constant(actor), given, self.code.constant(delay))

    # Carrying it out

    def _variables(self, fields: Sequence[Register], refused: Label) -> Variables:
        """The variables of a queued action. It is refused if an argument is no longer among the choices."""
        code, (actor, *values) = self.code, fields
        code.spot = self._entry.spot
        variables = self.context.acting(actor)
        variables |= {each.name: value for each, value in zip(self.action.arguments, values, strict=True)}
        for index, argument in enumerate(self.action.arguments):
            if argument.is_changeable:
                with code.when(actor):
                    choices = self._choices(index, variables)
                    code.jump_unless(code.emit(Op.IN, variables[argument.name], choices), refused)
        return variables

    def _frame(self, variables: Variables, refused: Label) -> Frame:
        """A frame with copies of the variables that the action changes, as its reactions get the originals."""
        copies = {name: self.code.copy(variables[name]) for name in sorted(assigned_in(self._entry) & variables.keys())}
        return self.context.frame(self._rule, variables | copies, refused)

    def _begin(self, *fields: Register) -> None:
        context, code, actor = self.context, self.code, fields[0]
        with code.section() as end:
            variables = self._variables(fields, end)
            code.jump_if(context.is_busy(actor), end)
            frame = self._frame(variables, end)
            compile_effects(takewhile(is_deterministic_condition, effects_of(self._entry)), frame)
            ticks = whole(code, couple(self._entry, "DELAY", frame), 1, LONGEST_DELAY)
            with code.when(rest := code.emit(Op.SUBTRACT, ticks, code.constant(1))):
                with code.when(actor):
                    context.occupy(actor, rest)
                context.schedule((self._rule, "delayed"), self._call_complete, fields, rest, part_fields=1)
                code.jump(end)
            self._call_complete(*fields)

    def _call_complete(self, *fields: Register) -> None:
        self.code.call((self._rule, "complete"), self._complete, *fields)

    def _complete(self, *fields: Register) -> None:
        with self.code.section() as refused:
            variables = self._variables(fields, refused)
            compile_effects(effects_of(self._entry), self._frame(variables, refused))
            self.context.reactions.happen(self.action.name, fields[0], **variables)

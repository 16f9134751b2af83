"""Compiling BEHAVIOUR definitions. `emurail.laws.written.behaviour_controller` is the specification."""

from collections.abc import Iterable, Mapping
from functools import cache, partial

from emurail.compiler.assembler import CannotCompile, Register
from emurail.compiler.assignments import assign
from emurail.compiler.columns import ELEMENTS, Column
from emurail.compiler.context import Context, Variables
from emurail.compiler.expressions import couple
from emurail.compiler.kernel.layout import Op
from emurail.compiler.senses import sense_of_any
from emurail.compiler.survey import names_in, nodes_in
from emurail.control import parameters
from emurail.control.controller_assignment import BehaviourMemory
from emurail.control.controller_registry import Plugin
from emurail.errors import ControllerError
from emurail.language.schema import Entry
from emurail.laws.rooms.laws import RoomLaws
from emurail.laws.written.behaviour_controller import PURPOSE
from emurail.laws.written.laws import written_laws
from emurail.laws.written.values import Value
from emurail.world.parts import Element
from emurail.world.world import World

RANDOM = "random"  # The one Python controller that is compiled.


def needs_python(world: World, element: Element) -> bool:
    """Whether an element has a controller that cannot be compiled."""
    if not element.control or element.control in written_laws(world).behaviours:
        return False
    return element.control != RANDOM or bool(element.parameters) or world.has_old_draws


def compile_behaviours(context: Context) -> None:
    """Emit the code that asks each element under a behaviour, or under `random`, for its command, and queues that."""
    code, columns = context.code, context.columns

    def behaviour_of(element: Element) -> str | None:
        is_compiled = element.control in (*context.laws.behaviours, RANDOM)
        return element.control if is_compiled and not needs_python(context.world, element) else None

    if not (used := set(filter(None, map(behaviour_of, columns.elements)))):
        return
    entries = {entry.label: entry for entry in context.definitions("BEHAVIOUR") if entry.label in used}
    group = context.group("behaving", lambda element: bool(behaviour_of(element)))
    with code.each(context.members(group), frees_heap=True) as element, code.section() as done:
        _note_first_score(context, element, entries.values())
        code.jump_if(columns.get(element, "finished"), done)
        code.jump_if(context.is_busy(element), done)
        own = columns.get(element, columns.own("behaviour", ELEMENTS, behaviour_of))
        for name in sorted(used):
            with code.when(code.is_same(own, code.constant(name))):
                if name in entries:
                    _decide(context, entries[name], element)
                else:
                    frame = context.frame(PURPOSE, {"actor": element}, is_query=True)
                    context.commands.obey_any(element, context.commands.all_offered(element), frame)
                code.jump(done)


def _known_score(context: Context) -> Column:
    """An element's score when its behaviour was last asked, or none before that."""
    return context.columns.own("known score", ELEMENTS, lambda _: None, changes=True)


def _note_first_score(context: Context, element: Register, entries: Iterable[Entry]) -> None:
    """The first `reward` counts from the score that an element has when its controller begins."""
    code, columns = context.code, context.columns
    if any("reward" in names_in(entry) for entry in entries):
        known_score = _known_score(context)
        with code.when(code.is_same(columns.get(element, known_score), code.none)):
            columns.set(element, known_score, columns.get(element, "score"))


def _decide(context: Context, entry: Entry, element: Register) -> None:
    code, columns, behaviour = context.code, context.columns, context.laws.behaviours[entry.label]

    @cache
    def first_memory(each: Element) -> Mapping[str, Value]:
        if each.control != entry.label:
            return {}
        try:
            return parameters.arguments(
                context.world, Plugin(entry.label, BehaviourMemory, memory=behaviour.memory), [each]
            )
        except ControllerError:
            raise CannotCompile(f"the PARAMETERS of {each.title}") from None

    def first_value(name: str, each: Element) -> Value:
        return first_memory(each).get(name)

    memory = {
        name: columns.own(("memory", entry.label, name), ELEMENTS, partial(first_value, name), changes=True)
        for name in behaviour.memory
    }
    variables = _percept(context, entry, element) | {name: columns.get(element, each) for name, each in memory.items()}
    frame = context.frame(PURPOSE, {"actor": element}, is_query=True).without_variables().within(**variables)
    rules = [item.value for item in entry.all("RULE")]
    offered = context.commands.all_offered(element) if any(map(_does_any_command, rules)) else []
    with code.section() as decided:
        for rule in rules:
            with code.when(couple(rule, "WHEN", frame, True)):
                if _does_any_command(rule):
                    context.commands.obey_any(element, offered, frame)
                elif "DO" in rule:
                    line = context.commands.evaluate_line(rule["DO"].root, frame)
                    with code.when(
                        code.true if code.known(line) and line != code.none else code.differ(line, code.none)
                    ):
                        context.commands.obey(element, line)
                for change in rule.all("SET"):
                    assign(change.value.root, frame)
                if "DO" in rule:
                    code.jump(decided)
    for name, column in memory.items():
        columns.set(element, column, variables[name])


def _does_any_command(rule: Entry) -> bool:
    """Whether a RULE has `DO (pick(commands))`, for which the commands' texts need not be built."""
    if "DO" not in rule:
        return False
    root = rule["DO"].root
    return bool(root.kind == "call" and root.word == "pick" and root.operands[0].path == "commands")


def _percept(context: Context, entry: Entry, element: Register) -> Variables:
    """What a behaviour is told. Its elements' written senses are all worked out, as an unused one could still fail."""
    code, columns, used = context.code, context.columns, names_in(entry)
    if "heard" in used:
        raise CannotCompile("the texts in heard", entry.spot)
    acting = context.acting(element)
    perceived = {name for it in columns.elements if it.control == entry.label for name in it.channels}
    names = [
        *(name for name in RoomLaws.sensed if name in used),
        *(name for name in context.laws.sensed if name in used | perceived),
    ]
    percept = {name: sense_of_any(context, name, acting) for name in names}
    code.spot = entry.spot
    mentions = sum(node.kind == "name" and node.word == "commands" for node in nodes_in(entry))
    if mentions > sum(_does_any_command(item.value) for item in entry.all("RULE")):
        percept["commands"] = context.commands.open_lines(element)
    if not used.isdisjoint(("score", "reward")):
        percept["score"] = columns.get(element, "score")
    if "reward" in used:
        known_score = _known_score(context)
        percept["reward"] = code.emit(Op.SUBTRACT, percept["score"], columns.get(element, known_score))
        columns.set(element, known_score, percept["score"])
    return percept

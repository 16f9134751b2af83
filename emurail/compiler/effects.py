"""Compiling blocks of effects. `emurail.laws.written.effect_compiler` and `element_effects` are the specification."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from emurail.compiler import assignments, skills
from emurail.compiler.assembler import CannotCompile, Constant, Register
from emurail.compiler.behaviours import needs_python
from emurail.compiler.context import Frame
from emurail.compiler.events import emit
from emurail.compiler.expressions import couple, discard_couple, evaluate, is_single
from emurail.compiler.functions import number, whole
from emurail.compiler.kernel.layout import Op, Record, State
from emurail.compiler.survey import assigned_in, couples_in, names_in
from emurail.language.schema import Entry
from emurail.laws.written.effect_compiler import LONGEST_DELAY, effects_of


def compile_effects(entries: Iterable[Entry], frame: Frame) -> None:
    for entry in entries:
        frame.code.spot = entry.spot
        frame.code.spend(1)
        _COMPILERS[entry.name](entry, frame)


@contextmanager
def _subjects(entry: Entry, name: str, frame: Frame) -> Iterator[Register]:
    """Run a `with` block's code for each element that a couple names, by default the actor, if it is in the world."""
    code, node = frame.code, entry[name].root if name in entry else None
    given = evaluate(node, frame) if node else frame.variables["actor"]
    if node and not is_single(node, frame):
        with code.each(code.emit(Op.PRESENT, given)) as element:
            yield element
    else:
        element = code.emit(Op.PRESENT, given, True) if node or frame.context.survey.destroys else given
        code.spend(1)
        with code.when(element):
            yield element


def _require(entry: Entry, frame: Frame) -> None:
    with frame.code.unless(couple(entry, "THAT", frame)):
        discard_couple(entry, "ELSE", frame)
        frame.require(frame.code.false)


def _let(entry: Entry, frame: Frame) -> None:
    root = entry["LET"].root
    if root.word == "=":
        frame.variables[root.operands[0].word] = frame.code.copy(evaluate(root.operands[1], frame))
    else:
        assignments.assign(root, frame)


def _if(entry: Entry, frame: Frame) -> None:
    code, otherwise = frame.code, effects_of(entry.block("ELSE"))
    with code.section() as end:
        with code.when(couple(entry, "THAT", frame)):
            compile_effects(effects_of(entry), frame.within())
            if otherwise:
                code.jump(end)
        compile_effects(otherwise, frame.within())


def _each(entry: Entry, frame: Frame) -> None:
    keeps_values = not assigned_in(entry).isdisjoint(frame.variables)
    with frame.code.each(couple(entry, "OF", frame), frees_heap=not keeps_values) as item:
        compile_effects(effects_of(entry), frame.within(**{entry.label: item}))


def compile_delayed(entry: Entry, frame: Frame) -> None:
    """Queue a block's effects, to run AFTER some ticks with the variables that they use."""
    context, code, used = frame.context, frame.code, {"actor", *names_in(entry)}
    if any(name in ("CREATE", "EMIT") for name, _ in couples_in(entry)):
        used.add("here")
    kept = sorted(used & frame.variables.keys())

    def build(*fields: Register) -> None:
        with code.section() as refused:
            compile_effects(effects_of(entry), context.frame(frame.rule, dict(zip(kept, fields, strict=True)), refused))

    delay = whole(code, couple(entry, "AFTER", frame, 1), 1, LONGEST_DELAY)
    context.schedule((entry, *kept), build, [frame.variables[name] for name in kept], delay)


def _position(entry: Entry, place: Register, frame: Frame) -> Register:
    code = frame.code
    if "POSITION" not in entry:
        return code.constant("")
    position = code.either(couple(entry, "POSITION", frame), lambda: code.constant(""))
    with code.when(position):
        positions = frame.columns.of_place(place, "positions", lambda locus: locus.positions)
        code.assume(code.emit(Op.IN, position, positions))
    return position


def _move(entry: Entry, frame: Frame) -> None:
    code, reactions = frame.code, frame.context.reactions
    with _subjects(entry, "WHAT", frame) as thing:
        origin = frame.columns.get(thing, "location") if reactions.reacts_to("entering") else None
        place = couple(entry, "TO", frame)
        position = _position(entry, place, frame)
        frame.require(code.emit(Op.FITS, thing, place))
        code.emit_effect(Op.MOVE, thing, place, position)
        if origin is not None:
            with code.when(code.differ(origin, place)):
                reactions.happen("entering", thing, origin=origin)


def _create(entry: Entry, frame: Frame) -> None:
    code, models, like = frame.code, frame.columns.models, entry["LIKE"].root
    is_named = like.kind == "constant" or (like.kind == "name" and like.word not in frame.variables)
    for name in [like.word] if is_named else models:
        if needs_python(frame.context.world, models[name]):
            raise CannotCompile(f"the controller {models[name].control} of the template {name}", entry.spot)
    if is_named:
        model = code.constant(models[like.word])
    else:
        table = code.lookup_table({name: Constant(model) for name, model in models.items()})
        model = code.emit(Op.LOOK_UP, evaluate(like, frame), table, code.none)
        code.assume(model)
    place = couple(entry, "IN", frame) if "IN" in entry else frame.variables["here"]
    position = _position(entry, place, frame)
    frame.require(code.emit(Op.FITS, model, place))
    made = code.emit(Op.CREATE, model, place)
    code.emit_effect(Op.MOVE, made, place, position)
    frame.variables[entry.label] = code.copy(made, frame.variables.get(entry.label) if entry.label else None)


def _destroy(entry: Entry, frame: Frame) -> None:
    with _subjects(entry, "DESTROY", frame) as thing:
        frame.code.emit_effect(Op.DESTROY, thing)


def _reward(entry: Entry, frame: Frame) -> None:
    gain = number(frame.code, couple(entry, "AMOUNT", frame))
    with _subjects(entry, "WHO", frame) as winner:
        frame.code.emit_effect(Op.REWARD, winner, gain)


def _change_skills(entry: Entry, frame: Frame) -> None:
    proficiencies = frame.context.laws.context.proficiencies
    named = frozenset[str]().union(*(proficiencies.get(word, {word}) for word in entry["SKILLS"]))
    with _subjects(entry, "WHO", frame) as learner:
        (skills.learn if entry.name == "LEARN" else skills.forget)(frame.context, learner, named)


def _finish(entry: Entry, frame: Frame) -> None:
    with _subjects(entry, "FINISH", frame) as element:
        frame.columns.set(element, frame.columns.of_record(Record.FINISHED), frame.code.true)


def _end(entry: Entry, frame: Frame) -> None:
    code = frame.code
    with code.unless(code.emit(Op.READ_STATE, State.HAS_OUTCOME)):
        discard_couple(entry, "END", frame)
        code.emit_effect(Op.WRITE_STATE, code.true, State.HAS_OUTCOME)


def _do(entry: Entry, frame: Frame) -> None:
    line = frame.context.commands.evaluate_line(entry["COMMAND"].root, frame)
    with _subjects(entry, "WHO", frame) as element:
        frame.context.commands.obey(element, line)


def _tell(entry: Entry, frame: Frame) -> None:
    """No compiled controller reads what it is told, so this only fails or draws numbers as the interpreter would."""
    discard_couple(entry, "TEXT", frame)
    if "WHO" in entry:
        frame.code.emit(Op.PRESENT, couple(entry, "WHO", frame))


_COMPILERS: dict[str, Callable[[Entry, Frame], None]] = {
    "REQUIRE": _require,
    "LET": _let,
    "IF": _if,
    "EACH": _each,
    "THEN": compile_delayed,
    "TEMPORARILY": assignments.temporarily,
    "SET": lambda entry, frame: assignments.assign(entry["SET"].root, frame),
    "MOVE": _move,
    "CREATE": _create,
    "DESTROY": _destroy,
    "REWARD": _reward,
    "LEARN": _change_skills,
    "FORGET": _change_skills,
    "FINISH": _finish,
    "END": _end,
    "DO": _do,
    "TELL": _tell,
    "EMIT": emit,
}

"""Compilers for MOVE, CREATE, DESTROY, REWARD, LEARN, FORGET, FINISH, END and DO.

An effect on an element that is no longer in the world does nothing.
"""

from emurail.errors import suggestion
from emurail.language.schema import Entry
from emurail.laws.format1 import name_rules_of
from emurail.laws.rooms.descriptions import check_fit
from emurail.laws.text import in_words
from emurail.laws.written import values
from emurail.laws.written.call_frames import Frame
from emurail.laws.written.effect_runner import Effect
from emurail.laws.written.expression_compiler import compile_node
from emurail.laws.written.field_compilers import expression, subject, subjects, trace
from emurail.laws.written.room_grids import Square
from emurail.laws.written.scopes import Scope
from emurail.laws.written.values import EvaluationError, Value, shown
from emurail.world.actions import Refusal, UnknownCommand
from emurail.world.parts import Element, Locus
from emurail.world.perception import printable

MOST_ALIKE = 100_000  # Elements made like one template.


def _destination(value: Value, position: Value) -> tuple[Locus, str]:
    locus = values.locus(value)
    if isinstance(locus, Square) and locus.wall:
        raise Refusal(f"There is no way into {locus.title}.")
    if not locus.open_to_all:
        raise EvaluationError(f"{shown(value)} is a {locus.noun}, which holds no elements")
    if position and position not in locus.positions:
        raise EvaluationError(f"{shown(value)} has no position called {shown(position)}")
    return locus, position or ""


def move(entry: Entry, scope: Scope) -> Effect:
    things, world = subjects(entry, "WHAT", scope), scope.context.world
    goal, position = expression(entry, "TO", scope), expression(entry, "POSITION", scope)

    def run(frame: Frame) -> None:
        for thing in things(frame):
            if type(thing) is not Element:
                raise EvaluationError(f"{shown(thing)} is a {thing.noun}, which moves by its own laws")
            origin, (locus, at) = thing.held_by, _destination(goal(frame), position(frame))
            if locus.container or locus.capacity is not None:
                check_fit(thing, locus)
            if origin and origin.container and world.drivers.get(origin.container) is thing:
                world.release(thing)
            world.parts.move(thing, locus, at)
            if world.trace:
                trace(scope, entry, f"{shown(thing)} moves to {shown(values.place(locus))}")
            if locus is not origin and "entering" in world.reactions:
                world.happen("entering", thing, origin=origin)

    return run


def create(entry: Entry, scope: Scope) -> Effect:
    world, templates, like = scope.context.world, scope.context.templates, entry.get("LIKE")
    place, position = subject(entry, "IN", scope, "here"), expression(entry, "POSITION", scope)
    named = like.root.word if like and like.root.kind in ("name", "constant") else None
    if named is None or named in scope.variables:
        template = expression(entry, "LIKE", scope)
    else:
        template = compile_node(like.root._replace(kind="constant"), scope)
        if named not in templates:
            scope.add_problem(
                entry.where("LIKE"), f"there is no template called {named}", suggestion(str(named), templates)
            )
    scope.declare(entry.label, entry.spot)

    def run(frame: Frame) -> None:
        name = template(frame)
        if (model := templates.get(name)) is None:
            raise EvaluationError(f"there is no template called {shown(name)}")
        if len(world.parts.made_like.get(name, ())) >= MOST_ALIKE:
            raise EvaluationError(f"there may be at most {MOST_ALIKE:,} elements like {name}")
        locus, at = _destination(place(frame), position(frame))
        check_fit(model, locus)
        made = frame[entry.label] = world.create(model, world.parts.zone(locus))
        world.parts.move(made, locus, at)
        if world.trace:
            trace(scope, entry, f"{shown(made)} is made in {shown(values.place(locus))}")

    return run


def destroy(entry: Entry, scope: Scope) -> Effect:
    things, context = subjects(entry, "DESTROY", scope), scope.context

    def run(frame: Frame) -> None:
        for thing in things(frame):
            if type(thing) is not Element or thing.visitor or thing is context.world.player:
                raise EvaluationError(f"{shown(thing)} cannot be destroyed: a person or other laws rely on it")
            if thing.id in context.anchors:
                raise EvaluationError(
                    f"{shown(thing)} cannot be destroyed: it has rooms, exits or the entrance within it"
                )
            context.world.remove(thing)
            if context.world.trace:
                trace(scope, entry, f"{shown(thing)} is destroyed")

    return run


def reward(entry: Entry, scope: Scope) -> Effect:
    winners, amount, world = subjects(entry, "WHO", scope), expression(entry, "AMOUNT", scope), scope.context.world

    def run(frame: Frame) -> None:
        gain = values.number(amount(frame))
        for winner in winners(frame):
            winner.score = values.bounded(winner.score + gain)
            world.parts.touch(winner)
            if world.trace:
                trace(scope, entry, f"{shown(winner)} gets {shown(gain)}, and has {shown(winner.score)}")

    return run


def change_skills(entry: Entry, scope: Scope) -> Effect:
    """Compile LEARN or FORGET."""
    context, learners, learns = scope.context, subjects(entry, "WHO", scope), entry.name == "LEARN"
    skills = frozenset().union(*(context.proficiencies.get(word, {word}) for word in entry.get("SKILLS", ())))
    context.skills += [(skill, entry.where("SKILLS")) for skill in sorted(skills)]

    def run(frame: Frame) -> None:
        for learner in learners(frame):
            learner.skills = learner.skills | skills if learns else context.world.skills_without(learner, skills)
            context.world.parts.touch(learner)
            trace(scope, entry, f"{shown(learner)} {'learns' if learns else 'forgets'} {', '.join(sorted(skills))}")

    return run


def finish(entry: Entry, scope: Scope) -> Effect:
    finishers = subjects(entry, "FINISH", scope)

    def run(frame: Frame) -> None:
        for element in finishers(frame):
            if type(element) is not Element:
                raise EvaluationError(f"{shown(element)} is a {element.noun}, which finishes by its own laws")
            element.finished = True
            scope.context.world.parts.touch(element)
            trace(scope, entry, f"{shown(element)} is finished")

    return run


def end(entry: Entry, scope: Scope) -> Effect:
    reason, world = expression(entry, "END", scope), scope.context.world
    scope.context.ends = True

    def run(frame: Frame) -> None:
        world.ended = world.ended or ending_text(reason(frame))
        if world.trace:
            trace(scope, entry, f"the trial ends: {world.ended}")

    return run


def ending_text(reason: Value) -> str:
    return printable(in_words(reason)).removesuffix(".") or "a rule ended it"


def do_command(entry: Entry, scope: Scope) -> Effect:
    """Compile DO, which parses a command as if the element had typed it, and queues it for the next tick."""
    context, actors, command = scope.context, subjects(entry, "WHO", scope), expression(entry, "COMMAND", scope)
    if "COMMAND" in entry:
        context.commands.append(entry["COMMAND"].root)

    def run(frame: Frame) -> None:
        line = values.text(command(frame))
        for actor in actors(frame):
            try:
                with name_rules_of(context.world):
                    action = context.world.read(actor, line)
                context.effect_runner.schedule(action, 1)
            except UnknownCommand as unknown:
                raise EvaluationError(str(unknown).removesuffix(".")) from None
            except Refusal as refusal:
                context.world.refuse(actor, refusal)
            else:
                trace(scope, entry, f"{shown(actor)} is to {line}")

    return run

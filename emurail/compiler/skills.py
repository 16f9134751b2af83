"""Compiling which commands an element is able to give, and LEARN and FORGET, which change that."""

from collections.abc import Collection
from functools import partial

from emurail.compiler.assembler import Register
from emurail.compiler.columns import ELEMENTS, Column
from emurail.compiler.context import Context
from emurail.compiler.kernel.layout import Op
from emurail.laws.rooms.movement import walks
from emurail.world.actions import Command
from emurail.world.parts import COMMON


def _column(context: Context, skill: str) -> Column:
    return context.columns.own(f"skill {skill}", ELEMENTS, lambda it: skill in it.skills, context.survey.changes_skills)


def has_skill(context: Context, element: Register, skill: str) -> Register:
    """Whether an element names a skill among its own."""
    return context.columns.get(element, _column(context, skill))


def _is_common(context: Context, element: Register, command: Command) -> Register:
    """Whether an element could give a command without naming it among its skills, were it not fixed."""
    if command.innate or command.special:
        return context.code.constant(command.innate)
    return has_skill(context, element, COMMON)


def _is_skilled(context: Context, element: Register, command: Command) -> Register:
    code = context.code
    return code.negation(context.columns.get(element, "fixed")) if command.skilled is walks else code.true


def can(context: Context, element: Register, command: Command) -> Register:
    """As `World.can`."""
    code, columns, world = context.code, context.columns, context.world
    if not context.survey.changes_skills and (command.skilled is not walks or columns.named("fixed").is_fixed):
        if len(answers := {world.can(each, command.verb) for each in columns.elements}) == 1:
            return code.constant(answers.pop())
        return columns.get(
            element, columns.own(f"can {command.verb}", ELEMENTS, lambda it: world.can(it, command.verb))
        )
    is_allowed = code.either(has_skill(context, element, command.verb), lambda: _is_common(context, element, command))
    return code.both(is_allowed, lambda: _is_skilled(context, element, command))


def learn(context: Context, element: Register, skills: Collection[str]) -> None:
    for skill in sorted(skills):
        context.columns.set(element, _column(context, skill), context.code.true)
    _update_list(context, element)


def forget(context: Context, element: Register, skills: Collection[str]) -> None:
    """As `World.skills_without`: if `common` covers a lost skill, it gives way to the others that it covers."""
    code, columns = context.code, context.columns
    commands = {command.verb: command for command in context.world.commands.values()}

    def is_covered(verb: str) -> Register:
        command = commands[verb]
        return code.both(_is_common(context, element, command), lambda: _is_skilled(context, element, command))

    with code.when(code.either(code.false, *(partial(is_covered, verb) for verb in sorted(commands.keys() & skills)))):
        for verb in commands:
            with code.when(is_covered(verb)):
                columns.set(element, _column(context, verb), code.true)
        columns.set(element, _column(context, COMMON), code.false)
    for skill in sorted(skills):
        columns.set(element, _column(context, skill), code.false)
    _update_list(context, element)


def _update_list(context: Context, element: Register) -> None:
    """Bring the property `skills` up to date, if any rule reads it."""
    code, columns = context.code, context.columns
    if "skills" in context.survey.read:
        names = {COMMON, *(command.verb for command in context.world.commands.values())}
        names = names.union(*(each.skills for each in columns.elements))
        listed, append = code.new_list(code.constant(len(names)))
        for skill in sorted(names):
            with code.when(has_skill(context, element, skill)):
                append(code.constant(skill))
        code.emit_effect(Op.SET, element, columns.named("skills").reads, listed)

"""What can be checked only once all of a world's rules have been compiled."""

from emurail.errors import closest, suggestion
from emurail.language.load_context import Reading
from emurail.laws.written.behaviours import COMMON_SENSES
from emurail.laws.written.laws import WrittenLaws
from emurail.world.actions import split_command
from emurail.world.part_registry import folded
from emurail.world.parts import COMMON, Exit

SERVERS_OWN = ("help", "quit")
IN_EVERY_PERCEPT = (*COMMON_SENSES, "tick", "element", "events", "senses", "random", "finished", "observation")


def check_rules(reading: Reading, laws: WrittenLaws) -> None:
    """Report clashing names, and commands, skills, exits and attributes that rules use but that do not exist."""
    _check_names(reading, laws)
    _check_commands(reading, laws)
    # In a save, the last part with some attribute, or the last exit with some name, may be gone.
    if laws.context.directions and not reading.world.is_set_up:
        _check_directions(reading, laws)
    if (laws.context.read or laws.context.written) and not reading.world.is_set_up:
        _check_attributes(reading, laws)


def _check_names(reading: Reading, laws: WrittenLaws) -> None:
    problems, owners = reading.problems, {action.name: action for action in laws.actions}
    for action in laws.actions:
        for word in (action.name, *action.command.aliases):
            if word in (*SERVERS_OWN, COMMON) or len(word.split()) != 1:
                problems.add(action.spot, f"an action cannot be called {word}", "Choose another word.")
            elif (other := owners.setdefault(word, action)) is not action:
                problems.add(action.spot, f"{word} stands for {other.name} already", "Choose another ALIAS.")
    for name, entry in reading.labelled("SENSE").items():
        if name in laws.context.channels:
            problems.add(entry.spot, f"{name} is a channel, so no sense can be called that", "Choose another label.")
        elif name in IN_EVERY_PERCEPT:
            problems.add(entry.spot, f"every controller is told its {name} already", "Choose another label.")
    for name, entry in reading.labelled("PROFICIENCY").items():
        if name in owners and name not in entry.get("SKILLS", ()):
            problems.add(entry.spot, f"{name} is an action, so no proficiency can be called that", "Rename one.")


def _check_commands(reading: Reading, laws: WrittenLaws) -> None:
    world, context = reading.world, laws.context
    commands = [*world.commands.values(), *laws.commands]
    verbs = dict.fromkeys(command.verb for command in commands)
    for skill, spot in context.skills:
        if skill not in (*verbs, COMMON):
            reading.problems.add(spot, f"there is no skill called {skill}", suggestion(skill, verbs, most=20))
    if not context.commands:
        return
    words = {*verbs, *(alias for command in commands for alias in command.aliases)}
    words |= {word for action in laws.actions for word in action.bare_words}
    words |= {split_command(way.name)[0] for way in world.parts.of_type(Exit)}
    words |= {direction for grid in laws.grids for direction in grid.directions}
    for root in context.commands:
        if root.kind == "constant" and (verb := split_command(str(root.word))[0]) not in words:
            hint = suggestion(verb, verbs, most=20) or "To work a command out, put it in brackets."
            reading.problems.add(root.spot, f"there is no command called {verb}", hint)


def _check_directions(reading: Reading, laws: WrittenLaws) -> None:
    names = {way.name: None for way in reading.world.parts.of_type(Exit)}
    names |= {direction: None for grid in laws.grids for direction in grid.directions}
    names |= {name: None for each in reading.world.laws.values() for name in each.directions}
    for node in laws.context.directions:
        if folded(node.word) not in names:
            reading.problems.add(node.spot, f"no exit is called {node.word[:40]}", suggestion(node.word, names))


def _check_attributes(reading: Reading, laws: WrittenLaws) -> None:
    context, world = laws.context, reading.world
    used_by_laws = {*context.properties, *(name for each in world.laws.values() for name in each.watched_attributes)}
    known = used_by_laws | {name for part in (*world.parts, *context.templates.values()) for name in part.attributes}
    known |= {name.lower() for _, _, entry in reading.attributed for name in entry.block("ATTRIBUTES").items}
    known |= {name for grid in laws.grids for look in grid.legend.values() for name in look.attributes}
    read = dict(reversed(context.read))
    for name, spot in context.written.items():
        if name not in known and name not in read and (meant := closest(name, sorted(used_by_laws), likeness=0.85)):
            reading.problems.warn(spot, f"{name} is set, and nothing reads it", f"Did you mean {meant}?")
    known |= context.written.keys()
    for name, spot in read.items():
        if name not in known:
            hint = suggestion(name, sorted(known), most=0) or f"Give it to a part: ATTRIBUTES {{ {name} 0 }}."
            if name.rpartition("-")[0] in known and name.rpartition("-")[2].isdigit():
                hint = "A name may hold hyphens, so put spaces around a minus sign."
            reading.problems.add(spot, f"no part has an attribute called {name}, and no rule sets one", hint)

"""Puts queued actions into plain words."""

from emurail.laws.text import in_words, listed, sentence
from emurail.laws.written.temporary_changes import UNDO
from emurail.world.actions import Action, filled_fields
from emurail.world.parts import Exit, Ref, Stored
from emurail.world.world import World

# What the bundled laws queue for later, by verb. The names in braces are fields of `Action`.
PHRASES = {
    "go": "{by} sets off for {on}",
    "reach": "{by} comes to {on}",
    "waited": "{by} stops waiting",
    "breakdown": "{on} breaks down for {duration}",
    "random-breakdown": "{on} may break down for {duration}",
    "departure-delay": "{on} may be delayed by {duration}",
    "repair": "{on} is repaired",
    "turn-round": "{on} is given its next journey",
    "failure": "the track at {on} fails for {duration}",
    "random-failure": "the track at {on} may fail for {duration}",
    "repair-track": "the track at {on} is repaired",
    "spare": "{on} is spared a random fault",
    "alight": "{by} comes to {to}",
    "finish-mending": "{by} finishes mending the track at {on}",
    UNDO: "a temporary change to {on} ends",
}
BY_EXIT = ("go", "reach")  # These are `on` an exit, and are told by where it leads.


def is_generated(verb: str) -> bool:
    """Whether the laws made a verb up, as for a delayed block, so that it appears in no world's files."""
    return "/" in verb or "." in verb


def in_plain_words(world: World, action: Action) -> str:
    """Describe an action as a sentence without a full stop, such as "Red is repaired"."""
    fields = _fields_in_words(world, action)
    try:
        text = PHRASES[action.verb].format_map(fields)
    except KeyError:  # It has no phrase, or a world has given the verb a meaning of its own.
        text = _general_phrase(action.verb, fields)
    values = action.values or {}
    if action.verb == UNDO:
        values = {"attribute": values["name"]} if "name" in values else {}
    given = [f"{name}: {_value_in_words(world, value)}" for name, value in values.items()]
    return sentence(f"{text} ({'; '.join(given)})" if given else text)


def _fields_in_words(world: World, action: Action) -> dict[str, str]:
    fields = filled_fields(action)
    words: dict[str, str] = {role: _title(world, fields[role]) for role in ("by", "on", "to") if role in fields}
    if action.verb in BY_EXIT and isinstance(way := world.parts.get(fields.get("on", 0)), Exit):
        words["on"] = way.destination.title
    if action.duration:
        words["duration"] = world.span(action.duration)
    return words | ({"text": f'"{action.text}"'} if action.text else {})


def _general_phrase(verb: str, fields: dict[str, str]) -> str:
    """Word an action by its verb. `VERB/0` is the end of a written action, and `RULE/1` a rule's delayed block."""
    stem, _, block = verb.partition("/")
    kind, _, name = stem.rpartition(".")
    if block == "0":
        return f"{fields.get('by', 'someone')} finishes the action {name}"
    if block:
        rule = {"setup": "the setup", "on": f"the reaction {name}"}.get(kind, f"the action {name}")
        return f"{rule} takes effect"
    leads = {"on": "", "text": "", "to": "to ", "duration": "for "}
    command = " ".join([name, *(lead + fields[field] for field, lead in leads.items() if field in fields)])
    return f"{fields['by']}: {command}" if "by" in fields else command


def _title(world: World, part_id: int) -> str:
    part = world.parts.get(part_id)
    return "the world" if part is world.parts.void else part.title if part else "something that is gone"


def _value_in_words(world: World, value: Stored) -> str:
    if isinstance(value, tuple) and value:
        return listed(_value_in_words(world, each) for each in value)
    return _title(world, value.id) if isinstance(value, Ref) else in_words(value)

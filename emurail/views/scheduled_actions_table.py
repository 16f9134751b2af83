"""Describes the scheduler's queue for people."""

from emurail.laws.action_wording import in_plain_words, is_generated
from emurail.laws.text import in_words
from emurail.world.actions import Action, Phase
from emurail.world.parts import Element, Ref, Stored
from emurail.world.scheduler import Queued
from emurail.world.view import RED, Board, Row
from emurail.world.world import World

MOST_ROWS = 10
MISHAPS = (Phase.BEFALL, Phase.CHANCE)


def told(world: World, action: Action) -> str:
    """Describe an action in one line for an operator: by its verb and fields, as a SCHEDULE block would give them."""
    if is_generated(action.verb):
        return in_plain_words(world, action)

    def name(part_id: int) -> str:
        part = world.parts.get(part_id)
        return (part.label or part.title) if part else str(part_id)

    def named(value: Stored) -> object:
        if isinstance(value, tuple):
            return tuple(map(named, value))
        return name(value.id) if isinstance(value, Ref) else value

    parts = (("by", action.by), ("on", action.on), ("to", action.to))
    words = [action.verb, *(f"{role} {name(part_id)}" for role, part_id in parts if part_id is not None)]
    if action.duration:
        words.append(f"for {world.span(action.duration) if world.clock else action.duration}")
    if action.text:
        words.append(f'"{action.text}"')
    words += [f"{key}={in_words(named(value))}" for key, value in (action.values or {}).items()]
    return " ".join(words)


def waiting(world: World) -> list[Queued]:
    """Return the queued actions, without those that laws derive from their own state and that cannot be cancelled."""
    rules = world.rules
    return [
        each
        for each in world.scheduler.pending()
        if not rules[each.action.verb].derived or rules[each.action.verb].on_cancel
    ]


def _is_public(world: World, queued: Queued) -> bool:
    """Whether an ordinary player may see a queued action.

    Only expiring effects and actions that are under way are public. Anything else would reveal the future.
    """
    action = queued.action
    parts = (world.parts.get(part_id) for part_id in (action.by, action.on, action.to) if part_id is not None)
    is_hidden = any(isinstance(part, Element) and part.hidden for part in parts)
    actor = None if action.by is None else world.parts.get(action.by)
    is_under_way = isinstance(actor, Element) and actor.busy_until == queued.due and queued.phase not in MISHAPS
    return not is_hidden and (is_under_way or queued.phase == Phase.RESTORE)


def queue_board(world: World, sees_all: bool, shows_speech: bool = True) -> Board:
    """Return the table of the next queued actions, for the web page."""
    shown = [each for each in waiting(world) if sees_all or _is_public(world, each)]
    rows = []
    for due, phase, _, action in shown[:MOST_ROWS]:
        text = in_plain_words(world, action if sees_all and shows_speech else action._replace(text=None, values=None))
        rows.append(Row([world.timestamp(due), text], colour=RED if phase in MISHAPS else ""))
    if len(shown) > MOST_ROWS:
        rows.append(Row(["", f"and {len(shown) - MOST_ROWS:,} more"]))
    return Board("Queued actions", ("Time" if world.clock else "Tick", "Action"), rows)

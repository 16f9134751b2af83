"""Going back to earlier states of a world, in a time that depends only on how many parts have changed."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from emurail.world.parts import Element, Part
from emurail.world.perception import Event
from emurail.world.scheduler import Queued, Scheduler
from emurail.world.world import World


class PartCopy(NamedTuple):
    """A part, and the values that its fields had at some time."""

    part: Part
    fields: dict[str, Any]


class Checkpoint(NamedTuple):
    """A state of a world, which can be restored many times. Most fields are copies of the `World`'s.

    Attributes:
        ended: The reason that an action gave for ending the trial. It does not cover the laws' endings or the limit.
        changed: The parts that have changed since the first checkpoint, by identifier. None stands for a removed one.
    """

    tick: int
    queue: Sequence[Queued]
    is_set_up: bool
    ended: str
    drivers: Mapping[Element, Element]
    inboxes: Mapping[Element, Sequence[Event]]
    last_numbers: Mapping[int, int]
    changed: Mapping[int, PartCopy | None]


class Checkpoints:
    """Takes checkpoints of one world, and restores them in any order. All of its laws must have `rewinds` set.

    Attributes:
        first: The state of the world when this was made.
        originals: Every part as it was then, by identifier.
    """

    def __init__(self, world: World) -> None:
        self.world = world
        self.originals = {part.id: _copy_of(part) for part in world.parts}
        self._changed: Mapping[int, PartCopy | None] = {}  # As in the checkpoint last taken or restored.
        self._journal = world.parts.journal = set[int]()  # The parts that have changed since then.
        self.first = self.take()

    def take(self) -> Checkpoint:
        """Return the world's present state. Call this between ticks."""
        world = self.world
        if self._journal:
            self._changed = changed = dict(self._changed)
            for part_id in self._journal:
                if part := world.parts.get(part_id):
                    changed[part_id] = _copy_of(part)
                elif part_id in self.originals:
                    changed[part_id] = None
                else:
                    changed.pop(part_id, None)
            self._journal.clear()
        return Checkpoint(
            world.tick,
            world.scheduler.pending(),
            world.is_set_up,
            world.ended,
            dict(world.drivers),
            {element: tuple(inbox) for element, inbox in world.perceptions.inboxes.items()},
            dict(world.parts.last_numbers),
            self._changed,
        )

    def restore(self, checkpoint: Checkpoint) -> None:
        """Put the world back as it was at a checkpoint. Its seed stays as it is.

        Of a part that is no element, only the attributes and the description are restored, as rules change no more.
        """
        world = self.world
        self._restore_parts(checkpoint.changed)
        world.parts.last_numbers = dict(checkpoint.last_numbers)
        world.parts.controlled_changes.clear()
        world.scheduler = Scheduler(checkpoint.tick)
        for queued in checkpoint.queue:
            world.scheduler.schedule(queued.action, queued.due - checkpoint.tick, queued.phase)
        world.is_set_up, world.ended = checkpoint.is_set_up, checkpoint.ended
        world.drivers = dict(checkpoint.drivers)
        world.perceptions.inboxes = {element: list(inbox) for element, inbox in checkpoint.inboxes.items()}
        for laws in world.laws.values():
            laws.after_rewind()

    def _restore_parts(self, wanted: Mapping[int, PartCopy | None]) -> None:
        parts, present = self.world.parts, self._changed
        copies = {}  # What each part that differs has to become.
        for part_id in sorted({*self._journal, *present, *wanted}):
            original = self.originals.get(part_id)
            copy = wanted.get(part_id, original)
            if part_id in self._journal or copy is not present.get(part_id, original):
                copies[part_id] = copy

        # All the elements are picked up first, so that a container is empty by the time that it is removed.
        elements = [part for part_id in copies if isinstance(part := parts.get(part_id), Element)]
        for element in elements:
            parts.move(element, None)
        for element in elements:
            copy = copies[element.id]
            if copy is None or copy.part is not element:  # Two histories can give one identifier to different elements.
                parts.remove(element)
        for part, fields in filter(None, copies.values()):
            if isinstance(part, Element):
                part.__dict__ = fields | {"held_by": None}
                parts.move(parts.add(part), fields.get("held_by"), fields.get("position", ""))
                if part.inside:
                    part.inside.name = part.title
            else:
                part.attributes, part.description = fields.get("attributes", {}), fields["description"]
                parts.touch(part)
        self._changed = wanted
        self._journal.clear()


def _copy_of(part: Part) -> PartCopy:
    # A shallow copy will do, since a part's attributes are replaced and never changed in place.
    return PartCopy(part, vars(part).copy())

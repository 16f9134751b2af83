"""Resetting a world to an earlier state, in a time that depends only on how many parts have changed."""

from emurail.world.parts import Element
from emurail.world.scheduler import Scheduler
from emurail.world.world import World


class Checkpoint:
    """A snapshot of a world that can be restored many times. All of the world's laws must have `rewinds` set."""

    def __init__(self, world: World) -> None:
        self.world = world
        self._tick, self._queue = world.tick, world.scheduler.pending()
        self._facts = world.is_set_up, world.ended
        self._drivers = dict(world.drivers)
        self._inboxes = {element: tuple(inbox) for element, inbox in world.perceptions.inboxes.items()}
        self._numbers = dict(world.parts.last_numbers)
        # A shallow copy will do, since a part's attributes are replaced and never changed in place.
        self._parts = {part.id: (part, dict(vars(part))) for part in world.parts}
        self._journal = world.parts.journal = set[int]()

    def restore(self, seed: int) -> None:
        """Put the world back as it was when the checkpoint was made, with a new seed."""
        world, parts = self.world, self.world.parts
        changed = sorted(self._journal)
        present = [part for part_id in changed if isinstance(part := parts.get(part_id), Element)]
        for element in present:
            parts.move(element, None)
        for element in present:
            if element.id not in self._parts:
                parts.remove(element)
        for part, fields in (self._parts[part_id] for part_id in changed if part_id in self._parts):
            if isinstance(part, Element):
                part.__dict__ = fields | {"held_by": None}
                parts.move(parts.add(part), fields.get("held_by"), fields.get("position", ""))
                if part.inside:
                    part.inside.name = part.title
            else:
                part.attributes, part.description = fields.get("attributes", {}), fields["description"]
                parts.touch(part)
        parts.last_numbers = dict(self._numbers)
        self._journal.clear()
        parts.controlled_changes.clear()

        world.seed, world.scheduler = seed, Scheduler(self._tick)
        for queued in self._queue:
            world.scheduler.schedule(queued.action, queued.due - self._tick, queued.phase)
        world.is_set_up, world.ended = self._facts
        world.drivers = dict(self._drivers)
        world.perceptions.inboxes = {element: list(inbox) for element, inbox in self._inboxes.items()}

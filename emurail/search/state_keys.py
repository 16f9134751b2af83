"""Deciding when two states of a search are equal, by reducing each to a hashable key."""

from collections.abc import Callable, Hashable, Mapping

from emurail.laws.written.laws import written_laws
from emurail.world.actions import Action
from emurail.world.checkpoint import Checkpoint, PartCopy
from emurail.world.parts import Element, Ref, Stored, kind_of, outward
from emurail.world.world import World

# The fields of an element that rules can change, apart from its attributes, place, score and `busy_until`.
ELEMENT_FIELDS = ("template", "name", "description", "position", "hidden", "fixed", "skills", "finished")

Renaming = Callable[[int], int]  # Takes a part's identifier, and gives what stands for it in a key.


class StateKeys:
    """Makes the keys of one world's checkpoints. A key leaves out the tick and the scores if no rule depends on them.

    Elements that were created during the search stand in a key by their order of creation, not by their identifiers.
    Otherwise a world that creates and destroys things would never come back to a state.
    """

    def __init__(self, world: World, originals: Mapping[int, PartCopy], resample: bool) -> None:
        needs = written_laws(world).dependencies
        has_fixed_luck = needs.chance and not resample  # Then the draws follow from the tick and the identifiers.
        self._tick_counts, self._identifiers_count = needs.tick or has_fixed_luck, needs.identifiers or has_fixed_luck
        self._score_counts, self._period = needs.scores, needs.period
        self._originals = originals
        rename = self._renaming({})
        self._original_keys = {part_id: self._part_key(copy, rename) for part_id, copy in originals.items()}
        self._busy_at_first = {part_id: copy for part_id, copy in originals.items() if copy.fields.get("busy_until")}

    def key(self, checkpoint: Checkpoint) -> Hashable:
        tick, rename = checkpoint.tick, self._renaming(checkpoint.changed)
        parts = frozenset(
            (rename(part_id), key)
            for part_id, copy in checkpoint.changed.items()
            if (key := copy and self._part_key(copy, rename)) != self._original_keys.get(part_id)
        )
        busy = frozenset(
            (rename(part_id), copy.fields["busy_until"] - tick)
            for part_id, copy in {**self._busy_at_first, **checkpoint.changed}.items()
            if copy and copy.fields.get("busy_until", 0) > tick
        )
        queue = tuple((queued.due - tick, _action_key(queued.action, rename)) for queued in checkpoint.queue)
        numbers = frozenset(checkpoint.last_numbers.values()) if self._identifiers_count else None
        return parts, busy, queue, numbers, tick if self._tick_counts else tick % self._period

    def _renaming(self, changed: Mapping[int, PartCopy | None]) -> Renaming:
        """Number the created elements -2, -3 and so on. Any that has been destroyed again is -1."""
        created = sorted(part_id for part_id in changed if part_id not in self._originals)
        ranks = {part_id: -rank for rank, part_id in enumerate(created, 2)}

        def rename(part_id: int) -> int:
            is_kept = self._identifiers_count or part_id in self._originals or kind_of(part_id) != Element.kind
            return part_id if is_kept else ranks.get(part_id, -1)

        return rename

    def _part_key(self, copy: PartCopy, rename: Renaming) -> Hashable:
        part, fields = copy
        attributes = _values_key(fields.get("attributes", {}), rename)
        if not isinstance(part, Element):
            return attributes, fields["description"]
        place = fields.get("held_by")
        score = fields.get("_score", 0) if self._score_counts else 0
        others = [fields[name] if name in fields else getattr(Element, name) for name in ELEMENT_FIELDS]
        return attributes, place and rename(outward(place).id), score, *others


def _action_key(action: Action, rename: Renaming) -> Hashable:
    parts = [part_id and rename(part_id) for part_id in (action.by, action.on, action.to)]
    return action.verb, *parts, action.duration, action.text, _values_key(action.values or {}, rename)


def _values_key(values: Mapping[str, Stored], rename: Renaming) -> Hashable:
    return frozenset((name, _value_key(value, rename)) for name, value in values.items())


def _value_key(value: Stored, rename: Renaming) -> Hashable:
    if isinstance(value, tuple):
        return tuple(_value_key(item, rename) for item in value)
    return Ref(rename(value.id)) if isinstance(value, Ref) else repr(value)  # By repr, since True == 1.

"""Undoing the changes that TEMPORARILY makes, including those that overlap."""

from collections.abc import Mapping, Sequence

from emurail.laws.written import values
from emurail.laws.written.builtin_properties import getter, setter
from emurail.laws.written.values import EvaluationError, Value, shown
from emurail.world.actions import Action, Phase, Rule, RuleError
from emurail.world.laws import Property
from emurail.world.parts import Part, Stored
from emurail.world.world import World

UNDO = "undo/change"

Layer = Mapping[str, Stored]  # One temporary change: its name, value and number, and the value from before them all.


class TemporaryChanges:
    """Tracks temporary changes, and supplies the rule that undoes them.

    If temporary changes to one attribute overlap, the newest applies. When all have expired, the original value
    returns. A numeric change such as `+=` is instead undone by subtracting the difference that it made.
    """

    def __init__(self, world: World, properties: Mapping[str, Sequence[Property]]) -> None:
        self.world = world
        self.rule = Rule(UNDO, self._undo, Phase.RESTORE, {"on": Part, "values": dict})
        self._properties = properties
        self._layers: dict[tuple[int | None, Stored], list[Layer]] = {}  # By part and attribute; all are in the queue.

    def begin(self) -> None:
        """Rebuild the table of changes in force from the undo actions in the queue."""
        self._layers = {}
        for *_, action in self.world.scheduler.pending():
            if action.verb == UNDO and action.values and "added" not in action.values:
                self._layers.setdefault((action.on, action.values.get("name")), []).append(action.values)

    def subtract_action(self, part: Part, name: str, before: Value, value: Value) -> Action:
        """Return the action that undoes an addition by subtracting it, whatever else has been added by then."""
        return Action(UNDO, on=part.id, values={"name": name, "added": values.bounded(value - values.number(before))})

    def restore_action(self, part: Part, name: str, before: Value, value: Value) -> Action:
        """Record a change that has just been made, and return the action that undoes it."""
        layers = self._layers.setdefault((part.id, name), [])
        original = layers[0].get("original") if layers else values.stored(before)
        number = max(map(_number, layers), default=0) + 1
        layer = {"name": name, "value": values.stored(value), "original": original, "layer": number}
        layers.append({key: kept for key, kept in layer.items() if kept is not None})
        return Action(UNDO, on=part.id, values=layers[-1])

    def _undo(self, action: Action) -> None:
        part, layer = self.world.part(action.on, Part), action.values or {}
        name = str(layer.get("name"))
        others = [other for other in self._layers.pop((part.id, name), ()) if other != layer]
        if others:
            self._layers[part.id, name] = others
        kept = max(others, key=_number).get("value") if others else layer.get("original")
        value = values.revived(kept, self.world.parts)
        try:
            properties = self._properties.get(name, ())
            if "added" in layer:
                now = getter(self.world, name, properties)(part)
                value = values.bounded(values.number(now) - values.number(layer["added"]))
            setter(self.world, name, properties)(part, value)
        except EvaluationError as error:
            raise RuleError(UNDO, f"a change to {shown(part)}.{name} cannot be undone: {error}.") from None
        if self.world.trace:
            self.world.trace(f"a change wears off: {shown(part)}.{name} = {shown(value)}")


def _number(layer: Layer) -> int:
    number = layer.get("layer")
    return number if isinstance(number, int) else 0

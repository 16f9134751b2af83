"""SENSE definitions: values that are computed for an element and given to its controller."""

from emurail.language.schema import Entry
from emurail.laws.text import in_words, sentence
from emurail.laws.written.action_definitions import ACTING, acting
from emurail.laws.written.field_compilers import expression
from emurail.laws.written.scopes import CompileContext
from emurail.laws.written.values import Value, items, named
from emurail.world.laws import Form
from emurail.world.parts import Element

OWN_PLACE = ("here", "actor.location")
OWN_POSITION = {f"{place}.{name}" for place in OWN_PLACE for name in ("row", "column")}


class Sense:
    """One compiled SENSE. `tells_place` says whether its value is, or is made from, the position of its element."""

    def __init__(self, entry: Entry, context: CompileContext) -> None:
        scope = context.scope(f"SENSE {entry.label}", entry.spot, ACTING)
        self.name, self.is_discrete = entry.label, entry.get("DISCRETE", True)
        self._budget, self._parts = scope.budget, context.world.parts
        self._value = expression(entry, "VALUE", scope)
        root = entry["VALUE"].root if "VALUE" in entry else None
        self.tells_place = bool(
            root and (root.path in OWN_PLACE or any(each.path in OWN_POSITION for each in root.walk()))
        )
        self._text = expression(entry, "TEXT", scope.within("value")) if "TEXT" in entry else None
        self._carried = expression(entry, "CARRIED", scope.within("value")) if "CARRIED" in entry else None
        self._length = entry.get("LENGTH")
        self._among = expression(entry, "AMONG", context.scope(f"SENSE {entry.label}", entry.spot))

    def form(self) -> Form:
        """Return the sense's possible values and its length, from which observation spaces are built."""
        among = self._budget.ask(self._among, {})
        return Form(None if among is None else [named(each, self._parts) for each in items(among)], self._length)

    def value(self, variables: dict[str, Value]) -> object:
        """Return its value for the element that `acting` has given the variables of."""
        return named(self._budget.ask(self._value, variables), self._parts)

    def feeling(self, element: Element) -> str:
        """Describe the sense's value to a player. Return "" if it has no TEXT, or the value is false, none or empty."""
        value = self._text and self._budget.ask(self._value, acting(element))
        if self._text is None or value is None or value is False or value in ("", ()):
            return ""
        return sentence(in_words(self._budget.ask(self._text, acting(element) | {"value": value})))

    def carried(self, element: Element) -> str:
        """Name what the sense counts, for `inventory`. Return "" without CARRIED, or if the value is 0 or empty."""
        if self._carried is None or not (value := self._budget.ask(self._value, acting(element))):
            return ""
        return in_words(self._budget.ask(self._carried, acting(element) | {"value": value}))

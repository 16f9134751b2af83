"""Senses that files define."""

from emurail.language.schema import Entry
from emurail.laws.text import in_words, sentence
from emurail.laws.written.actions import ACTING, acting
from emurail.laws.written.common_couples import expression
from emurail.laws.written.scopes import CompileContext
from emurail.laws.written.values import items, named
from emurail.world.laws import Form
from emurail.world.parts import Element


class Sense:
    def __init__(self, entry: Entry, book: CompileContext) -> None:
        scope = book.scope(f"SENSE {entry.label}", entry.spot, ACTING)
        self.name, self.is_discrete = entry.label, entry.get("DISCRETE", True)
        self._account, self._parts = scope.account, book.world.parts
        self._value = expression(entry, "VALUE", scope)
        self._text = expression(entry, "TEXT", scope.within("value")) if "TEXT" in entry else None
        self._length = entry.get("LENGTH")
        self._among = expression(entry, "AMONG", book.scope(f"SENSE {entry.label}", entry.spot))

    def form(self) -> Form:
        among = self._account.ask(self._among, {})
        return Form(None if among is None else [named(each, self._parts) for each in items(among)], self._length)

    def value(self, element: Element) -> object:
        return named(self._account.ask(self._value, acting(element)), self._parts)

    def feeling(self, element: Element) -> str:
        """The sense in words; nothing if it has no text, or its value is false, none or empty."""
        value = self._text and self._account.ask(self._value, acting(element))
        if self._text is None or value is None or value is False or value in ("", ()):
            return ""
        return sentence(in_words(self._account.ask(self._text, acting(element) | {"value": value})))

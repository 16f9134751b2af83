"""Each visitor's results in a served world, summed from what its laws credit to them."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from emurail.errors import EmurailError
from emurail.world.part_registry import folded
from emurail.world.parts import Element

RESULTS = "results.json"  # In a save.
MOST_GUESTS = 500  # Past this, the guest who was credited least recently is dropped.


class ResultTotals(NamedTuple):
    """One person's name, and the running total of each of their figures."""

    name: str
    totals: dict[str, float]  # By figure.


class VisitorResults:
    """The results of everyone who has visited a world. Members, who have accounts, are kept apart from guests."""

    def __init__(self) -> None:
        self._members: dict[str, ResultTotals] = {}  # Those with accounts, by folded name.
        self._guests: dict[str, ResultTotals] = {}
        self._namesakes: set[str] = set()  # Members whose name a guest has used since they last came.

    def __bool__(self) -> bool:
        return bool(self._members or self._guests)

    def load(self, kept: str | bytes, place: str = RESULTS) -> None:
        """Add the results that `packed` serialised. `place` names their file in an error."""
        try:
            tables = json.loads(kept or "{}")
            for key, table in (("members", self._members), ("guests", self._guests)):
                for name, totals in tables.get(key, {}).items():
                    table[folded(name)] = ResultTotals(name, {figure: value + 0 for figure, value in totals.items()})
            self._namesakes |= set(map(folded, tables.get("namesakes", ())))
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise EmurailError(f"{place} is not a table of results in JSON. Mend it, or remove it.") from None

    def all_totals(self) -> list[tuple[ResultTotals, bool]]:
        """Return the totals of everyone who has any, each with whether that person had an account."""
        tables = (self._members, True), (self._guests, False)
        return [(tally, is_member) for table, is_member in tables for tally in table.values() if tally.totals]

    def admit(self, name: str, has_account: bool) -> None:
        """Note that someone has entered. A guest and a member with the same name have separate results."""
        key = folded(name)
        if has_account:
            self._members.setdefault(key, ResultTotals(name, {}))
            self._namesakes.discard(key)
        elif key in self._members:
            self._namesakes.add(key)

    def register(self, name: str) -> None:
        """Turn a guest into a member, who keeps the guest's results."""
        self.admit(name, has_account=True)
        if guest := self._guests.pop(folded(name), None):
            _add(self._members[folded(name)], guest.totals)

    def credit(self, person: Element, figures: Mapping[str, float]) -> None:
        key = folded(person.title)
        if key in self._namesakes or (tally := self._members.get(key)) is None:
            tally = self._guests[key] = self._guests.pop(key, ResultTotals(person.title, {}))
        _add(tally, figures)
        if len(self._guests) > MOST_GUESTS:
            del self._guests[next(iter(self._guests))]

    def packed(self) -> bytes:
        tables: dict[str, object] = {"members": dict(self._members.values()), "guests": dict(self._guests.values())}
        if self._namesakes:
            tables["namesakes"] = sorted(self._namesakes)
        return f"{json.dumps(tables)}\n".encode()


def _add(tally: ResultTotals, figures: Mapping[str, float]) -> None:
    for figure, value in figures.items():
        tally.totals[figure] = tally.totals.get(figure, 0) + value

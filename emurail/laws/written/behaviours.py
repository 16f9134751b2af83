"""Controllers that files define: condition-action rules with a memory. They know only what their elements sense."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from enum import Enum
from fractions import Fraction
from random import Random

from emurail.language.attributes import read_values
from emurail.language.expressions import tidy
from emurail.language.load_context import Reading
from emurail.language.schema import Entry
from emurail.laws.written import values
from emurail.laws.written.assignments import assignment
from emurail.laws.written.common_couples import expression
from emurail.laws.written.effect_runner import where
from emurail.laws.written.expression_compiler import explainer
from emurail.laws.written.scopes import KEPT, CompileContext, Scope
from emurail.laws.written.values import EvaluationError, Value
from emurail.world.parts import Stored

GIVEN = ("score", "reward", "commands", "heard")  # What every behaviour knows, besides the tick.


class _Rule:
    def __init__(self, entry: Entry, scope: Scope, memory: Collection[str]) -> None:
        self.entry = entry
        self.holds = expression(entry, "WHEN", scope, True)
        self.explain = explainer(entry["WHEN"].root, scope) if "WHEN" in entry else lambda frame: ""
        self.command = expression(entry, "DO", scope) if "DO" in entry else None
        if "DO" in entry:
            scope.book.commands.append(entry["DO"].root)
        self.changes = []
        for change, spot in entry.all("SET"):
            if change.root.operands[0].path in memory:
                self.changes.append(assignment(change.root, scope))
            else:
                scope.complain(spot, "a behaviour can set only what is in its MEMORY", "Add it: MEMORY { name 0 }.")


class Behaviour:
    def __init__(self, entry: Entry, reading: Reading, book: CompileContext, senses: Collection[str]) -> None:
        self.name, self.world = entry.label, book.world
        block = entry.block("MEMORY")
        self.memory: dict[str, Stored] = dict.fromkeys(name.lower() for name in block.items)
        for name, (item, *_) in block.items.items():
            if name.lower() in (*senses, *GIVEN, *KEPT):
                book.problems.add(item.spot, f"{name.lower()} has a meaning of its own", "Choose another name.")
            elif any(node.kind not in ("constant", "list") for node in item.value.root.walk()):
                book.problems.add(item.spot, "a memory holds numbers, texts and lists of them, not parts")
        self.memory |= read_values(reading, block, None) if not book.problems.errors else {}
        self._blank = dict.fromkeys(senses)
        scope = replace(book.scope(f"BEHAVIOUR {self.name}", entry.spot, (*senses, *GIVEN, *self.memory)), blind=True)
        self._account = scope.account
        self._rules = [_Rule(item.value, scope, self.memory) for item in entry.all("RULE")]

    def decide(self, whose: str, known: Mapping[str, object], memory: dict[str, Value], luck: Random) -> str | None:
        """Run the rules in order, up to the first that holds and has a DO. Raises `RuleError`."""
        frame = self._account.aside(self._blank | {name: _plain(value) for name, value in known.items()} | memory, luck)
        command = None
        try:
            for rule in self._rules:
                if rule.holds(frame):
                    if trace := self.world.trace:
                        name = f"RULE {rule.entry.label}".strip()
                        trace(
                            f"{name} of {self.name} fires for {whose} ({where(rule.entry.spot)}){rule.explain(frame)}"
                        )
                    command = rule.command and rule.command(frame)
                    for change in rule.changes:
                        change(frame)
                    if rule.command:
                        break
            memory.update((name, frame[name]) for name in self.memory)
            return None if command is None else values.text(command)
        except EvaluationError as fault:
            raise self._account.error(fault) from None


def _plain(value: object) -> Value:
    if isinstance(value, Enum):
        return value.name.lower().replace("_", "-")
    return tidy(float(value)) if isinstance(value, Fraction) else value

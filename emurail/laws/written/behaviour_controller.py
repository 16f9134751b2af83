"""BEHAVIOUR definitions: controllers made of condition-action rules and a memory.

A behaviour knows only what its element senses, and cannot look at the world.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from enum import Enum
from fractions import Fraction

from emurail.language.attributes import read_values
from emurail.language.expressions import tidy
from emurail.language.load_context import Reading
from emurail.language.schema import Entry
from emurail.laws.written import values
from emurail.laws.written.assignment_effects import assignment
from emurail.laws.written.effect_runner import where
from emurail.laws.written.expression_compiler import explainer, uses_randomness
from emurail.laws.written.field_compilers import expression
from emurail.laws.written.scopes import RESERVED_NAMES, CompileContext, Scope
from emurail.laws.written.values import EvaluationError, Value
from emurail.world.parts import Element, Stored

PURPOSE = "controller"  # Of a behaviour's random numbers.
COMMON_SENSES = ("score", "reward", "commands", "heard")  # What every behaviour knows, besides the tick.
_PLAIN = frozenset((bool, int, str, tuple))


class _Rule:
    """One compiled RULE: its condition (WHEN), its command (DO) and its changes to the memory (SET)."""

    def __init__(self, entry: Entry, scope: Scope, memory: Collection[str]) -> None:
        self.entry = entry
        self.holds = expression(entry, "WHEN", scope, True)
        self.explain = explainer(entry["WHEN"].root, scope) if "WHEN" in entry else lambda frame: ""
        self.command = expression(entry, "DO", scope) if "DO" in entry else None
        if "DO" in entry:
            scope.context.commands.append(entry["DO"].root)
        self.roots = [item.value.root for items in entry.items.values() for item in items]
        self.changes = []
        for change, spot in entry.all("SET"):
            if change.root.operands[0].path in memory:
                self.changes.append(assignment(change.root, scope))
            else:
                scope.add_problem(spot, "a behaviour can set only what is in its MEMORY", "Add it: MEMORY { name 0 }.")


class Behaviour:
    """A compiled BEHAVIOUR. `memory` holds the initial values; each controller passes its own copy to `decide`."""

    def __init__(self, entry: Entry, reading: Reading, context: CompileContext, senses: Collection[str]) -> None:
        self.name, self.world = entry.label, context.world
        block = entry.block("MEMORY")
        self.memory: dict[str, Stored] = dict.fromkeys(name.lower() for name in block.items)
        for name, (item, *_) in block.items.items():
            if name.lower() in (*senses, *COMMON_SENSES, *RESERVED_NAMES):
                context.problems.add(item.spot, f"{name.lower()} has a meaning of its own", "Choose another name.")
            elif any(node.kind not in ("constant", "list") for node in item.value.root.walk()):
                context.problems.add(item.spot, "a memory holds numbers, texts and lists of them, not parts")
        self.memory |= read_values(reading, block, None) if not context.problems.errors else {}
        self._blank = dict.fromkeys(senses)
        scope = replace(
            context.scope(f"BEHAVIOUR {self.name}", entry.spot, (*senses, *COMMON_SENSES, *self.memory)),
            senses_only=True,
        )
        self._budget = scope.budget
        self._rules = [_Rule(item.value, scope, self.memory) for item in entry.all("RULE")]
        self.reads_commands = "commands" in scope.used
        self._is_random = any(map(uses_randomness, (root for rule in self._rules for root in rule.roots)))

    def decide(self, element: Element, known: Mapping[str, object], memory: dict[str, Value]) -> str | None:
        """Run the rules in order, up to the first that holds and has a DO, and return that rule's command.

        Return None if there is no such rule. `memory` is updated in place. Raises `RuleError`.
        """
        rng = self.world.draws(PURPOSE, element.id) if self._is_random else None
        frame = self._budget.query_frame(
            self._blank
            | {name: each if type(each) in _PLAIN else _plain(each) for name, each in known.items()}
            | memory,
            rng,
        )
        command = None
        try:
            for rule in self._rules:
                if rule.holds(frame):
                    if trace := self.world.trace:
                        name = f"RULE {rule.entry.label}".strip()
                        location, element_name = where(rule.entry.spot), self.world.parts.reference(element)
                        trace(f"{name} of {self.name} fires for {element_name} ({location}){rule.explain(frame)}")
                    command = rule.command and rule.command(frame)
                    for change in rule.changes:
                        change(frame)
                    if rule.command:
                        break
            for name in self.memory:
                memory[name] = frame[name]
            return None if command is None else values.text(command)
        except EvaluationError as error:
            raise self._budget.error(error) from None


def _plain(value: object) -> Value:
    """Convert a sense's value to a type that expressions can use."""
    if isinstance(value, Enum):
        return value.name.lower().replace("_", "-")
    return tidy(float(value)) if isinstance(value, Fraction) else value

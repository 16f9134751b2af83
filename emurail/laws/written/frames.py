"""One run of a rule: its variables, its luck and what is left of its budget."""

from collections.abc import Callable
from random import Random

from emurail.language.diagnostics import SourceLocation
from emurail.laws.written.values import EvaluationError, Value
from emurail.world import chance
from emurail.world.actions import RuleError
from emurail.world.parts import Part
from emurail.world.world import World

DEFAULT_BUDGET = 1_000_000


class Frame(dict[str, Value]):
    __slots__ = ("_random", "account")
    account: "Budget"
    _random: Random

    def spend(self, steps: int) -> None:
        account = self.account
        account.left -= steps
        if account.left < 0:
            raise EvaluationError(
                f"it ran past the budget of {account.budget:,} steps in one tick. BUDGET in WORLD sets that"
            )

    @property
    def random(self) -> Random:
        if not hasattr(self, "_random"):
            self._random = self.account.luck(self.get("actor"))
        return self._random


Evaluator = Callable[[Frame], Value]


class Budget:
    """What one rule has used of its steps and of its luck in the present tick."""

    __slots__ = ("budget", "draws", "left", "name", "spot", "tick", "world")

    def __init__(self, world: World, name: str, spot: SourceLocation, budget: int) -> None:
        self.world, self.name, self.spot, self.budget = world, name, spot, budget
        self.renew()

    def renew(self) -> None:
        self.tick, self.left = self.world.tick, self.budget
        self.draws: dict[int, int] = {}  # By actor, so that two runs in one tick do not draw alike.

    def frame(self, variables: dict[str, Value]) -> Frame:
        """For a run that changes the world."""
        if self.tick != self.world.tick:
            self.renew()
        frame = Frame(variables)
        frame.account = self
        return frame

    def aside(self, variables: dict[str, Value], luck: Random | None = None) -> Frame:
        """For a run that only asks. However often it is made, it leaves no mark on any other."""
        frame = Frame(variables)
        frame.account = Budget(self.world, self.name, self.spot, self.budget)
        if luck:
            frame._random = luck
        return frame

    def ask(self, evaluate: Evaluator, variables: dict[str, Value]) -> Value:
        try:
            return evaluate(self.aside(variables))
        except EvaluationError as fault:
            raise self.error(fault) from None

    def luck(self, actor: object) -> Random:
        whose = actor.id if isinstance(actor, Part) else 0
        count = self.draws[whose] = self.draws.get(whose, 0) + 1
        return chance.generator(self.world.seed, f"{self.name} {count}", whose, self.world.tick)

    def error(self, fault: EvaluationError) -> RuleError:
        return RuleError(
            self.name, f"{fault.spot or self.spot}: {self.name} failed at tick {self.world.tick}: {fault}."
        )

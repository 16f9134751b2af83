"""The run-time state of a rule: its variables, its random generator and its step budget."""

from collections.abc import Callable

from emurail.language.diagnostics import DRAFT, SourceLocation
from emurail.laws.written.values import EvaluationError, Value
from emurail.world.actions import RuleError
from emurail.world.chance import Draws
from emurail.world.parts import Part
from emurail.world.world import World

DEFAULT_BUDGET = 1_000_000


class Frame(dict[str, Value]):
    """The variables of one run of a rule, by name, with access to the rule's budget and to a random generator.

    `account` is what the run's steps are taken from: the budget, or for a read-only run an allowance of its own.
    """

    __slots__ = ("_random", "account", "budget")
    budget: "Budget"
    account: "Account"
    _random: Draws | None

    def spend(self, steps: int) -> None:
        """Charge steps to the rule's budget. Raises `EvaluationError` when that is used up."""
        account = self.account
        account.left -= steps
        if account.left < 0:
            raise self.budget.overrun()

    @property
    def random(self) -> Draws:
        """The generator for this run, which is made on first use."""
        if self._random is None:
            self._random = self.budget.new_rng(self.get("actor"), is_counted=self.account is self.budget)
        return self._random


Evaluator = Callable[[Frame], Value]


class Account:
    """A number of steps that are left."""

    __slots__ = ("left",)
    left: int


class Budget(Account):
    """Per-tick counters for one rule: its remaining steps, and how many random generators it has made."""

    __slots__ = ("draws", "limit", "name", "spot", "tick", "world")

    def __init__(self, world: World, name: str, spot: SourceLocation, limit: int) -> None:
        self.world, self.name, self.spot, self.limit = world, name, spot, limit
        self.tick, self.left = -1, limit
        self.draws: dict[int, int] = {}  # Generators made, by actor, so that each run gets another.

    def frame(self, variables: dict[str, Value]) -> Frame:
        """Return a frame for a run that may change the world. All such runs in one tick share this budget."""
        if self.tick != (tick := self.world.scheduler.tick):
            self.tick, self.left, self.draws = tick, self.limit, {}
        frame = Frame(variables)
        frame.budget = frame.account = self
        frame._random = None
        return frame

    def query_frame(self, variables: dict[str, Value], rng: Draws | None = None) -> Frame:
        """Return a frame for a read-only run. It has steps of its own, so queries never affect the simulation."""
        frame = Frame(variables)
        frame.budget, frame.account, frame._random = self, Account(), rng
        frame.account.left = self.limit
        return frame

    def ask(self, evaluate: Evaluator, variables: dict[str, Value]) -> Value:
        """Evaluate an expression in a read-only frame. Raises `RuleError`."""
        try:
            return evaluate(self.query_frame(variables))
        except EvaluationError as error:
            raise self.error(error) from None

    def new_rng(self, actor: object, is_counted: bool) -> Draws:
        """Return a new generator, keyed by the seed, the rule, the actor, the tick and how many came before it."""
        actor_id, count = actor.id if isinstance(actor, Part) else 0, 1
        if is_counted:
            count = self.draws[actor_id] = self.draws.get(actor_id, 0) + 1
        return self.world.draws(self.name, actor_id, count)

    def overrun(self) -> EvaluationError:
        return EvaluationError(f"it ran past the budget of {self.limit:,} steps in one tick. BUDGET in WORLD sets that")

    def error(self, error: EvaluationError) -> RuleError:
        """Turn an evaluation error into a `RuleError` that names the rule, its location and the tick."""
        spot = error.spot or self.spot
        where = f"in `{spot.source.lines[spot.line - 1][:80]}`" if spot.source.name.startswith(DRAFT) else spot
        return RuleError(self.name, f"{where}: {self.name} failed at {self.world.when()}: {error}.")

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
    """The variables of one run of a rule, by name, with access to the rule's budget and to a random generator."""

    __slots__ = ("_random", "budget")
    budget: "Budget"
    _random: Draws

    def spend(self, steps: int) -> None:
        """Charge steps to the rule's budget. Raises `EvaluationError` when that is used up."""
        budget = self.budget
        budget.left -= steps
        if budget.left < 0:
            raise EvaluationError(
                f"it ran past the budget of {budget.limit:,} steps in one tick. BUDGET in WORLD sets that"
            )

    @property
    def random(self) -> Draws:
        """The generator for this run, which is made on first use."""
        if not hasattr(self, "_random"):
            self._random = self.budget.new_rng(self.get("actor"))
        return self._random


Evaluator = Callable[[Frame], Value]


class Budget:
    """Per-tick counters for one rule: its remaining steps, and how many random generators it has made."""

    __slots__ = ("draws", "left", "limit", "name", "spot", "tick", "world")

    def __init__(self, world: World, name: str, spot: SourceLocation, limit: int) -> None:
        self.world, self.name, self.spot, self.limit = world, name, spot, limit
        self.renew()

    def renew(self) -> None:
        self.tick, self.left = self.world.tick, self.limit
        self.draws: dict[int, int] = {}  # Generators made, by actor, so that each run gets another.

    def frame(self, variables: dict[str, Value]) -> Frame:
        """Return a frame for a run that may change the world. All such runs in one tick share this budget."""
        if self.tick != self.world.tick:
            self.renew()
        frame = Frame(variables)
        frame.budget = self
        return frame

    def query_frame(self, variables: dict[str, Value], rng: Draws | None = None) -> Frame:
        """Return a frame for a read-only run. It has a fresh budget, so queries never affect the simulation."""
        frame = Frame(variables)
        frame.budget = Budget(self.world, self.name, self.spot, self.limit)
        if rng:
            frame._random = rng
        return frame

    def ask(self, evaluate: Evaluator, variables: dict[str, Value]) -> Value:
        """Evaluate an expression in a read-only frame. Raises `RuleError`."""
        try:
            return evaluate(self.query_frame(variables))
        except EvaluationError as error:
            raise self.error(error) from None

    def new_rng(self, actor: object) -> Draws:
        """Return a new generator, keyed by the seed, the rule, the actor, the tick and how many came before it."""
        actor_id = actor.id if isinstance(actor, Part) else 0
        count = self.draws[actor_id] = self.draws.get(actor_id, 0) + 1
        return self.world.draws(self.name, actor_id, count)

    def error(self, error: EvaluationError) -> RuleError:
        """Turn an evaluation error into a `RuleError` that names the rule, its location and the tick."""
        spot = error.spot or self.spot
        where = f"in `{spot.source.lines[spot.line - 1][:80]}`" if spot.source.name.startswith(DRAFT) else spot
        return RuleError(self.name, f"{where}: {self.name} failed at {self.world.when()}: {error}.")

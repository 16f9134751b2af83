"""Running a rule's compiled effects, either at once or later from the scheduler's queue."""

from collections import Counter
from collections.abc import Callable, Collection

from emurail.language.diagnostics import SourceLocation
from emurail.laws.text import sentence
from emurail.laws.written import values
from emurail.laws.written.call_frames import Budget, Frame
from emurail.laws.written.values import EvaluationError, Value, shown
from emurail.world.actions import Action, Refusal, Rule
from emurail.world.parts import Element
from emurail.world.world import World

LONGEST_QUEUE = 200_000

Effect = Callable[[Frame], None]


class UnmetCondition(Refusal):
    """The refusal that a failed REQUIRE raises. If a trace is kept, `cause` gives its location and values."""

    cause = ""


def where(spot: SourceLocation) -> str:
    return f"{spot.source.name}:{spot.line}"


def perform(
    budget: Budget, effect: Effect, variables: dict[str, Value], spot: SourceLocation, doing: str = "fires"
) -> bool:
    """Run compiled effects, and return whether they ran to their end.

    A `Refusal` stops them and is told to the actor. An `EvaluationError` is raised as a `RuleError`. `doing` is the
    verb for the trace; if it is empty, the start is not traced.
    """
    world = budget.world
    if world.trace and doing:
        told = ", ".join(f"{name} = {shown(value)}" for name, value in variables.items() if value is not None)
        line = f"{budget.name} {doing} ({where(spot)})"
        world.trace(f"{line}, with {told}" if told else line)
    try:
        effect(budget.frame(variables))
    except EvaluationError as error:
        raise budget.error(error) from None
    except Refusal as refusal:
        if isinstance(actor := variables.get("actor"), Element) and str(refusal):
            world.perceptions.tell(actor, sentence(str(refusal)))
        if world.trace:
            cause = refusal.cause if isinstance(refusal, UnmetCondition) else f"({where(spot)})"
            world.trace(f"{budget.name} is refused {cause}: {refusal}".removesuffix(": "))
        return False
    return True


class EffectRunner:
    """Schedules delayed effects.

    Each delayed block gets a `Rule` with a verb of its own, so that it can wait in the queue as a plain `Action`.
    """

    def __init__(self, world: World) -> None:
        self.world = world
        self.rules: list[Rule] = []
        self._budgets: dict[str, Budget] = {}  # By verb.
        self.block_counts: Counter[str] = Counter()  # How many delayed blocks each rule has, by its verbs' stem.

    def verb(self, stem: str) -> str:
        """Return a new, unique verb: `stem/1`, `stem/2` and so on."""
        self.block_counts[stem] += 1
        return f"{stem}/{self.block_counts[stem]}"

    def later(
        self, verb: str, budget: Budget, effect: Effect, kept: Collection[str], spot: SourceLocation, doing: str
    ) -> Callable[[dict[str, Value], int], None]:
        """Register a delayed block, and return a function `queue(variables, delay)` that schedules one run of it.

        Only the variables that are named in `kept` are stored with the queued action.
        """
        parts, kept = self.world.parts, sorted(kept)

        def apply(action: Action) -> None:
            given = action.values or {}
            perform(budget, effect, {name: values.revived(given.get(name), parts) for name in kept}, spot, doing)

        def queue(variables: dict[str, Value], delay: int) -> None:
            given = {name: values.stored(variables[name]) for name in kept if variables.get(name) is not None}
            self.schedule(Action(verb, values=given or None), delay)

        self._budgets[verb] = budget
        self.rules.append(Rule(verb, apply, needs={"values": dict}, optional=["values"]))
        return queue

    def schedule(self, action: Action, delay: int) -> None:
        """Queue an action. If the queue is full, cancel the actions of the rule that filled it, and raise an error."""
        scheduler = self.world.scheduler
        if len(scheduler) >= LONGEST_QUEUE:
            waiting = Counter(self._budgets.get(queued.action.verb) for queued in scheduler.pending())
            culprit = waiting.most_common(1)[0][0]
            error = EvaluationError(f"it filled the queue, which holds {LONGEST_QUEUE:,} actions")
            if culprit is None:
                raise error
            # A served world keeps running after the error, so its queue must not stay full.
            scheduler.cancel(lambda other: self._budgets.get(other.verb) is culprit)
            raise culprit.error(error)
        self.world.schedule(action, delay)

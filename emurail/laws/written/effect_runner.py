"""Running a rule's effects, at once or from the queue."""

from collections import Counter
from collections.abc import Callable, Collection

from emurail.language.diagnostics import SourceLocation
from emurail.laws.text import sentence
from emurail.laws.written import values
from emurail.laws.written.frames import Budget, Frame
from emurail.laws.written.values import EvaluationError, Value, shown
from emurail.world.actions import Action, Refusal, Rule
from emurail.world.parts import Element
from emurail.world.world import World

LONGEST_QUEUE = 200_000

Effect = Callable[[Frame], None]


class UnmetCondition(Refusal):
    """A condition does not hold. `cause` gives its place and its values, if a trace is kept."""

    cause = ""


def where(spot: SourceLocation) -> str:
    return f"{spot.source.name}:{spot.line}"


def perform(
    account: Budget, effect: Effect, variables: dict[str, Value], spot: SourceLocation, doing: str = "fires"
) -> bool:
    """Whether the effects ran to their end. A refusal goes to the actor, and a fault is raised as a `RuleError`."""
    world = account.world
    if world.trace and doing:
        told = ", ".join(f"{name} = {shown(value)}" for name, value in variables.items() if value is not None)
        world.trace(f"{account.name} {doing} ({where(spot)}){told and ', with '}{told}")
    try:
        effect(account.frame(variables))
    except EvaluationError as fault:
        raise account.error(fault) from None
    except Refusal as refusal:
        if isinstance(actor := variables.get("actor"), Element) and str(refusal):
            world.perceptions.tell(actor, sentence(str(refusal)))
        if world.trace:
            cause = refusal.cause if isinstance(refusal, UnmetCondition) else f"({where(spot)})"
            world.trace(f"{account.name} is refused {cause}: {refusal}".removesuffix(": "))
        return False
    return True


class EffectRunner:
    """Gives each block of effects that runs later a rule of its own, so that it can wait in the queue as plain data."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.rules: list[Rule] = []
        self._accounts: dict[str, Budget] = {}  # By verb.
        self._counts: Counter[str] = Counter()

    def verb(self, stem: str) -> str:
        self._counts[stem] += 1
        return f"{stem}/{self._counts[stem]}"

    def later(
        self, verb: str, account: Budget, effect: Effect, kept: Collection[str], spot: SourceLocation, doing: str
    ) -> Callable[[dict[str, Value], int], None]:
        """Gives a function that queues the effects with a delay, and with those variables that are to be `kept`."""
        parts, kept = self.world.parts, sorted(kept)

        def apply(action: Action) -> None:
            given = action.values or {}
            perform(account, effect, {name: values.revived(given.get(name), parts) for name in kept}, spot, doing)

        def queue(variables: dict[str, Value], delay: int) -> None:
            given = {name: values.stored(variables[name]) for name in kept if variables.get(name) is not None}
            self.schedule(Action(verb, values=given or None), delay)

        self._accounts[verb] = account
        self.rules.append(Rule(verb, apply, needs={"values": dict}, optional=["values"]))
        return queue

    def schedule(self, action: Action, delay: int) -> None:
        scheduler = self.world.scheduler
        if len(scheduler) >= LONGEST_QUEUE:
            waiting = Counter(self._accounts.get(queued.action.verb) for queued in scheduler.pending())
            culprit = waiting.most_common(1)[0][0]
            fault = EvaluationError(f"it filled the queue, which holds {LONGEST_QUEUE:,} actions")
            if culprit is None:
                raise fault
            # A served world goes on, and should not stay choked.
            scheduler.cancel(lambda other: self._accounts.get(other.verb) is culprit)
            raise culprit.error(fault)
        self.world.schedule(action, delay)

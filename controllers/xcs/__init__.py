"""XCS, a learning classifier system, after Butz and Wilson's "An Algorithmic Description of XCS".

XCS learns action values as a population of rules (classifiers). A rule has a condition over the features of the senses,
in which any feature may be a wildcard; a command; and a prediction of the payoff. Each step:

- The rules whose conditions hold form the match set. Covering adds a rule for any command that has none.
- The prediction array gives each command the fitness-weighted mean of its rules' predictions. The learner exploits the
  best command, or explores with a random one.
- The previous step's action set, its matching rules for the command given, is updated towards the reward plus the
  discounted best prediction, as in Q-learning. A rule's fitness follows its accuracy, not its payoff.
- After an exploring step, a genetic algorithm may breed in that action set. Subsumption merges rules into accurate,
  more general ones, and deletion bounds the population.

The modules:

- `records`: the arrays of rules, counters and settings.
- `feature_codes`: turning senses into features, and features, values and commands into integer codes.
- `step`: matching, covering, the prediction array, updates and the choice of a command.
- `genetic`: the genetic algorithm, subsumption and deletion.
- `settings`: validating the parameters.
- `saved_state`: the learned rules, and saving and loading them.
- `rule_text`: rules as readable text.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from emurail import Controller, Percept

from .feature_codes import Situation
from .records import NONE
from .rule_text import described
from .saved_state import LARGEST, LearnedRules, are_strings
from .settings import settings_of
from .step import step


class Decision(NamedTuple):
    """A command that has been given, and whose outcome is not yet known."""

    situation: Situation
    position: int  # The command's index in the situation's commands.
    explored: bool


class XCS(Controller):
    """Evolves rules that predict what each command is worth, in any world with discrete senses."""

    history_length = 0

    def __init__(
        self,
        population: int = 2_000,
        rate: float = 0.2,
        discount: float = 0.71,
        explore: float = 15_000,
        curiosity: float = 0.005,
        tolerance: float = 0.005,
        falloff: float = 0.1,
        power: float = 5,
        wildcards: float = 0.33,
        surprise: float = 3,
        breed_after: float = 25,
        crossover: float = 0.8,
        mutation: float = 0.01,
        delete_after: float = 20,
        weak: float = 0.1,
        subsume_after: float = 20,
        ga_subsumption: bool = True,
        set_subsumption: bool = False,
    ) -> None:
        self.settings = settings_of(locals())
        self.population = int(population)
        self.learned = LearnedRules(self.population)
        self.reset()
        self._step(self.learned.vocabulary.encode({}, ()), 0, True)  # Compile now, so no tick waits for it.

    def reset(self) -> None:
        self.last: Decision | None = None
        self.earned = 0.0  # The reward since that command. Ticks may pass in which no command is available.

    def process(self, percept: Percept) -> str | None:
        self.earned += percept.reward
        if not percept.commands:
            return None
        decision = self._respond(percept, percept.commands)
        self.last = None if self.frozen else decision
        return percept.commands[decision.position]

    def done(self) -> None:
        percept = self.percept
        self.earned += percept.reward
        if self.last and (percept.finished or percept.commands):
            self._respond(percept, () if percept.finished else percept.commands)  # Bootstrap if truncated.
        self.reset()

    def _respond(self, percept: Percept, commands: tuple[str, ...]) -> Decision:
        """Learn from the last decision, and make the next. With no `commands`, the episode has terminated."""
        frozen = bool(self.frozen)
        situation = self.learned.situation_of(percept.discrete_senses if commands else {}, commands, frozen)
        return self._step(situation, percept.random.getrandbits(62), frozen)

    def _step(self, situation: Situation, seed: int, frozen: bool) -> Decision:
        learned = self.learned
        before, position, explored = self.last or (situation, NONE, False)
        if len(before.codes) != len(situation.codes):  # A new feature has appeared, so encode the last situation again.
            before = learned.vocabulary.encode(before.facts, before.commands)
        position, explored = step(
            learned.rules,
            learned.conditions,
            learned.counter_array,
            self.settings,
            seed,
            frozen,
            before.codes,
            before.offered,
            position,
            explored,
            float(self.earned),
            situation.codes,
            situation.offered,
        )
        self.earned = 0.0
        return Decision(situation, position, explored)

    def save_state(self) -> Mapping[str, Any]:
        """Save the pending decision as text, since a save may be resumed with other learning and other codes."""
        if self.last is None:
            return {}
        (facts, commands, _, _), position, explored = self.last
        return {
            "facts": facts,
            "commands": commands,
            "given": commands[position],
            "explored": explored,
            "earned": self.earned,
        }

    def load_state(self, state: Mapping[str, Any]) -> None:
        facts, commands, earned = state.get("facts"), state.get("commands", ()), state.get("earned")
        if not (
            isinstance(facts, dict)
            and are_strings([*facts.values()])
            and are_strings(commands)
            and state.get("given") in commands
            and isinstance(earned, int | float)
            and abs(earned) <= LARGEST
        ):
            raise ValueError("its STATE is damaged. Remove that CONTROLLER block: what it has learnt is kept apart")
        if not self.frozen:
            situation = self.learned.register_and_encode(facts, commands)
            self.last, self.earned = (
                Decision(situation, commands.index(state["given"]), bool(state.get("explored"))),
                earned,
            )

    def save_learning(self) -> Mapping[str, Any]:
        return self.learned.saved()

    def load_learning(self, learning: Mapping[str, Any]) -> None:
        self.learned = LearnedRules.loaded(learning, self.population)
        self.reset()

    @staticmethod
    def describe_learning(learning: Mapping[str, Any]) -> Iterable[Mapping[str, Any]]:
        return described(LearnedRules.loaded(learning))

"""XCS, after Butz and Wilson's "An Algorithmic Description of XCS"."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from emurail import Controller, Percept

from .records import NONE
from .rule_text import described
from .saved_state import LARGEST, LearnedRules, are_words
from .settings import settings_of
from .step import step
from .vocabulary import Situation


class Deed(NamedTuple):
    """A command that waits for its outcome."""

    scene: Situation
    place: int  # Among the scene's commands.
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
        self.memory = LearnedRules(self.population)
        self.reset()
        self._step(self.memory.vocabulary.scene({}, ()), 0, True)  # It compiles now, so that no tick waits for that.

    def reset(self) -> None:
        self.last: Deed | None = None
        self.earned = 0.0  # Since that command. There may be ticks with none to give.

    def process(self, percept: Percept) -> str | None:
        self.earned += percept.reward
        if not percept.commands:
            return None
        deed = self._heed(percept, percept.commands)
        self.last = None if self.frozen else deed
        return percept.commands[deed.place]

    def done(self) -> None:
        percept = self.percept
        self.earned += percept.reward
        if self.last and (percept.finished or percept.commands):
            self._heed(percept, () if percept.finished else percept.commands)  # A limit takes no future away.
        self.reset()

    def _heed(self, percept: Percept, commands: tuple[str, ...]) -> Deed:
        frozen = bool(self.frozen)
        scene = self.memory.scene_of(percept.discrete_senses if commands else {}, commands, frozen)
        return self._step(scene, percept.random.getrandbits(62), frozen)

    def _step(self, scene: Situation, luck: int, frozen: bool) -> Deed:
        memory = self.memory
        before, place, explored = self.last or (scene, NONE, False)
        if len(before.situation) != len(scene.situation):  # A sense is new.
            before = memory.vocabulary.scene(before.facts, before.commands)
        place, explored = step(
            memory.rules,
            memory.conditions,
            memory.tallies,
            self.settings,
            luck,
            frozen,
            before.situation,
            before.offered,
            place,
            explored,
            float(self.earned),
            scene.situation,
            scene.offered,
        )
        self.earned = 0.0
        return Deed(scene, place, explored)

    def save_state(self) -> Mapping[str, Any]:
        """In words, since a save may resume with other learning, which has other codes."""
        if self.last is None:
            return {}
        (facts, commands, _, _), place, explored = self.last
        return {
            "facts": facts,
            "commands": commands,
            "given": commands[place],
            "explored": explored,
            "earned": self.earned,
        }

    def load_state(self, state: Mapping[str, Any]) -> None:
        facts, commands, earned = state.get("facts"), state.get("commands", ()), state.get("earned")
        if not (
            isinstance(facts, dict)
            and are_words([*facts.values()])
            and are_words(commands)
            and state.get("given") in commands
            and isinstance(earned, int | float)
            and abs(earned) <= LARGEST
        ):
            raise ValueError("its STATE is damaged. Remove that CONTROLLER block: what it has learnt is kept apart")
        if not self.frozen:
            scene = self.memory.noted(facts, commands)
            self.last, self.earned = Deed(scene, commands.index(state["given"]), bool(state.get("explored"))), earned

    def save_learning(self) -> Mapping[str, Any]:
        return self.memory.saved()

    def load_learning(self, learning: Mapping[str, Any]) -> None:
        self.memory = LearnedRules.loaded(learning, self.population)
        self.reset()

    @staticmethod
    def describe_learning(learning: Mapping[str, Any]) -> Iterable[Mapping[str, Any]]:
        return described(LearnedRules.loaded(learning))

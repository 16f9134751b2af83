"""A written world as a search problem: states that are cheap to copy, restore, hash and compare."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from random import Random
from typing import NoReturn

from emurail.control import controller_registry
from emurail.control.simulation import FilePath, checked_seed
from emurail.errors import EmurailError, suggestion
from emurail.language.blueprint import Blueprint
from emurail.laws.text import some
from emurail.search.state_keys import StateKeys
from emurail.world.actions import Refusal, Screen, UnknownCommand
from emurail.world.checkpoint import Checkpoint, Checkpoints
from emurail.world.parts import Element
from emurail.world.world import World

WAIT = "wait"


def search_problem(
    world: FilePath | Blueprint,
    seed: int | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    resample: bool = False,
) -> "SearchProblem":
    """Load a written world for a search algorithm, such as breadth-first search, A* or Monte Carlo tree search.

    Args:
        world: The path of a world or a save, or the name of a bundled world.
        seed: The random seed. By default, the world's `SEED`.
        settings: Values that replace those in the files, as for `load`.
        resample: Whether every step draws new random numbers. By default a step from one state always has the same
            outcome, which is the one that a simulation with this seed has.

    Returns:
        A `SearchProblem`. Its `start` is the state after the world's `SETUP`.

    Raises:
        EmurailError: The world is invalid, has no agent, or is one that cannot be searched, such as a railway.
    """
    built = Blueprint.read(world, settings, draws_faults=seed is not None).build(
        checked_seed(seed), controller_registry.registered()
    )
    return SearchProblem(built, resample)


class SearchState:
    """One state of a `SearchProblem`. It never changes, so it can be kept in a set or be the key of a dict.

    Two states are equal if their parts and queued actions match, and both or neither have ended. Scores count only if
    a rule reads them. The tick counts only if a rule reads it, or if it decides random draws that are not resampled.

    Attributes:
        tick: The last tick that has passed.
        ended: Why the trial is over, in words, or None while it goes on.
        scores: Each agent's total reward so far, by label. One that has been destroyed keeps its last score.
    """

    def __init__(
        self,
        problem: "SearchProblem",
        checkpoint: Checkpoint,
        agents: Mapping[str, Element],
        scores: Mapping[str, float],
        ended: str | None,
    ) -> None:
        self._problem, self._checkpoint, self._agents = problem, checkpoint, agents
        self.tick, self.ended, self.scores = checkpoint.tick, ended, scores

    @property
    def score(self) -> float:
        """The sum of `scores`. With one agent, that is its score."""
        return sum(self.scores.values())

    @property
    def agents(self) -> tuple[str, ...]:
        """The labels of the agents that exist in this state."""
        return tuple(self._agents)

    @cached_property
    def _key(self) -> Hashable:
        return self.ended, self._problem._keys.key(self._checkpoint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SearchState) and self._problem is other._problem and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> NoReturn:
        raise EmurailError("a state belongs to its problem, and cannot be pickled. Keep the commands that lead to it.")

    def __copy__(self) -> "SearchState":
        return self

    def __deepcopy__(self, memo: object) -> "SearchState":
        return self

    def __repr__(self) -> str:
        return f"<state at tick {self.tick}, score {self.score:g}{f', ended: {self.ended}' if self.ended else ''}>"


class SearchProblem:
    """A world's states and the actions between them. Make one with `emurail.search_problem`.

    The agents are the `PLAYER` and every element with a `CONTROL`. No controller runs: the search moves them all.

    Example:
        problem = emurail.search_problem("sokoban")
        for action in problem.actions(problem.start):
            print(action, problem.step(problem.start, action).score)

    Attributes:
        start: The first state.
        world: The one `World` in which all the states are worked out. Any method may put it into another state.
    """

    def __init__(self, world: World, resample: bool = False) -> None:
        name = world.name or "this world"
        if others := [kind for kind, laws in world.laws.items() if not laws.rewinds]:
            raise EmurailError(
                f"{name} cannot be searched, as the {some(others)} laws keep a state of their own. "
                "Use the snapshot and restore of a batch_env."
            )
        world.begin()
        self.world, self._seed = world, world.seed
        self._checkpoints = Checkpoints(world)
        self._keys = StateKeys(world, self._checkpoints.originals, resample)
        self._step_seeds = Random(world.seed) if resample else None
        agents = {
            world.parts.reference(element): element
            for element in world.parts.of_type(Element)
            if element.control or element is world.player
        }
        if not agents:
            raise EmurailError(f"{name} has no PLAYER and no element with a CONTROL, so nobody can act in it")
        self.start = self._capture(agents, {})

    def actions(self, state: SearchState, agent: str | None = None) -> tuple[str, ...]:
        """List the commands that an agent can give in a state. There are none once the trial has ended.

        `"wait"` is among them, unless the world has `WAIT-ACTION no`. It is all that a busy or finished agent can do.
        Commands that take free text or a number, such as `say`, cannot be listed, but `step` accepts them.

        Args:
            state: A state of this problem.
            agent: The agent's label. It can be left out if there is only one.
        """
        world = self.restore(state)
        if state.ended:
            return ()
        element = self._agent(state, agent)
        skills = () if element.is_done or world.is_busy(element) else world.skills(element)
        commands = tuple(line for command in skills for line in command.lines(element, for_search=True))
        may_wait = world.has_wait_action or not commands
        return (*commands, WAIT) if may_wait and WAIT not in commands else commands

    def step(self, state: SearchState, action: str | Mapping[str, str]) -> SearchState:
        """Return the state that follows after one tick. A command that the world refuses only lets the tick pass.

        Args:
            state: A state of this problem that has not ended.
            action: A command or, with several agents, a dict of commands by label. Those left out do nothing.

        Raises:
            EmurailError: The trial has ended, a command or a label is unknown, or one of the world's rules has failed.
        """
        world = self.restore(state)
        if state.ended:
            raise EmurailError(f"no step can follow this state, as the trial has ended: {state.ended}")
        given = action if isinstance(action, Mapping) else {None: action}
        commands = {self._agent(state, label): command for label, command in given.items()}
        if self._step_seeds:
            world.seed = self._step_seeds.getrandbits(63)
        for element in sorted(commands, key=lambda each: each.id):
            self._schedule_command(element, commands[element])
        world.act()
        world.seed = self._seed
        return self.capture()

    def _schedule_command(self, element: Element, command: str) -> None:
        world = self.world
        if element.is_done or world.is_busy(element):
            return
        try:
            world.schedule(world.read(element, command))
        except UnknownCommand:
            raise
        except Refusal:
            pass

    def senses(self, state: SearchState, agent: str | None = None) -> dict[str, object]:
        """Return what an agent senses in a state, by the name of the sense. `agent` is as for `actions`."""
        return self.restore(state).senses(self._agent(state, agent))

    def metrics(self, state: SearchState) -> dict[str, float]:
        """Return the value of each of the world's metrics in a state, by name."""
        return self.restore(state).metrics()

    def picture(self, state: SearchState) -> str:
        """Draw a state as text, as `emurail show` does."""
        return "\n".join(self.restore(state).picture(Screen())).rstrip()

    def restore(self, state: SearchState) -> World:
        """Put `world` into a state, and return it, so that you can read its parts.

        To make a new state by hand, change it with `world.set_attribute` and `world.parts.move` only, and `capture` it.
        """
        if not isinstance(state, SearchState) or state._problem is not self:
            raise EmurailError(f"{state!r:.60} is not a state of this search problem")
        self._checkpoints.restore(state._checkpoint)
        self.world.seed, self._latest = self._seed, state
        return self.world

    def capture(self) -> SearchState:
        """Return a copy of the state that `world` is in now, with any changes that you have made to it."""
        return self._capture(self._latest._agents, self._latest.scores)

    def _capture(self, agents: Mapping[str, Element], scores: Mapping[str, float]) -> SearchState:
        """Make a state of the world as it is. The arguments are those of the state that it came from."""
        parts = self.world.parts
        if parts.controlled_changes:
            agents = {**agents, **{parts.reference(new): new for new in filter(parts.holds, parts.controlled_changes)}}
            parts.controlled_changes.clear()
        scores = {**scores, **{label: element.score for label, element in agents.items()}}
        agents = {label: element for label, element in agents.items() if parts.holds(element)}
        ended = self.world.ending()
        if not ended and all(element.is_done for element in agents.values()):
            ended = "every agent has finished"
        self._latest = SearchState(self, self._checkpoints.take(), agents, scores, ended)
        return self._latest

    def _agent(self, state: SearchState, label: str | None) -> Element:
        agents = state._agents
        if label is None and len(agents) == 1:
            return next(iter(agents.values()))
        if not agents:
            raise EmurailError("no agent is left in this state")
        if label is None:
            raise EmurailError(
                f"there are several agents: {some(list(agents))}. Name one, or give step a dict of commands by label."
            )
        if label not in agents:
            raise EmurailError(f"there is no agent called {label} in this state. {suggestion(label, agents)}".strip())
        return agents[label]

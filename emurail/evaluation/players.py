"""Playing one episode with a controller or with a Flatland policy."""

import inspect
import re
import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from emurail import flatland
from emurail.control import controller_registry
from emurail.control.controller import BaseController
from emurail.control.simulation import FilePath, Simulation, load
from emurail.errors import EmurailError
from emurail.evaluation.cases import Case, environment_of, title_of
from emurail.failures import describe_failure
from emurail.flatland.compat.actions import CODES
from emurail.flatland.compat.observations import attach
from emurail.language.load_context import NO_CONTROL
from emurail.laws.rail.model.timetable import limit_for

ECML_SCORING = "scoring", "ecml-2026"
BUILDERS: dict[str, Callable[[], Any]] = {
    "env": flatland.FullEnvObservation,
    "tree": lambda: flatland.TreeObsForRailEnv(3, flatland.ShortestPathPredictorForRailEnv(50), mend_conflicts=False),
    "global": flatland.GlobalObsForRailEnv,
    "none": flatland.DummyObservationBuilder,
}


@dataclass(frozen=True)
class Player:
    """A controller or a Flatland policy, described so that another process can make it."""

    name: str
    reference: Any  # A text, or a class or an object.
    parameters: Mapping[str, object] = field(default_factory=dict)
    learnt: FilePath | None = None
    observation: Any = None
    settings: Mapping[str, object] = field(default_factory=dict)


def play(player: Player, case: Case) -> dict[str, Any]:
    """Play an episode, and return its row of the results."""
    env, policy = environment_of(case), policy_of(player)
    start = time.process_time()
    try:
        if policy:
            metrics: Mapping[str, float] = _play_policy(policy, player, env)
        else:
            world = flatland.world_of(env, random_breakdowns=False) if env else case.world
            metrics = _play_controller(player, world, case.seed)
    except EmurailError as error:
        raise EmurailError(f"{player.name} on {title_of(case)}: {error}") from error
    trains = metrics["trains"]
    return {
        "group": case.group,
        "world": case.world if isinstance(case.world, str) else case.group,
        "seed": case.seed,
        "player": player.name,
        "trains": trains,
        "arrived": metrics["arrived"] / trains,
        "reward": float(metrics["normalized_reward"]),
        "deadlocked": metrics["deadlocked"] / trains,
        "seconds": time.process_time() - start,
    }


def _play_controller(player: Player, world: Any, seed: int | None) -> Mapping[str, float]:
    def railway(controller: Any, **options: Any) -> Simulation:
        simulation = load(world, seed, controller=controller, **options)
        if "deadlocked" not in simulation.metrics() or simulation.world.limit is None:
            raise EmurailError("only railways with a LIMIT can be evaluated. For other worlds, use emurail sweep.")
        return simulation

    if isinstance(world, str):  # Other worlds would complain of the setting "repeat" instead.
        railway(NO_CONTROL, settings=player.settings)
    settings = {"repeat": False, **player.settings}
    simulation = railway(player.reference, settings=settings, parameters=player.parameters, learnt=player.learnt)
    while not simulation.ended:
        simulation.step()
    return simulation.metrics()


def named_class(reference: str) -> Any:
    """Import what `FILE.py:Class` or `module.Class` names. Flatland's own modules stand for emurail's."""
    is_flatlands = reference.startswith("flatland.") and not reference.startswith("flatland.py:")
    return controller_registry.imported(f"emurail.{reference}" if is_flatlands else reference)


def policy_of(player: Player) -> Any:
    """Return the class or the object of a Flatland policy, or None if the player is a controller."""
    found = player.reference
    if isinstance(found, str) and re.search("[:.]", found) and not found.endswith(":get_path"):
        found = named_class(found)
    is_controller = isinstance(found, str | BaseController) or (
        isinstance(found, type) and issubclass(found, BaseController)
    )
    if is_controller:
        controller_registry.find(player.reference)
        if player.observation:
            raise EmurailError(f"an observation is for a Flatland policy, and {player.name} is a controller")
        return None
    if not hasattr(found, "act_many"):
        raise EmurailError(f"{player.name} is neither a controller of emurail's nor a Flatland policy with act_many")
    if player.parameters and not isinstance(found, type):
        raise EmurailError(f"parameters go to a constructor, so give the class of {player.name} and not an object")
    if player.learnt:
        raise EmurailError(f"{player.name} is a Flatland policy, so give it its weights as a parameter")
    return found


def _play_policy(policy: Any, player: Player, env: flatland.RailEnv | None) -> dict[str, float]:
    if env is None:
        raise EmurailError("a Flatland policy plays Flatland files. Make one with emurail export.")
    builder = player.observation or "env"
    if isinstance(builder, str):
        builder = BUILDERS.get(builder.casefold()) or _builder_named(builder)
    if player.settings:
        if [(key.casefold(), str(value).casefold()) for key, value in player.settings.items()] != [ECML_SCORING]:
            raise EmurailError(f"the only setting for a Flatland policy is {'='.join(ECML_SCORING)}")
        env.rewards = flatland.ECML2026Rewards()
    try:
        policy = policy(**_typed(player.parameters, policy)) if isinstance(policy, type) else policy
        env.obs_builder = builder() if callable(builder) else builder
        attach(env.obs_builder, env)
        observations = env._get_observations()
        env._max_episode_steps = env._max_episode_steps or limit_for((env.height, env.width))
        while not env.dones["__all__"]:
            actions = policy.act_many(env.get_agent_handles(), observations=list(observations.values()))
            _check_actions(actions, env)
            observations, *_ = env.step(actions)
    except EmurailError as error:
        raise EmurailError(f"at step {env._elapsed_steps}: {error}") from error
    except Exception as error:
        hint = "" if player.observation else " It was given the environment to observe: --observation changes that."
        raise EmurailError(f"at step {env._elapsed_steps}: {describe_failure(error).rstrip('.')}.{hint}") from error
    return env.apply_edits().metrics()


def _typed(parameters: Mapping[str, object], kind: type) -> dict[str, object]:
    """Read the parameters that are texts as numbers or Booleans, unless the constructor's default is a text."""
    defaults = {name: each.default for name, each in inspect.signature(kind).parameters.items()} if parameters else {}
    typed = {name.replace("-", "_"): value for name, value in parameters.items()}
    for name, value in typed.items():
        if isinstance(value, str) and not isinstance(defaults.get(name), str):
            typed[name] = _scalar(value)
    return typed


def _scalar(text: str) -> object:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"yes": True, "true": True, "no": False, "false": False, "none": None}.get(text.casefold(), text)


def _check_actions(actions: object, env: flatland.RailEnv) -> None:
    """Refuse what `RailEnv.step` would silently take for doing nothing, since the score would then mislead."""
    if not isinstance(actions, Mapping):
        raise EmurailError(f"act_many must return a dict of actions by handle, not {type(actions).__name__}")
    for handle, action in actions.items():
        if handle not in range(len(env.agents)):
            raise EmurailError(f"act_many gave an action for {handle!r}, which is no train's handle")
        if action is None or not (isinstance(action, Enum) or (isinstance(action, Hashable) and action in CODES)):
            raise EmurailError(f"train {handle} was given {action!r:.60}. An action is an int from 0 to 4.")


def _builder_named(reference: str) -> Any:
    if not re.search("[:.]", reference):
        raise EmurailError(f"the observation is {', '.join(BUILDERS)} or FILE.py:Class, not {reference}")
    return named_class(reference)

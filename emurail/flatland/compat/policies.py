"""Flatland's policies, and the callbacks that a runner tells of an episode's steps."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emurail.flatland.compat.actions import RailEnvActions
from emurail.flatland.compat.agents import EnvAgent, virtual_configuration
from emurail.flatland.compat.paths import get_k_shortest_paths
from emurail.flatland.io.scenario import Waypoint
from emurail.laws.rail.kernel.records import TrainState
from emurail.laws.rail.kernel.routes import FORWARD_FIRST


class Policy:
    """The base class of policies. Override `act`, or `act_many` to decide for all trains at once.

    Also named `RailEnvPolicy`.
    """

    def __class_getitem__(cls, types: object) -> type:
        return cls

    def act(self, observation: Any, **kwargs: Any) -> Any:
        """Return the action for one train's observation."""
        raise NotImplementedError(f"{type(self).__name__} has no act method")

    def act_many(self, handles: Sequence[int], observations: Sequence[Any], **kwargs: Any) -> dict[int, Any]:
        """Return the actions by handle."""
        return {handle: self.act(observations[handle]) for handle in handles}


class ShortestPathPolicy(Policy):
    """Runs each train along a shortest path, past its stops as in Flatland. It needs `FullEnvObservation`."""

    def __init__(self) -> None:
        self._paths: dict[EnvAgent, list[Waypoint]] = {}  # What is left of each.

    def act_many(self, handles: Sequence[int], observations: Sequence[Any], **kwargs: Any) -> dict[int, Any]:
        return {
            handle: self._action(env, env.agents[handle]) for handle, env in zip(handles, observations, strict=False)
        }

    def _action(self, env: Any, agent: EnvAgent) -> RailEnvActions:
        here, path = agent.current_configuration, self._paths.pop(agent, [])
        if here is None:
            return RailEnvActions.MOVE_FORWARD
        path = path[path.index(Waypoint(*here)) :] if here in path[:2] else _path_to_target(env, agent)
        self._paths[agent] = path
        leads_to = ((move, env.rail.apply_action_independent(move, here)) for move in FORWARD_FIRST)
        return RailEnvActions(next((move for move, result in leads_to if result and path[1:2] == [result[0]]), 0))


def _path_to_target(env: Any, agent: EnvAgent) -> list[Waypoint]:
    cell, heading = virtual_configuration(agent)
    for end in agent.waypoints[-1]:
        if found := get_k_shortest_paths(env, cell, heading or 0, end.position, target_direction=end.direction):
            return list(found[0])
    return []


class FlatlandCallbacks:
    """The base class of callbacks. Each method gets the `env`, and a `data_dir` for its output, by name."""

    def __class_getitem__(cls, types: object) -> type:
        return cls

    def on_episode_start(self, *, env: Any = None, data_dir: Path | None = None, **kwargs: Any) -> None:
        pass

    def on_episode_step(self, *, env: Any = None, data_dir: Path | None = None, **kwargs: Any) -> None:
        pass

    def on_episode_end(self, *, env: Any = None, data_dir: Path | None = None, **kwargs: Any) -> None:
        pass


class _SeveralCallbacks(FlatlandCallbacks):
    def __init__(self, callbacks: Sequence[FlatlandCallbacks]) -> None:
        self._callbacks = callbacks

    def on_episode_start(self, **kwargs: Any) -> None:
        for each in self._callbacks:
            each.on_episode_start(**kwargs)

    def on_episode_step(self, **kwargs: Any) -> None:
        for each in self._callbacks:
            each.on_episode_step(**kwargs)

    def on_episode_end(self, **kwargs: Any) -> None:
        for each in self._callbacks:
            each.on_episode_end(**kwargs)


def make_multi_callbacks(*callbacks: FlatlandCallbacks | None) -> FlatlandCallbacks:
    """Return callbacks that call each of these in order."""
    return _SeveralCallbacks([each for each in callbacks if each is not None])


class FlatlandEvaluatorCallbacks(FlatlandCallbacks):
    """Writes `evaluation.json` at the end of an episode. As in Flatland, its rewards are the last step's alone."""

    def __init__(self) -> None:
        names = ("normalized_reward", "termination_cause", "reward", "percentage_complete")
        self._evaluation: dict[str, Any] = dict.fromkeys(names)

    def on_episode_end(self, *, env: Any = None, data_dir: Path | None = None, **kwargs: Any) -> None:
        rewards, trains, limit = env.rewards_dict.values(), env.get_num_agents(), env._max_episode_steps
        self._evaluation.update(
            normalized_reward=env.rewards.normalize(*rewards, num_agents=trains, max_episode_steps=limit),
            reward=env.rewards.cumulate(*rewards),
            percentage_complete=sum(agent.state == TrainState.DONE for agent in env.agents) / trains,
        )
        if data_dir is not None:
            Path(data_dir, "evaluation.json").write_text(json.dumps(self._evaluation), encoding="utf-8")

    def get_evaluation(self) -> dict[str, Any]:
        return dict(self._evaluation)

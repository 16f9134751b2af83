"""Recording a policy's episode as a trajectory, and playing a trajectory again."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from emurail.errors import EmurailError
from emurail.flatland.compat.actions import RailEnvActions
from emurail.flatland.compat.observations import attach
from emurail.flatland.compat.policies import FlatlandCallbacks, make_multi_callbacks
from emurail.flatland.compat.rail_env import RailEnv
from emurail.flatland.compat.trajectories import Trajectory, recorded_actions
from emurail.laws.rail.kernel.records import TrainState


class TrajectorySnapshotCallbacks(FlatlandCallbacks):
    """Saves the environment into a trajectory's folder after every `snapshot_interval` steps, or never if that is 0."""

    def __init__(self, trajectory: Trajectory, *, snapshot_interval: int = 1) -> None:
        self.trajectory, self.snapshot_interval = trajectory, snapshot_interval

    def on_episode_step(self, *, env: Any = None, data_dir: Path | None = None, **kwargs: Any) -> None:
        if self.snapshot_interval > 0 and env._elapsed_steps % self.snapshot_interval == 0:
            self.trajectory.save_env(env, self.trajectory.state_file(env._elapsed_steps))

    on_episode_start = on_episode_step


def _with_snapshots(callbacks: FlatlandCallbacks | None, trajectory: Trajectory, interval: int) -> FlatlandCallbacks:
    return make_multi_callbacks(callbacks, TrajectorySnapshotCallbacks(trajectory, snapshot_interval=interval))


class PolicyRunner:
    """Steps an environment by a policy, and records that in a trajectory. `create_from_policy` runs a whole episode.

    The environment is `by_pass_env`, or else the trajectory's own at its last step.
    """

    def __init__(
        self,
        policy: Any,
        trajectory: Trajectory,
        by_pass_env: RailEnv | None = None,
        callbacks: FlatlandCallbacks | None = None,
        end_step: int | None = None,
        obs_builder: Any = None,
        rewards: Any = None,
        effects_generator: Any = None,
    ) -> None:
        recorded = max(trajectory.by_step("trains_positions"), default=0)
        self.env = by_pass_env or trajectory.load_env(recorded, obs_builder, rewards, effects_generator)
        self.policy, self.trajectory, self.callbacks = policy, trajectory, make_multi_callbacks(callbacks)
        self.end_step = self.env._max_episode_steps if end_step is None else end_step
        self.observations, self.done = self.env._get_observations(), self.env.dones["__all__"]

    @property
    def env_time(self) -> int:
        return self.env._elapsed_steps

    def change_policy(self, policy: Any, obs_builder: Any) -> None:
        self.policy, self.env.obs_builder = policy, obs_builder
        attach(obs_builder, self.env)
        self.observations = self.env._get_observations()

    def step(self, persist: bool = False) -> tuple[Trajectory, bool]:
        """Take one step. Returns the trajectory, and whether the episode has ended."""
        env, trajectory, time = self.env, self.trajectory, self.env_time
        actions = self.policy.act_many(env.get_agent_handles(), observations=list(self.observations.values()))
        self.observations, rewards, dones, infos = env.step(actions)
        for handle, agent in enumerate(env.agents):
            info = {name: values[handle] for name, values in infos.items()}
            trajectory.action_collect(time, handle, actions.get(handle, RailEnvActions.DO_NOTHING))
            trajectory.position_collect(time + 1, handle, agent.current_configuration)
            trajectory.rewards_dones_infos_collect(time + 1, handle, rewards[handle], info, dones[handle])
        self.done = dones["__all__"]
        self.callbacks.on_episode_step(env=env, data_dir=trajectory.outputs_dir)
        if self.done:
            self.callbacks.on_episode_end(env=env, data_dir=trajectory.outputs_dir)
            earned = [row["reward"] for row in trajectory.own_rows("trains_rewards_dones_infos")]
            trains, limit = len(env.agents), env._max_episode_steps or time + 1
            score = env.rewards.normalize(*earned, num_agents=trains, max_episode_steps=limit)
            trajectory.arrived_collect(time, sum(each.state == TrainState.DONE for each in env.agents) / trains, score)
        if persist:
            trajectory.persist()
        return trajectory, self.done

    @staticmethod
    def create_from_policy(
        policy: Any,
        data_dir: str | os.PathLike[str],
        env: RailEnv,
        snapshot_interval: int = 1,
        ep_id: str | None = None,
        callbacks: FlatlandCallbacks | None = None,
        tqdm_kwargs: Mapping[str, Any] | None = None,
        end_step: int | None = None,
        no_save: bool = False,
    ) -> Trajectory:
        """Run a policy from an environment's present state, and return the trajectory, which has been written.

        As in Flatland, a copy of `env` is stepped, unless `no_save` is set. No progress bar is shown.
        """
        trajectory = Trajectory.create_empty(data_dir, None if no_save else env, ep_id)
        stepped = env if no_save else RailEnv.load(env, obs_builder_object=env.obs_builder)
        try:
            return PolicyRunner.resume(policy, trajectory, stepped, snapshot_interval, callbacks, end_step=end_step)
        finally:
            if stepped is not env:  # The copy has borrowed its builder.
                attach(env.obs_builder, env)

    @staticmethod
    def resume(
        policy: Any,
        trajectory: Trajectory,
        by_pass_env: RailEnv | None = None,
        snapshot_interval: int = 1,
        callbacks: FlatlandCallbacks | None = None,
        tqdm_kwargs: Mapping[str, Any] | None = None,
        end_step: int | None = None,
        obs_builder: Any = None,
        rewards: Any = None,
        effects_generator: Any = None,
    ) -> Trajectory:
        """Continue a trajectory from its last step, up to `end_step` or the end of the episode."""
        callbacks = _with_snapshots(callbacks, trajectory, snapshot_interval)
        runner = PolicyRunner(
            policy, trajectory, by_pass_env, callbacks, end_step, obs_builder, rewards, effects_generator
        )
        if runner.env_time == 0:
            callbacks.on_episode_start(env=runner.env, data_dir=trajectory.outputs_dir)
        while not runner.done and (runner.end_step is None or runner.env_time < runner.end_step):
            runner.step()
        trajectory.persist()
        return trajectory


class TrajectoryEvaluator:
    """Plays a trajectory's actions again, and checks that they have the recorded results."""

    def __init__(self, trajectory: Trajectory, callbacks: FlatlandCallbacks | None = None) -> None:
        self.trajectory, self.callbacks = trajectory, callbacks

    def evaluate(
        self,
        start_step: int | None = None,
        end_step: int | None = None,
        snapshot_interval: int = 0,
        tqdm_kwargs: Mapping[str, Any] | None = None,
        skip_rewards_dones_infos: bool = False,
        skip_rewards: bool = False,
        ignoring_action_required: bool = True,
        rewards: Any = None,
        obs_builder: Any = None,
        effects_generator: Any = None,
    ) -> RailEnv:
        """Return the environment after the last step. Raises `EmurailError` at the first difference."""
        trajectory = self.trajectory
        env = trajectory.load_env(start_step, obs_builder, rewards, effects_generator)
        callbacks = _with_snapshots(self.callbacks, trajectory, snapshot_interval)
        actions, places = trajectory.by_step("actions"), trajectory.by_step("trains_positions")
        results = trajectory.by_step("trains_rewards_dones_infos")
        callbacks.on_episode_start(env=env, data_dir=trajectory.outputs_dir)
        while not env.dones["__all__"] and env._elapsed_steps + 1 in places and env._elapsed_steps != end_step:
            _, earned, dones, infos = env.step(recorded_actions(env, actions))
            callbacks.on_episode_step(env=env, data_dir=trajectory.outputs_dir)
            for handle, row in places[env._elapsed_steps].items():
                pairs: dict[str, Any] = {"position": (env.agents[handle].current_configuration, row["position"])}
                if not skip_rewards_dones_infos:
                    result = results[env._elapsed_steps][handle]
                    pairs |= {name: (values[handle], result["info"][name]) for name, values in infos.items()}
                    pairs["done"] = dones[handle], result["done"]
                    if not (skip_rewards or _are_close(earned[handle], result["reward"])):
                        pairs["reward"] = earned[handle], result["reward"]
                for name, (now, then) in pairs.items():
                    if now != then and not (name == "action_required" and ignoring_action_required):
                        raise EmurailError(
                            f"after step {env._elapsed_steps}, the {name} of agent {handle} is {now!r}, and the "
                            f"episode {trajectory.ep_id} has {then!r}"
                        )
        callbacks.on_episode_end(env=env, data_dir=trajectory.outputs_dir)
        return env


def _are_close(one: Any, other: Any) -> bool:
    values = [np.array([*each.values()] if isinstance(each, dict) else each, float) for each in (one, other)]
    return values[0].shape == values[1].shape and bool(np.allclose(values[0], values[1]))

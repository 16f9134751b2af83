"""Using any emurail controller as a policy in a live Flatland environment."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from emurail.control.controller_registry import Choice
from emurail.control.simulation import load
from emurail.errors import EmurailError
from emurail.flatland.compat.rail_env import changes_of_speed, scenario_in
from emurail.flatland.compat.rewards import known_factors
from emurail.flatland.io.importer import blueprint_of, restore_in_world
from emurail.flatland.io.scenario import MalfunctionParameters, MalfunctionStream
from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.laws import rail_laws
from emurail.laws.rail.model.timetable import DepartureDelays
from emurail.world.actions import Action

BROKEN = (TrainState.MALFUNCTION.value, TrainState.MALFUNCTION_OFF_MAP.value)


class ControllerPolicy:
    """A policy that chooses the actions in a `RailEnv`, Flatland's or emurail's, with an emurail controller.

    Use it as `env.step(policy.act(env))`. The arguments are as for `emurail.load`. Each episode is a new run of the
    controller.
    """

    def __init__(
        self,
        controller: Choice = "planner",
        seed: int = 0,
        parameters: Mapping[str, object] | None = None,
        learnt: str | os.PathLike[str] | None = None,
    ) -> None:
        self._options: dict[str, Any] = {
            "controller": controller,
            "seed": seed,
            "parameters": parameters,
            "learnt": learnt,
        }
        self._shadow_world: _ShadowWorld | None = None

    def act(self, env: Any) -> dict[int, int]:
        """Return the actions for the environment's next step, by handle."""
        if getattr(env, "rail", None) is None or not hasattr(env, "_elapsed_steps"):
            raise EmurailError(f"a policy acts in a RailEnv that has been reset or loaded, not in {env!r:.80}")
        if not (self._shadow_world and self._shadow_world.follows(env)):
            if self._shadow_world:
                self._shadow_world.simulation.finish()
            self._shadow_world = _ShadowWorld(env, self._options)
        return self._shadow_world.actions()

    def act_many(self, handles: Sequence[int], observations: Sequence[Any], **unused: Any) -> dict[int, int]:
        """Return the actions for `handles`.

        This is for Flatland's runners: each observation must be the environment.
        """
        actions = self.act(observations[0])
        return {handle: actions[handle] for handle in handles}


class _ShadowWorld:
    """A world that mirrors an environment, for the controller to run in.

    Each tick pauses before the trains move, and is completed once the environment has stepped. So the controller learns
    of a breakdown only after it has happened.
    """

    def __init__(self, env: Any, options: Mapping[str, Any]) -> None:
        self._env, self._resets = env, env.num_resets
        scenario = replace(
            scenario_in(env),
            malfunction_stream=MalfunctionStream(MalfunctionParameters()),
            script=None,
            departure_delays=DepartureDelays(),
        )
        settings = dict(zip(("acceleration", "braking"), map(str, changes_of_speed(env)), strict=True))
        factors = known_factors(env.rewards).items()
        settings |= {f"rewards.{name}": str(factor.limit_denominator(10**6)) for name, factor in factors}
        self.simulation = load(
            blueprint_of(scenario, "Flatland"), settings={"tick": scenario.step, **settings}, **options
        )
        self._world, self._runner = self.simulation.world, rail_laws(self.simulation.world).runner
        self._world.scheduler.cancel(lambda action: action.verb == "move-trains")
        self._railway, self._moves = self._runner.railway, list[int]()
        self._squares = list(map(tuple, self._railway.track.squares.tolist()))

    def follows(self, env: Any) -> bool:
        """Return whether this mirrors the environment's present episode, and has missed none of its steps."""
        steps = (self._world.tick - 1, self._world.tick)
        return env is self._env and env.num_resets == self._resets and env._elapsed_steps in steps

    def actions(self) -> dict[int, int]:
        if self._env._elapsed_steps == self._world.tick:
            if self._moves:
                self._note_breakdowns()
                self._runner.move_trains()
            self._resync()
            self.simulation.act(self.simulation.think())
            self._moves = self._runner.intended_moves()
        return dict(enumerate(self._moves))

    def _note_breakdowns(self) -> None:
        for agent, train in zip(self._env.agents, self._railway.fleet, strict=True):
            if agent.state in BROKEN:
                duration = agent.malfunction_handler.malfunction_down_counter + 1
                self._runner.break_down(Action("breakdown", on=train.id, duration=int(duration)))

    def _resync(self) -> None:
        """Correct trains that differ from the environment's: the episode began earlier, or they got other actions."""
        railway, differing = self._railway, []
        records = railway.trains[["state", "place", "progress", "unit"]].tolist()
        for agent, train, (state, place, progress, unit) in zip(self._env.agents, railway.fleet, records, strict=True):
            is_alike = agent.state == state
            if is_alike and place != NOWHERE and state != TrainState.DONE.value:
                distance = agent.speed_counter.distance
                is_alike = agent.current_configuration == (self._squares[place // 4], place % 4)
                is_alike = is_alike and distance.numerator * unit == progress * distance.denominator
            if not is_alike:
                differing.append((train, train["leg"], railway.calls_of(train.handle).copy()))
        agents = scenario_in(self._env).agents if differing else ()
        for train, _, _ in differing:
            self._runner.repair(Action("repair", on=train.id))
            railway.assign(train, 0, 0)
        for train, leg, calls in differing:
            # The stops that this world has seen, unless the environment has its own record of them.
            train["leg"], railway.calls_of(train.handle)[:] = leg, calls
            restore_in_world(railway, train, agents[train.handle])

"""Choosing the backend that runs the worlds of an environment."""

from collections.abc import Sequence
from contextlib import suppress

from emurail.compiler.agents import AgentSpaces
from emurail.compiler.assembler import CannotCompile
from emurail.compiler.program import CompiledWorld, compile_world
from emurail.envs.backends.base import Backend, uncompilable_features
from emurail.envs.backends.generic import ElementBackend
from emurail.envs.backends.rail import NOT_COMPILED, RailBackend, ScheduledRailBackend
from emurail.envs.backends.rail_maps import beyond_the_kernel
from emurail.envs.backends.rescue import RescueBackend, ScheduledRescueBackend
from emurail.envs.backends.scheduler_driven import metric_names
from emurail.envs.spaces import Skills, among_of, forms_of
from emurail.envs.worlds import EnvWorld, env_world_of, is_fleet, is_rescue_party
from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.dialect import FIRST, LAST
from emurail.laws.rail.model.parts import Train
from emurail.laws.text import some


def needs_scheduler(env_world: EnvWorld) -> list[str]:
    """Name what stops a railway or a rescue from running in compiled code. For any other world, nothing."""
    if is_fleet(env_world):
        return beyond_the_kernel(env_world.world)
    if not is_rescue_party(env_world):
        return []
    finished = [f"the FINISHED {each.title}" for each in env_world.agents if each.finished]
    return [*uncompilable_features(env_world.world, env_world.agents), *finished]


def _check_compilable(env_worlds: Sequence[EnvWorld], remedy: str) -> None:
    for each in env_worlds:
        if extras := needs_scheduler(each):
            raise EmurailError(f"{each.name} has {some(extras)}, which a compiled batch cannot run. Give {remedy}.")


def compile_all(env_worlds: Sequence[EnvWorld]) -> list[CompiledWorld]:
    """Compile some worlds that have been set up. Raises `CannotCompile` if any needs the interpreter."""
    metrics, programs = metric_names(env_worlds), []
    for each in env_worlds:
        world = each.world
        agents = {
            agent.id: AgentSpaces(forms_of(world, agent), among_of(world, agent), Skills(world, agent).slots)
            for agent in each.agents
        }
        programs.append(compile_world(each.blueprint, agents, metrics))
    return programs


def compiling_note(blueprint: Blueprint) -> str:
    """Say whether environments compile a world, or what prevents it. It is empty if that does not apply."""
    try:
        env_world = env_world_of(blueprint, None, None)
        if env_world.world.laws.keys() != {FIRST, LAST}:  # Railways and rescues have compiled code of their own.
            return ""
        env_world.world.set_up()
        compile_all([env_world])
    except CannotCompile as cause:
        return (
            f"As an environment it runs on the interpreter, which is far slower. What does not compile is {cause}. "
            "The manual's page Compiled worlds says what to write in its place."
        )
    except EmurailError:
        return ""
    return "As an environment it runs compiled."


def _compiled_backend(env_worlds: Sequence[EnvWorld], agents: Sequence[str], size: int, threads: int) -> Backend:
    programs = compile_all(env_worlds)
    from emurail.envs.backends.compiled import CompiledBackend  # It imports Numba.

    return CompiledBackend(env_worlds, programs, agents, size, threads)


def backend_of(
    env_worlds: Sequence[EnvWorld],
    size: int,
    threads: int,
    scheduled: bool = False,
    rail_only: bool = False,
    moves: bool = False,
) -> Backend:
    """Make the backend for these worlds, or raise `EmurailError` if they cannot share a batch.

    With `moves`, agents that are only some of a railway's trains are run as trains, and not by senses and skills.
    """
    largest = max(env_worlds, key=lambda each: len(each.agents))
    agents = [largest.world.parts.reference(element) for element in largest.agents]
    if all(map(is_rescue_party, env_worlds)):
        if scheduled:
            return ScheduledRescueBackend(env_worlds, agents, size)
        _check_compilable(env_worlds, "scheduled=True to run it more slowly")
        return RescueBackend(env_worlds, agents, size, threads)
    if any(map(is_rescue_party, env_worlds)):
        raise EmurailError("some of these worlds are rescues and some are not, so they make no batch")
    are_trains = all(isinstance(agent, Train) for each in env_worlds for agent in each.agents)
    if moves and are_trains and not all(map(is_fleet, env_worlds)):
        return ScheduledRailBackend(env_worlds, agents, size)
    if not any(map(is_fleet, env_worlds)):
        for each in env_worlds:
            each.world.set_up()
        if not scheduled:
            with suppress(CannotCompile):
                return _compiled_backend(env_worlds, agents, size, threads)
        return ElementBackend(env_worlds, agents, size)
    if not all(map(is_fleet, env_worlds)):
        raise EmurailError("some of these worlds are railways and some are not, so they make no batch")
    if scheduled:
        return ScheduledRailBackend(env_worlds, agents, size)
    if not rail_only:
        _check_compilable(env_worlds, NOT_COMPILED)
    return RailBackend(env_worlds, agents, size, threads, rail_only)

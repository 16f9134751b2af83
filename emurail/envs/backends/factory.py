"""Loading the worlds of an environment, and choosing the backend that runs them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from emurail.compiler.agents import AgentSpaces
from emurail.compiler.assembler import CannotCompile
from emurail.compiler.program import CompiledWorld, compile_world
from emurail.control import controller_registry
from emurail.envs.backends.base import Backend, uncompilable_features
from emurail.envs.backends.generic import ElementBackend
from emurail.envs.backends.rail import (
    RailBackend,
    ScheduledRailBackend,
    beyond_the_kernel,
    fleet_of,
    is_fleet,
    start_of,
)
from emurail.envs.backends.rescue import RescueBackend, ScheduledRescueBackend, is_rescue_party, party_of
from emurail.envs.backends.scheduler_driven import EnvWorld, metric_names
from emurail.envs.spaces import Skills, among_of, forms_of
from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.dialect import FIRST, LAST
from emurail.laws.text import some
from emurail.world.parts import Element
from emurail.world.world import World

WorldSource = str | os.PathLike[str] | Blueprint


def env_world_of(source: WorldSource, settings: Mapping[str, object] | None, agents: Sequence[str] | None) -> EnvWorld:
    """Load a world for an environment, and choose its agents."""
    if not isinstance(source, str | os.PathLike | Blueprint):
        raise EmurailError(
            f"a world is a path, a bundled name, or what emurail.generate or emurail.flatland.world_of returns, "
            f"not {type(source).__name__}. Only a batch takes a list of them."
        )
    if agents is not None and not len(agents):
        raise EmurailError("agents must name at least one element")
    blueprint = Blueprint.read(source, settings, {"repeat": False})
    world = blueprint.build(controllers=controller_registry.registered())
    if ending := world.tick and world.ending():
        raise EmurailError(f"{_name(world)} is over before it starts: {ending}")
    chosen = _agents(world) if agents is None else _named(world, [agents] if isinstance(agents, str) else agents)
    if not chosen:
        raise EmurailError(
            f"{_name(world)} has no PLAYER, train or element with a CONTROL. Name some with agents=[...]"
        )
    wholes = (whole for whole in (fleet_of(world), party_of(world)) if {*chosen} == {*whole})
    return EnvWorld(blueprint, world, next(wholes, chosen))


def _name(world: World) -> str:
    return world.name or "this world"


def _agents(world: World) -> list[Element]:
    if world.player:
        return [world.player]
    controlled = [each for each in world.parts.of_type(Element) if each.control and not each.hidden]
    return fleet_of(world) or party_of(world) or controlled


def _named(world: World, labels: Sequence[str]) -> list[Element]:
    parts = dict.fromkeys(world.parts.find(label, kind=Element) for label in labels)
    if non_elements := [part.title for part in parts if not isinstance(part, Element)]:
        raise EmurailError(f"{non_elements[0]} is no element, so it cannot be an agent")
    return [part for part in parts if isinstance(part, Element)]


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
            name = _name(each.world)
            raise EmurailError(f"{name} has {some(extras)}, which a compiled batch cannot run. Give {remedy}.")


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
    env_worlds: Sequence[EnvWorld], size: int, threads: int, scheduled: bool = False, rail_only: bool = False
) -> Backend:
    """Make the backend for these worlds, or raise `EmurailError` if they cannot share a batch."""
    largest = max(env_worlds, key=lambda each: len(each.agents))
    agents = [largest.world.parts.reference(element) for element in largest.agents]
    if all(map(is_rescue_party, env_worlds)):
        if scheduled:
            return ScheduledRescueBackend(env_worlds, agents, size)
        _check_compilable(env_worlds, "scheduled=True to run it more slowly")
        return RescueBackend(env_worlds, agents, size, threads)
    if any(map(is_rescue_party, env_worlds)):
        raise EmurailError("some of these worlds are rescues and some are not, so they make no batch")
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
        _check_compilable(
            env_worlds, "rail_only=True to run its trains alone, or scheduled=True to run all of it, more slowly"
        )
    return RailBackend([start_of(each.world) for each in env_worlds], agents, size, threads)

"""Compiling the worlds of an environment whose agents observe their senses."""

from collections.abc import Sequence

from emurail.compiler.agents import AgentSpaces
from emurail.compiler.program import CompiledWorld, compile_world
from emurail.envs.backends.scheduler_driven import EnvWorld, metric_names
from emurail.envs.spaces import Skills, among_of, forms_of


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

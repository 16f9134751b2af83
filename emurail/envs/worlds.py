"""The worlds of an environment: loading them, choosing their agents, and generating a new one for each episode."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from emurail.control import controller_registry
from emurail.envs.functions import picklable
from emurail.errors import EmurailError
from emurail.generator.config import GeneratorConfig
from emurail.generator.railway import RailwayFamily, build_railway, generate_with_seed
from emurail.language.blueprint import Blueprint
from emurail.language.source_files import worlds_in
from emurail.laws.rail.language.railway_writer import GeneratedRailway
from emurail.laws.rail.model.parts import Train
from emurail.laws.rescue.parts import Rescuer
from emurail.world.parts import Element
from emurail.world.world import World

WorldSource = str | os.PathLike[str] | Blueprint
WorldMaker = Callable[[int], WorldSource]  # Takes an episode's seed.
WorldSources = WorldSource | WorldMaker | Sequence[WorldSource | WorldMaker]
Settings = Mapping[str, object] | None


class MapGenerator:
    """Makes the world of each episode, from the options of `emurail.generate` or by a user's function."""

    def __init__(self, maker: GeneratorConfig | WorldMaker, settings: Settings, agents: Sequence[str] | None) -> None:
        self._maker, self._settings, self._agents = picklable(maker), settings, agents
        self._latest: tuple[int, EnvWorld] | None = None  # Several parts of a backend ask for the same episode.

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_latest": None}

    def env_world(self, seed: int) -> "EnvWorld":
        if not self._latest or self._latest[0] != seed:
            if isinstance(self._maker, GeneratorConfig):
                source: WorldSource = generate_with_seed(self._maker, seed)
            else:
                source = self._maker(seed)
            self._latest = seed, env_world_of(source, self._settings, self._agents)
        return self._latest[1]

    def plain_railway(self, seed: int) -> GeneratedRailway | None:
        """Return an episode's railway if it can be run as it is generated, which saves writing and reading its text."""
        if isinstance(self._maker, GeneratorConfig) and not self._settings:
            return build_railway(replace(self._maker, seed=seed))
        return None


@dataclass(frozen=True)
class EnvMap:
    """What an environment keeps of one entry in its list of worlds. With a generator, the rest is only a sample."""

    blueprint: Blueprint
    agent_ids: tuple[int, ...]
    generator: MapGenerator | None = None

    def for_episode(self, seed: int) -> "EnvMap":
        return self.generator.env_world(seed).map if self.generator else self


@dataclass(frozen=True)
class EnvWorld:
    """One map of an environment: its files, a world built from them, and the agents in that."""

    blueprint: Blueprint
    world: World
    agents: Sequence[Element]
    generator: MapGenerator | None = None

    @property
    def map(self) -> EnvMap:
        return EnvMap(self.blueprint, tuple(agent.id for agent in self.agents), self.generator)

    @property
    def name(self) -> str:
        return self.world.name or "this world"


def env_worlds_of(sources: WorldSources, settings: Settings, agents: Sequence[str] | None) -> list[EnvWorld]:
    """Load what an environment is given as its world: one, a generator, a folder of Flatland files, or a list."""
    found = []
    for source in sources if isinstance(sources, list | tuple | Iterator) else [sources]:
        if isinstance(source, RailwayFamily):
            generator = MapGenerator(source.config, settings, agents)
            found.append(replace(env_world_of(source, settings, agents), generator=generator))
        elif callable(source):
            generator = MapGenerator(source, settings, agents)
            found.append(replace(generator.env_world(0), generator=generator))
        else:
            files = worlds_in(source) if isinstance(source, str | os.PathLike) else [source]
            found += [env_world_of(each, settings, agents) for each in files]
    if not found:
        raise EmurailError("an environment needs at least one world")
    if drawn := next((each for each in found if each.generator and not fleet_of(each.world)), None):
        raise EmurailError(f"only railways can be generated for each episode, and {drawn.name} is none. Give a list.")
    return found


def env_world_of(source: object, settings: Settings, agents: Sequence[str] | None) -> EnvWorld:
    """Load one world for an environment, and choose its agents."""
    if not isinstance(source, str | os.PathLike | Blueprint):
        raise EmurailError(
            f"a world is a path, a bundled name, or what emurail.generate or emurail.flatland.world_of returns, "
            f"not {type(source).__name__}"
        )
    if agents is not None and not len(agents):
        raise EmurailError("agents must name at least one element")
    blueprint = Blueprint.read(source, settings, {"repeat": False}, draws_faults=True)
    world = blueprint.build(controllers=controller_registry.registered())
    chosen = _agents(world) if agents is None else _named(world, [agents] if isinstance(agents, str) else agents)
    wholes = (whole for whole in (fleet_of(world), party_of(world)) if {*chosen} == {*whole})
    env_world = EnvWorld(blueprint, world, next(wholes, chosen))
    if ending := world.tick and world.ending():
        raise EmurailError(f"{env_world.name} is over before it starts: {ending}")
    if not chosen:
        raise EmurailError(
            f"{env_world.name} has no PLAYER, train or element with a CONTROL. Name some with agents=[...]"
        )
    return env_world


def fleet_of(world: World) -> list[Element]:
    return sorted(world.parts.of_type(Train), key=lambda train: train.handle)  # type: ignore[attr-defined]


def party_of(world: World) -> list[Element]:
    return list(world.parts.of_type(Rescuer))


def is_fleet(env_world: EnvWorld) -> bool:
    """Whether the agents are the world's trains, all of them."""
    return list(env_world.agents) == fleet_of(env_world.world)


def is_rescue_party(env_world: EnvWorld) -> bool:
    """Whether the agents are the world's rescuers, all of them."""
    return list(env_world.agents) == party_of(env_world.world)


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

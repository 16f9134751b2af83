"""Compiling a whole world: the code of each `Task`, and what keeps a world from being compiled at all."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from emurail.compiler.agents import AgentCode, AgentSpaces, Listing
from emurail.compiler.assembler import CannotCompile, Label, Register
from emurail.compiler.behaviours import compile_behaviours, needs_python
from emurail.compiler.columns import can_encode
from emurail.compiler.commands import Commands
from emurail.compiler.context import Context
from emurail.compiler.effects import compile_effects
from emurail.compiler.expressions import couple, discard_couple
from emurail.compiler.kernel.layout import Op, Program, State, Task
from emurail.compiler.linker import Linker
from emurail.compiler.reactions import Reactions
from emurail.compiler.survey import nodes_in
from emurail.language.blueprint import Blueprint
from emurail.language.schema import Entry
from emurail.laws.written.effect_compiler import effects_of
from emurail.laws.written.expression_compiler import uses_randomness
from emurail.laws.written.values import revived
from emurail.world.chance import purpose_key
from emurail.world.parts import Element
from emurail.world.scheduler import LAST_TICK
from emurail.world.world import TURN, World

AGENT_CONTROL = "an agent"  # No behaviour can have this name.


class CompiledWorld(NamedTuple):
    """A world's program, and what is needed to read its results.

    Attributes:
        memory: The words of the program, without the heap.
        sources: The place in the world's files of each instruction that has one, by its address.
        reports: By agent: the senses that `Task.DESCRIBE` reports for it, and how to read the values that follow.
    """

    memory: list[int]
    sources: Mapping[int, str]
    reports: Sequence[tuple[Sequence[str], Sequence[Listing]]]


def compile_world(blueprint: Blueprint, agents: Mapping[int, AgentSpaces], metrics: Sequence[str]) -> CompiledWorld:
    """Compile a world for an environment.

    Args:
        blueprint: The world's files.
        agents: The spaces of each agent, by the identifier of its element.
        metrics: The names of the metrics, in the order in which the machine is to write them.

    Raises:
        CannotCompile: The world has something that only the interpreter can run.
    """
    world = blueprint.build()
    _check_world(blueprint, world, agents)
    for part_id in agents:
        world.part(part_id, Element).control = AGENT_CONTROL
    context = Context(world)
    context.reactions, context.commands = Reactions(context), Commands(context)
    tasks = _Tasks(context, agents, metrics)
    tasks.compile()
    linker = Linker(context)
    linker.link()
    sources = {address: str(spot) for address, spot in linker.spots.items() if spot}
    reports = [
        (list(spaces.forms), code.listings) for spaces, (_, code) in zip(agents.values(), tasks.agents, strict=True)
    ]
    return CompiledWorld(linker.memory, sources, reports)


def _check_world(blueprint: Blueprint, world: World, agents: Mapping[int, AgentSpaces]) -> None:
    settings = blueprint.blocks("WORLD")[0]
    if others := [name for name in world.laws if name not in ("rooms", "written")]:
        raise CannotCompile(f"the {others[0]} laws")
    if world.is_set_up or blueprint.blocks("CONTROLLER") or blueprint.start():
        raise CannotCompile("the state of a save", settings.where("SET-UP"))
    if world.is_simultaneous and world.has_old_draws:
        raise CannotCompile("a random order under DRAWS old", settings.where("SIMULTANEOUS"))
    for grid in _blocks(blueprint, "GRID"):
        if drawn := next(filter(uses_randomness, nodes_in(grid)), None):
            raise CannotCompile("a grid of a random size", drawn.spot)
    for element in world.parts.of_type(Element):
        name = world.parts.reference(element)
        if element.id not in agents and needs_python(world, element):
            controls = (
                each for each in _blocks(blueprint, "ELEMENT", "TEMPLATE") if each.get("CONTROL") == element.control
            )
            spot = next(
                (each.where("CONTROL") for each in controls if each.label in (element.label, element.template)), None
            )
            raise CannotCompile(f"the controller {element.control} of {name}", spot)
        if element.visitor or not can_encode(element.score):
            raise CannotCompile(f"the {'visitor' if element.visitor else 'score of'} {name}")


def _blocks(blueprint: Blueprint, *names: str) -> list[Entry]:
    """The blocks that have one of some names, in or outside a ZONE."""
    holders = [*blueprint.files, *blueprint.blocks("ZONE")]
    return [item.value for holder in holders for name in names for item in holder.all(name)]


class _Tasks:
    """Compiles the code of each `Task`, and with it whatever that can come to run."""

    def __init__(self, context: Context, agents: Mapping[int, AgentSpaces], metrics: Sequence[str]) -> None:
        self._context, self._code, self._metrics = context, context.code, metrics
        self._elements = tuple(context.world.part(part_id, Element) for part_id in agents)
        shared: dict[str, AgentCode] = {}
        self.agents: list[tuple[Register, AgentCode]] = []
        for element, spaces in zip(self._elements, agents.values(), strict=True):
            if (key := repr((spaces, sorted(element.channels)))) not in shared:
                shared[key] = AgentCode(context, element, spaces)
            else:
                shared[key].is_shared = True
            self.agents.append((self._code.constant(element), shared[key]))

    def compile(self) -> None:
        context, code, world = self._context, self._code, self._context.world
        self._task(Task.START, self._start)
        self._task(Task.STEP, self._step)
        self._task(Task.MASK, partial(self._for_agents, AgentCode.mask))
        self._task(Task.DESCRIBE, partial(self._for_agents, AgentCode.describe))
        context.compile_scheduled()
        code.words[Program.LAST_TICK] = min(world.limit or LAST_TICK, LAST_TICK)
        code.words[Program.BUDGET] = context.laws.context.step_limit
        code.words[Program.TURN_PURPOSE] = purpose_key(TURN) if world.is_simultaneous else 0

    def _task(self, task: int, build: Callable[[], None]) -> None:
        code, start = self._code, Label()
        code.words[task] = start
        with code.block(start, code.register(0)):
            build()
            code.emit_effect(Op.HALT, code.cost)

    def _for_agents(self, emit: Callable[[AgentCode, Register, int], None]) -> None:
        for index, (agent, agent_code) in enumerate(self.agents):
            if index:
                self._code.emit_effect(Op.RENEW, self._code.cost)
            emit(agent_code, agent, index)

    def _start(self) -> None:
        context, code = self._context, self._code
        code.emit_effect(Op.BEGIN_EPISODE)
        self._queue_scheduled()
        for number, entry in enumerate(context.definitions("SETUP"), 1):
            code.renew_budget()
            compile_effects(effects_of(entry), context.frame(f"SETUP {number}" if number > 1 else "SETUP", {}))
        context.reactions.schedule_routines()
        self._for_agents(AgentCode.observe)
        are_all_finished = code.emit(Op.READ_AGENTS, code.constant(self._elements))
        if context.world.tick:
            with code.when(code.either(are_all_finished, self._has_outcome)):
                code.emit_effect(Op.WRITE_STATE, code.true, State.IS_OVER)

    def _queue_scheduled(self) -> None:
        """Queue what the world's SCHEDULE blocks do."""
        world, offers = (
            self._context.world,
            {each.action.verb: each for each in self._context.commands.written.values()},
        )
        for due, _, _, action in world.queue():
            given = {name: revived(value, world.parts) for name, value in (action.values or {}).items()}
            if action.verb not in offers or action.on or action.to or not all(map(can_encode, given.values())):
                raise CannotCompile(f"the scheduled {action.verb}")
            actor = None if action.by is None else world.part(action.by, Element)
            offers[action.verb].schedule_constants(actor, given.get, due - world.tick)

    def _step(self) -> None:
        context, code = self._context, self._code
        with code.section() as is_over:
            code.emit_effect(Op.BEGIN_STEP, c=is_over)
            self._for_agents(AgentCode.command)
            compile_behaviours(context)
            code.emit_effect(Op.NEXT_ACTION, 1, c=context.after_actions)
            code.mark(context.after_actions)
            self._for_agents(AgentCode.observe)
        are_all_finished = code.emit(Op.READ_AGENTS, code.constant(self._elements))
        with code.when(code.emit(Op.END_STEP, self._has_outcome(), are_all_finished)):
            values = {
                entry.label: couple(entry, "VALUE", context.frame(f"METRIC {entry.label}", {}, is_query=True))
                for entry in context.definitions("METRIC")
            }
            for index, name in enumerate(self._metrics):  # Some may be those of the batch's other maps.
                code.emit_effect(Op.WRITE_METRIC, values.get(name, code.none), index)

    def _has_outcome(self) -> Register:
        context, code = self._context, self._code
        has_outcome = code.emit(Op.READ_STATE, State.HAS_OUTCOME)
        for entry in context.definitions("ENDING"):
            query = partial(context.frame, "ENDING", {}, is_query=True)
            with code.unless(has_outcome), code.when(couple(entry, "WHEN", query())):
                discard_couple(entry, "TEXT", query())
                code.copy(code.true, has_outcome)
        return has_outcome

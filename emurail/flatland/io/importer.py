"""Importing a Flatland scenario as the editable files of a world."""

import warnings
from dataclasses import replace
from pathlib import Path

from emurail.errors import EmurailWarning
from emurail.flatland.compat.malfunctions import fixed_breakdowns, script_of
from emurail.flatland.io.conversion import from_the_start, restore_train, service_of
from emurail.flatland.io.reader import read_scenario
from emurail.flatland.io.scenario import DEPARTURE_DELAYS, Agent, Scenario, short_fraction
from emurail.language.blueprint import Blueprint
from emurail.language.serializer import world_texts
from emurail.laws.rail.language.railway_writer import GeneratedRailway, ScheduledBreakdown
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.model.grid_layout import GridLayout
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.timetable import Breakdowns, RailSettings, limit_for
from emurail.laws.text import letters
from emurail.world.actions import Action


def texts_of_file(file: Path, draw_afresh: bool) -> dict[str, str]:
    """Convert a Flatland file that was given in place of a world, and warn of what is left out."""
    scenario = read_scenario(file)
    for loss in losses_of_import(scenario, str(file)):
        warnings.warn(loss, EmurailWarning, stacklevel=1)
    return _texts_of(scenario, file.stem, draw_afresh, None)


def blueprint_of(
    scenario: Scenario, name: str, draw_afresh: bool = False, settings: RailSettings | None = None
) -> Blueprint:
    """Convert a scenario to a world that starts at the beginning of its episode."""
    return Blueprint.from_texts(_texts_of(scenario, name, draw_afresh, settings))


def resumed_blueprint(scenario: Scenario, name: str, draw_afresh: bool, settings: RailSettings) -> Blueprint:
    """Convert a scenario to a world that goes on from the present step of its episode."""
    script = scenario.script
    if script is None and not draw_afresh and scenario.malfunction_stream.state and not scenario.departure_delays.rate:
        script = script_of(fixed_breakdowns(scenario, scenario.limit or limit_for(scenario.grid.shape)))
    to_come = None if script is None else {step: each for step, each in script.items() if step > scenario.step}
    start = blueprint_of(replace(scenario, script=to_come), name, True, settings)
    world = Blueprint.read(start, {"tick": scenario.step}).build()
    railway = railway_of(world)
    for train, agent in zip(railway.fleet, scenario.agents, strict=True):
        restore_in_world(railway, train, agent)
    return Blueprint.from_texts(world_texts(world))


def restore_in_world(railway: Railway, train: Train, agent: Agent) -> None:
    """Give a world's train that has not yet started the state of its agent, and queue its repair."""
    world = railway.world
    restore_train(railway, train.handle, agent, world.tick)
    railway.arrived += train.has_arrived
    if train["broken_until"]:
        world.schedule(Action("repair", on=train.id), train["broken_until"] - world.tick)
    world.parts.touch(train)


def _texts_of(scenario: Scenario, name: str, draw_afresh: bool, settings: RailSettings | None) -> dict[str, str]:
    """Write the files of a world that starts at the beginning of its episode.

    If the scenario has a script of breakdowns, those are scheduled. Otherwise, so are those that its random state would
    cause. The world draws its own at the same rate if that state is missing or is shared with departure delays, if the
    episode is under way, or if `draw_afresh` is set.
    """
    track, agents = GridLayout.from_grid(scenario.grid, scenario.bridges), [*map(from_the_start, scenario.agents)]
    services = [service_of(track, handle, agent) for handle, agent in enumerate(agents)]
    limit = scenario.limit or limit_for(scenario.grid.shape)
    rate, least, most = scenario.malfunction_stream.parameters
    is_fixed = (
        rate
        and scenario.malfunction_stream.state
        and not (draw_afresh or scenario.under_way or scenario.departure_delays.rate)
    )
    breakdowns, scheduled = Breakdowns(), []
    if scenario.script is not None:
        scheduled = [
            ScheduledBreakdown(step, *each) for step, struck in sorted(scenario.script.items()) for each in struck
        ]
    elif is_fixed:
        scheduled = fixed_breakdowns(scenario, limit)
    elif rate:
        breakdowns = Breakdowns(short_fraction(rate), least + 1, most + 1)
    # Flatland names no stations, so each cell at which a journey ends becomes one.
    ends = sorted({place // 4 for service in services for place in service.trips[0].legs[-1].places})
    railway = GeneratedRailway(
        name=name,
        track=track,
        stations={f"Station {letters(number)}": [cell] for number, cell in enumerate(ends)},
        services=services,
        settings=replace(
            settings or RailSettings(),
            breakdowns=breakdowns,
            departure_delays=scenario.departure_delays,
        ),
        limit=limit,
        breakdowns=scheduled,
        speeds={handle: agent.speed for handle, agent in enumerate(agents) if agent.speed != agent.top_speed},
        may_be_faulty=True,
    )
    return railway.texts()


def losses_of_import(scenario: Scenario, source: str) -> list[str]:
    """Return a sentence for each thing that importing a scenario leaves out."""
    losses = []
    if scenario.under_way:
        losses.append(f"{source} is in the middle of an episode. The world starts that episode from its beginning.")
    left_out = list(scenario.effects)
    if DEPARTURE_DELAYS in left_out:
        left_out.remove(DEPARTURE_DELAYS)
    if left_out:
        losses.append(f"Its effects generators are left out: {', '.join(left_out)}.")
    return losses

"""Importing a Flatland scenario as the editable files of a world."""

from collections.abc import Sequence
from dataclasses import replace

from emurail.flatland.compat.malfunctions import fixed_breakdowns
from emurail.flatland.io.conversion import from_the_start, service_of
from emurail.flatland.io.scenario import DEPARTURE_DELAYS, Scenario, short_fraction
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.kernel.records import UNREACHABLE
from emurail.laws.rail.language.railway_writer import GeneratedRailway, ScheduledBreakdown
from emurail.laws.rail.language.schema import OPEN_ENDS, UNREACHABLE_TARGETS
from emurail.laws.rail.model.arrays import measure_goals
from emurail.laws.rail.model.grid_layout import GridLayout
from emurail.laws.rail.model.timetable import Breakdowns, RailSettings, Service, limit_for
from emurail.laws.text import letters


def blueprint_of(
    scenario: Scenario, name: str, draw_afresh: bool = False, settings: RailSettings | None = None
) -> Blueprint:
    """Convert a scenario to a world that starts at the beginning of its episode.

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
    return Blueprint.from_texts(railway.texts())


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

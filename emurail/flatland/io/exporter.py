"""Exporting a world as a Flatland file."""

from pathlib import Path

import numpy as np
from numpy.random import MT19937, RandomState

from emurail.envs.backends.rail_maps import beyond_the_kernel
from emurail.errors import EmurailError
from emurail.flatland.io.conversion import scenario_of
from emurail.flatland.io.pickle_writer import pickled
from emurail.flatland.io.scenario import MalfunctionParameters, MalfunctionStream, Scenario
from emurail.language.atomic_writes import write_file
from emurail.language.schema import couple_name
from emurail.laws.rail.laws import RailLaws, railway_of
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.grid_layout import GridLayout
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.timetable import RailSettings
from emurail.laws.text import counted, some
from emurail.world.world import World


def export(world: World, file: Path, lossy: bool) -> list[str]:
    """Write a world as a Flatland `.pkl` file. Return remarks for the user about how it will differ.

    Raise `EmurailError` if Flatland cannot express the world. With `lossy`, leave out what it can do without.
    """
    if file.suffix != ".pkl":
        raise EmurailError(f"Flatland goes by the name of a file, so {file} must end in .pkl")
    if file.exists():
        raise EmurailError(f"{file} exists. Choose another file.")
    if not any(isinstance(laws, RailLaws) and laws.railway.fleet for laws in world.laws.values()):
        raise EmurailError(f"{world.name or 'this world'} has no trains, and Flatland knows nothing else")
    railway = railway_of(world)
    if railway.is_described:
        raise EmurailError("Flatland cannot express a railway that is described by lines. It has only grids.")
    breakdowns = railway.settings.breakdowns
    parameters = MalfunctionParameters(float(breakdowns.rate), breakdowns.shortest - 1, breakdowns.longest - 1)
    stream = MalfunctionStream(parameters, tuple(RandomState(MT19937(world.seed)).get_state()))
    scenario = scenario_of(railway, world.tick, world.limit, stream)
    obstacles, losses = _obstacles(railway), _losses(railway, scenario)
    if obstacles or (losses and not lossy):
        advice = "" if obstacles else "\nGive --lossy to export the rest."
        raise EmurailError("Flatland cannot express:" + "".join(f"\n  {each}" for each in obstacles + losses) + advice)

    write_file(file, pickled(scenario))
    remarks = [f"Left out: {loss}." for loss in losses]
    if breakdowns.rate:
        remarks.append("Flatland draws its own breakdowns, at the same rate and of the same lengths.")
    if railway.track.bridges.any():
        remarks.append("Flatland 4.3.0 makes plain crossings of the bridges when it is reset. Step it as it is loaded.")
    if not tiles.TRIANGLES.isdisjoint(railway.track.codes.tolist()):
        remarks.append("Flatland runs trains over triangles as emurail does, but cannot draw them.")
    return remarks


def _obstacles(railway: Railway) -> list[str]:
    """Describe what Flatland cannot express and cannot be left out either."""
    track = railway.track
    if np.array_equal(GridLayout.from_grid(track.grid()).exits, track.exits):
        return []
    joins = [" to ".join(railway.cell_reference(end.cell) for end in ends) for ends in track.joins]
    return [f"track that an EXIT joins: {some(joins)}" if joins else "open ends of track in several zones"]


def _losses(railway: Railway, scenario: Scenario) -> list[str]:
    """Describe what Flatland cannot express, and a lossy export leaves out."""
    world, settings, usual, fleet = railway.world, railway.settings, RailSettings(), railway.fleet
    names = (
        "acceleration",
        "braking",
        "repeat",
        "in_turn",
        "interlock",
        "keep_right",
        "fleet_score",
        "dwell",
        "reversing",
        "departure_delays",
    )
    changed = [name for name in names if getattr(settings, name) != getattr(usual, name)]
    factors = [couple_name(name) for name, value in settings.factors.items() if value != usual.factors[name]]
    scheduled = [each for each in world.queue() if each.action.verb == "breakdown"]
    due = {(train.id, train["broken_until"]) for train in fleet}
    early = [each for each in world.queue() if each.action.verb == "repair" and (each.action.on, each.due) not in due]
    trains = {
        "the RETURN of": [train for train in fleet if len(train.service.trips) > 1 and settings.repeat],
        "the DWELL of": [train for train in fleet if any(leg.dwell for leg in train.service.trips[0].legs)],
        "the LENGTH of": [train for train in fleet if train.service.length > 1],
        "the slowness of": [train for train in fleet if train["slowness"] > 1],
        "the stops that have been made by": [each for each in fleet if scenario.agents[each.handle].has_reached_a_stop],
    }
    resources = railway.resources[: len(railway.track.ids)]
    cells = {"closed track at": resources["closed"], "slow track at": resources["slowness"] > 1}
    losses = [couple_name(name) for name in changed] + [f"REWARDS {name}" for name in factors]
    if railway.planned_works:
        losses.append("WORKS")
    if railway.passengers:
        losses.append("passengers and connections")
    if scheduled:
        losses.append(counted(len(scheduled), "scheduled breakdown"))
    if early:
        losses.append(counted(len(early), "scheduled repair"))
    for what, found in trains.items():
        if found:
            losses.append(f"{what} {some([world.parts.reference(train) for train in found])}")
    for what, mask in cells.items():
        if mask.any():
            losses.append(f"{what} {some([railway.cell_reference(cell) for cell in np.flatnonzero(mask).tolist()])}")
    return [*losses, *beyond_the_kernel(world)]

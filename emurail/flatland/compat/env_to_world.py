"""`world_of`, which turns a Flatland file or a live environment into a world."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from emurail.flatland.compat.rail_env import changes_of_speed, scenario_in
from emurail.flatland.compat.rewards import factors_of, has_default_rules
from emurail.flatland.io.importer import blueprint_of, losses_of_import, resumed_blueprint
from emurail.flatland.io.reader import read_scenario
from emurail.flatland.io.scenario import short_fraction
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.model.timetable import RailSettings


def world_of(source: Any, random_breakdowns: bool = True, from_start: bool = False) -> Blueprint:
    """Convert a Flatland file or a live environment to a world, for `emurail.load` or `emurail.batch_env`.

    The world goes on from the source's present step or, with `from_start`, begins its episode again. It draws its own
    breakdowns. With `random_breakdowns=False`, it schedules those that the source's random state would produce. Warns
    about anything that is left out.
    """
    is_file = isinstance(source, str | os.PathLike)
    scenario = read_scenario(source) if is_file else scenario_in(source)
    settings, losses = RailSettings(), losses_of_import(replace(scenario, under_way=False), "")
    if not is_file:
        acceleration, braking = changes_of_speed(source)
        settings = replace(settings, acceleration=acceleration, braking=braking)
        if has_default_rules(source.rewards):
            factors = {name: short_fraction(float(factor)) for name, factor in factors_of(source.rewards).items()}
            settings = replace(settings, factors=factors)
        else:
            losses.append(f"{type(source.rewards).__name__} is left out. The world has the default rewards.")
    for loss in losses:
        warnings.warn(loss, stacklevel=2)
    convert = resumed_blueprint if scenario.under_way and not from_start else blueprint_of
    return convert(scenario, Path(source).stem if is_file else "Flatland", random_breakdowns, settings)

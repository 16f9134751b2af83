"""Compiling or loading kernels at startup, so that the first visitor does not wait for them."""

from collections.abc import Mapping
from contextlib import suppress

from emurail.control.controller_assignment import BindingPolicy, ControllerAssignment
from emurail.control.controller_registry import find, registered
from emurail.control.error_handling import ignore_fault
from emurail.control.simulation import Simulation
from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.load_context import NO_CONTROL
from emurail.laws.written.laws import written_laws
from emurail.world.parts import Element
from emurail.world.world import World


def warm_up(blueprint: Blueprint, choices: Mapping[str, str]) -> None:
    """Run a tick in a world that is then thrown away. Controllers from the user's own files take no part."""
    safe = {element: name if name.casefold() in registered() else NO_CONTROL for element, name in choices.items()}
    with suppress(EmurailError):  # The real run reports it.
        simulation = Simulation(
            blueprint, assignment=ControllerAssignment(safe, is_lenient=True, policy=BindingPolicy.KNOWN)
        )
        simulation.act(simulation.think(ignore_fault))
        simulation.world.closing_scores()
        for element in simulation.world.parts.of_type(Element):
            simulation.world.senses(element)
        _warm_up_template_controllers(simulation.world)


def _warm_up_template_controllers(world: World) -> None:
    """Construct each controller that a template names.

    A controller may compile code when it is constructed, and a rule may create its element at any tick.
    """
    for name in {model.control.casefold() for model in written_laws(world).context.templates.values()}:
        if name in registered() and (plugin := find(name)):
            with suppress(Exception):  # It may need parameters.
                plugin.kind()

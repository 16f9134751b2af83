"""Giving elements of a running world another controller."""

from emurail.control import controller_registry
from emurail.control.controller_assignment import EVERY, BindingPolicy, ControllerAssignment
from emurail.errors import ControllerError, suggestion
from emurail.language.blueprint import Blueprint
from emurail.language.load_context import NO_CONTROL
from emurail.language.serializer import world_texts
from emurail.laws.written.laws import written_laws
from emurail.world.part_registry import folded
from emurail.world.parts import Element
from emurail.world.world import World


def reassigned_texts(
    world: World, assignment: ControllerAssignment, element: Element | None, name: str
) -> tuple[dict[str, str], list[Element]]:
    """Return the world's files with a controller assigned, and the elements whose controller that changes.

    If `element` is None, the controller goes to the elements that `--controller` would give it to. `name` comes over
    the network, so it can refer to no Python file except those that `assignment` already has.
    """
    known = [*written_laws(world).behaviours, *controller_registry.registered(), *assignment.given, NO_CONTROL]
    spelling = next((each for each in known if folded(each) == folded(name)), None)
    if spelling is None:
        raise ControllerError(f"There is no controller called {name[:60]}. {suggestion(name, known, most=20)}".strip())
    twin = Blueprint.from_texts(world_texts(world)).build()
    elements = {each: each.control for each in twin.parts.of_type(Element)}
    choice = assignment.given.get(spelling, spelling)
    ControllerAssignment({str(element.id) if element else EVERY: choice}, policy=BindingPolicy.NONE).assign(twin)
    changed = [each for each, control in elements.items() if each.control != control]
    if not changed:
        raise ControllerError(f"That would change nothing. Name an element that is not under {spelling} yet.")
    return world_texts(twin), changed

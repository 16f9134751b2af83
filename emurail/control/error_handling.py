"""Going on when a controller or a rule fails."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from emurail.errors import ControllerError, EmurailError
from emurail.world.actions import RuleError

OnFault = Callable[[str, EmurailError], None]  # Takes the name of the controller or rule that failed, and the fault.


def ignore_fault(culprit: str, fault: EmurailError) -> None:
    """For what is run a second time: its faults were reported the first."""


def report(fault: RuleError | ControllerError, on_fault: OnFault | None, controller: str = "") -> None:
    """Without `on_fault`, a fault is raised."""
    if on_fault is None:
        raise fault
    on_fault(fault.rule if isinstance(fault, RuleError) else controller, fault)


@contextmanager
def reported(on_fault: OnFault | None) -> Iterator[None]:
    try:
        yield
    except (RuleError, ControllerError) as fault:
        report(fault, on_fault)

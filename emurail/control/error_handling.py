"""Reporting the failure of a controller or a rule to a callback, so that the run can continue."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from emurail.errors import ControllerError, EmurailError
from emurail.world.actions import RuleError

OnFault = Callable[[str, EmurailError], None]  # Takes the name of the controller or rule that failed, and the fault.


def ignore_fault(culprit: str, fault: EmurailError) -> None:
    """An `OnFault` that does nothing. Replays use it, since their faults were reported in the original run."""


def report(fault: RuleError | ControllerError, on_fault: OnFault | None, controller: str = "") -> None:
    """Pass a fault to `on_fault`, or raise it if there is none."""
    if on_fault is None:
        raise fault
    on_fault(fault.rule if isinstance(fault, RuleError) else controller, fault)


@contextmanager
def reported(on_fault: OnFault | None) -> Iterator[None]:
    """Catch a rule's or a controller's failure within a `with` block, and `report` it."""
    try:
        yield
    except (RuleError, ControllerError) as fault:
        report(fault, on_fault)

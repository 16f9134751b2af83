"""What the trains of a routed railway have done, as a DISPLIB solution."""

import json

from emurail.errors import EmurailError
from emurail.laws.rail.display.routed_text import missed_bounds
from emurail.laws.rail.kernel.routed_running import operation_cost
from emurail.laws.rail.model.routed_railway import RoutedRailway
from emurail.laws.text import some


def solution_text(railway: RoutedRailway) -> str:
    """The JSON of a run's solution. Raises `EmurailError` if the run is none, as it broke a rule or is unfinished."""
    if missed := missed_bounds(railway):
        raise EmurailError(missed[0])
    if left := [train.title for train in railway.fleet if train.is_cancelled or not train.has_arrived]:
        whose = "its last operation" if len(left) == 1 else "their last operations"
        raise EmurailError(f"By {railway.world.when()}, {some(left)} had not come to {whose}.")
    starts, numbers = railway.all_starts(), railway.layout.numbers
    priced = (start for start in starts if railway.layout.operation_at(start.place).costs)
    cost = sum(operation_cost(railway.operations[start.place], railway.costs, start.time) for start in priced)
    if cost >= 2**53:
        raise EmurailError("Its cost is too large to be counted exactly.")
    events = (
        json.dumps({"time": time, "train": train, "operation": numbers[place]}) for time, _, train, place in starts
    )
    return (
        f'{{"objective_value": {int(cost) if cost == int(cost) else cost}, "events": [\n'
        + ",\n".join(events)
        + "\n]}\n"
    )

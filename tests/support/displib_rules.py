"""DISPLIB's rules, stated apart from emurail's kernel so that they can check it."""

from collections import defaultdict


def cost_of(problem, events):
    """Return the cost of a solution's events. Raises `AssertionError` at the first rule that they break."""
    trains, now = problem["trains"], 0
    present, starts = {}, {}
    holders, released = {}, defaultdict(dict)  # By resource. The second has each train's last release.
    for event in events:
        time, train, number = event["time"], event["train"], event["operation"]
        operation = trains[train][number]
        assert time >= now, f"{event} is out of order"
        assert operation.get("start_lb", 0) <= time <= operation.get("start_ub", time), f"{event} is out of bounds"
        if train in present:
            before = trains[train][present[train]]
            assert number in before["successors"], f"{event} is off the route"
            assert time >= starts[train, present[train]] + before.get("min_duration", 0), f"{event} is too soon"
            for use in before.get("resources", []):
                holders.pop(use["resource"], None)
                times = released[use["resource"]]
                times[train] = max(times.get(train, 0), time + use.get("release_time", 0))
        else:
            assert number == 0, f"{event} is not the train's first operation"
        for use in operation.get("resources", []):
            assert holders.setdefault(use["resource"], train) == train, f"{event} takes a resource that is held"
            others = (free for other, free in released[use["resource"]].items() if other != train)
            assert time >= max(others, default=0), f"{event} takes a resource before its release"
        now, present[train], starts[train, number] = time, number, time
    assert present == {train: len(route) - 1 for train, route in enumerate(trains)}, "a train does not finish"
    delays = (
        (term, starts.get((term["train"], term["operation"]), -1) - term.get("threshold", 0))
        for term in problem["objective"]
    )
    return sum(term.get("coeff", 0) * delay + term.get("increment", 0) for term, delay in delays if delay >= 0)

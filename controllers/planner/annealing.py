"""Simulated annealing over LNS, for a routed railway, where the whole plan has to be good before the first tick.

The search goes in *rounds*, each from the best plan so far and on some trains that meet, its *focus*. A worse plan is
sometimes kept, the more often the higher the *temperature*, which falls to 0 over the round. Some rounds begin by
planning for other priorities than the world's, which leads to orders that no single change would.
"""

import math
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np

from emurail.rail import NEVER, NOWHERE, Floats, Integers, Records, lean, record_of, subroutine

from .costs import compute_costs, cost_of_operations
from .encounters import choose_group, draw_encounter
from .lns import HALVING_TRIES, Group, empty_group, reroute
from .plan_arrays import with_room
from .propagation import added_cost
from .queries import NO_PUSHING
from .random_numbers import draw_within, uniform
from .records import VISIT, Plan
from .reservations import cancel, has_room, reserve
from .safe_interval_search import search
from .travel_times import SUBTICKS

STAGES = 12  # Of one round, each with a temperature of its own.
FEW_TRAINS, FOCUS_RANGE = 30, (4, 16)  # So few trains are all in focus. Of more, a number in this range are.
COLD_STEPS, WARM_STEPS = 30_000, 80_000  # In a round, for each train of its focus.
ROUND_TRAINS = (8, 200)  # A round on fewer or more trains is as long as on so many.
LAST_SHARE = 0.08  # Of the steps: those at the end, which only refine the best plan.
HEAT_RANGE = (0.01, 3.0)  # Of a round's first temperature, as a multiple of what a late train typically could gain.
OTHER_PRIORITIES_SHARE, LARGEST_FACTOR = 0.35, 4.0  # Of the rounds, and on a train's costs in such a round.
REACH_RANGE = (240, 7200)  # Of a try's longest push, in ticks,
WEIGHT_RANGE = (0.4, 2.4)  # and of the weight on its pushes.
BEST_VISIT = record_of(place=np.int32, enter=np.int64)


class Best(NamedTuple):
    """The best plan so far."""

    visits: Records  # `[train, step]`
    lengths: Integers
    excess: Floats  # One number: by how much the present plan costs more.


class Annealing:
    """Improves a plan for a number of search steps, and reports the share of them that it has used."""

    def __init__(self, plan: Plan, steps: int, rng: Random, report_progress: Callable[[float], None]) -> None:
        self._plan, self._rng, self._report_progress = plan, rng, report_progress
        self._steps, self._end = steps, int(plan.header["steps"][0]) + steps
        self._group, trains = empty_group(plan), len(plan.routes)
        self._best = Best(np.zeros((trains, len(plan.found)), BEST_VISIT), np.zeros(trains, np.int64), np.zeros(1))
        compute_costs(plan)
        self._least_costs = np.array([self._cost_alone(train) for train in range(trains)])
        self._update_costs()
        plan.routes["is_best"] = False
        _keep_best(plan, self._best)

    def run(self) -> Plan:
        """Search until the steps are used or every train costs its least. Return the best plan that was met."""
        self._plan.routes["in_focus"], has_improved = self._plan.routes["active"], True
        while self._steps_left() > 0 and self._avoidable_costs().any():
            cost = self._cost()
            is_ending = self._steps_left() < LAST_SHARE * self._steps
            if is_ending:
                self._plan.routes["in_focus"] = self._plan.routes["active"]
            if has_improved or is_ending:
                self._cool(0, COLD_STEPS)
            else:
                self._warm_round()
            if self._best.excess[0] > 0:
                self._restore_best()
            has_improved = self._cost() < cost
        self._report_progress(1)
        return self._plan

    def _steps_left(self) -> int:
        return self._end - int(self._plan.header["steps"][0])

    def _cost(self) -> float:
        return float(self._plan.routes["cost"].sum())

    def _avoidable_costs(self) -> Floats:
        """Return by how much each train costs more than it would alone."""
        costs: Floats = np.maximum(0, self._plan.routes["cost"] - self._plan.routes["least_cost"])
        return costs

    def _cost_alone(self, train: int) -> float:
        plan, route = self._plan, self._plan.routes[train]
        way = plan.found[: search(plan, train, 0, NEVER, True, False, NO_PUSHING) if route["cost"] else 0]
        return float(min(route["cost"], cost_of_operations(plan, route, way) if len(way) else np.inf))

    def _update_costs(self, factors: Floats | float = 1.0) -> None:
        compute_costs(self._plan)
        self._plan.routes["least_cost"] = self._least_costs * factors

    def _warm_round(self) -> None:
        self._choose_focus()
        avoidable = self._avoidable_costs()[self._plan.routes["in_focus"]]
        heat = HEAT_RANGE[0] * (HEAT_RANGE[1] / HEAT_RANGE[0]) ** self._rng.random()
        if self._rng.random() < OTHER_PRIORITIES_SHARE:
            self._plan_for_other_priorities()
        self._cool(heat * float(np.median(avoidable[avoidable > 0])), WARM_STEPS)

    def _choose_focus(self) -> None:
        """Focus on all trains if they are few, or else on a late one and those around it."""
        plan, routes = self._plan, self._plan.routes
        routes["in_focus"] = routes["active"]
        if routes["active"].sum() > FEW_TRAINS:
            focus = self._rng.choices(range(len(routes)), np.sqrt(self._avoidable_costs()).tolist())
            size = self._rng.randint(*FOCUS_RANGE)
            for _ in range(2 * size):
                visit = draw_encounter(plan, self._rng.choice(focus))[1]
                if visit != NOWHERE and (other := int(plan.visits["train"][visit])) not in focus:
                    focus.append(other)
            routes["in_focus"] = np.isin(np.arange(len(routes)), focus[:size])

    def _plan_for_other_priorities(self) -> None:
        """Search for a while with the costs of each train in focus multiplied by a random factor."""
        plan, before = self._plan, self._cost()
        true_costs, costs, operations = plan.costs, plan.costs.copy(), plan.operations
        factors = LARGEST_FACTOR ** np.array([each and self._rng.uniform(-1, 1) for each in plan.routes["in_focus"]])
        by_cost = np.repeat(factors[operations["train"]], operations["end_cost"] - operations["first_cost"])
        costs["rate"], costs["once"] = costs["rate"] * by_cost, costs["once"] * by_cost
        costs.flags.writeable = true_costs.flags.writeable  # Or Numba would compile everything again for it.
        self._plan, self._best.excess[0] = plan._replace(costs=costs), np.inf
        self._update_costs(factors)
        self._cool(0, COLD_STEPS)
        self._plan = self._plan._replace(costs=true_costs)
        self._update_costs()
        self._best.excess[0] = self._cost() - before
        if self._best.excess[0] < 0:
            _keep_best(self._plan, self._best)

    def _cool(self, temperature: float, steps_a_train: int) -> None:
        """Search while the temperature falls from this one to 0."""
        steps = min(
            self._steps_left(), steps_a_train * int(np.clip(self._plan.routes["in_focus"].sum(), *ROUND_TRAINS))
        )
        first, self._plan.routes["tries"] = int(self._plan.header["steps"][0]), 0
        for stage in range(1, STAGES + 1):
            end = first + steps * stage // STAGES
            while self._plan.header["steps"][0] < end:
                self._plan = with_room(self._plan)
                if not _search(self._plan, self._group, self._best, end, temperature * (1 - stage / STAGES) ** 2):
                    return
            self._report_progress(min(0.99, 1 - self._steps_left() / self._steps))

    def _restore_best(self) -> None:
        routes, best = self._plan.routes, self._best
        changed = np.flatnonzero(~routes["is_best"] & ~routes["parked"]).tolist()
        for train in changed:
            cancel(self._plan, train)
        for train in changed:
            self._plan, kept = with_room(self._plan), best.visits[train, : best.lengths[train]]
            route = np.zeros(len(kept), VISIT)
            route["place"], route["enter"], route["leave"] = kept["place"], kept["enter"], NEVER
            route["leave"][:-1], route["resource"] = kept["enter"][1:], self._plan.places["resource"][kept["place"]]
            route["train"], route["stop"] = train, NOWHERE
            reserve(self._plan, train, route)
        routes["is_best"], best.excess[0] = True, 0
        self._update_costs()


@subroutine
def _keep_best(plan: Plan, best: Best) -> None:
    best.excess[0] = 0
    for train in range(len(plan.routes)):
        route = plan.routes[train]
        if not route.is_best:
            route.is_best, best.lengths[train] = True, route.end - route.first
            for step in range(route.end - route.first):
                kept, visit = best.visits[train, step], plan.visits[route.first + step]
                kept.place, kept.enter = visit.place, visit.enter


@subroutine
def _search(plan: Plan, group: Group, best: Best, end: int, temperature: float) -> bool:
    """Search until the step count reaches `end` or the arrays must grow. Return False if no train can do better."""
    header = plan.header[0]
    while header.steps < end and has_room(plan):
        header.steps += 10 + len(plan.routes) // 16
        train = _pick_train(plan)
        if train == NOWHERE:
            return False
        plan.routes[train].tries += 1
        size = choose_group(plan, train, group.trains)
        allowance = -temperature * math.log(1 - uniform(plan.header))
        reach, weight = int(draw_within(plan.header, *REACH_RANGE)) * SUBTICKS, draw_within(plan.header, *WEIGHT_RANGE)
        if reroute(plan, group, size, NOWHERE, allowance, reach, weight):
            best.excess[0] += added_cost(plan)
            if best.excess[0] < 0:
                _keep_best(plan, best)
        for visit in group.routes[0, : group.lengths[0]]:
            plan.forced[visit.place] = NOWHERE
    return True


@lean
def _pick_train(plan: Plan) -> int:
    """Draw a train in focus that costs more than it would alone, or NOWHERE. It favours much cost and few tries."""
    picked, total = NOWHERE, 0.0
    for train in range(len(plan.routes)):
        route = plan.routes[train]
        if route.in_focus and route.cost > route.least_cost:
            weight = math.sqrt(route.cost - route.least_cost) / (1 + route.tries / HALVING_TRIES)
            total += weight
            picked = train if uniform(plan.header) * total < weight else picked
    return picked

"""Passenger delay on `regional` with breakdowns, when the planner weighs connections and when it follows a fixed rule.

Every policy meets the same breakdowns and passengers, so the differences are paired. Intervals are 95%, by Student's t.
"""

import argparse
import statistics
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import emurail

POLICIES = ("weigh", "never", "always")
BREAKDOWNS = {"breakdowns.rate": "1/30h", "breakdowns.shortest": "5min", "breakdowns.longest": "25min"}
T_QUANTILES = {5: 2.776, 10: 2.262, 20: 2.093, 30: 2.045, 50: 2.010, 100: 1.984}  # By the number of seeds.


def run(policy: str, seed: int) -> dict[str, float]:
    simulation = emurail.load("regional", seed=seed, settings=BREAKDOWNS, parameters={"connections": policy})
    while not simulation.ended:
        simulation.step()
    return simulation.metrics()


def interval(values: list[float]) -> str:
    mean = statistics.fmean(values)
    half = T_QUANTILES[len(values)] * statistics.stdev(values) / len(values) ** 0.5
    return f"{mean:,.0f} ({mean - half:,.0f} to {mean + half:,.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=50, choices=T_QUANTILES)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    arguments = parser.parse_args()
    jobs = [*product(POLICIES, range(arguments.first, arguments.first + arguments.seeds))]
    with ProcessPoolExecutor() as pool:
        results = dict(zip(jobs, pool.map(run, *zip(*jobs, strict=True)), strict=True))

    def column(policy: str, name: str) -> list[float]:
        return [metrics[name] for (own, _), metrics in results.items() if own == policy]

    for policy in POLICIES:
        delays = column(policy, "passenger_delay")
        means = {
            name: statistics.fmean(column(policy, name)) for name in ("missed_connections", "total_delay", "arrived")
        }
        print(
            f"{policy}: passenger delay {interval(delays)} min",
            *(f"{name} {mean:.1f}" for name, mean in means.items()),
            sep=", ",
        )
        if policy != POLICIES[0]:
            more = [own - best for own, best in zip(delays, column(POLICIES[0], "passenger_delay"), strict=True)]
            signs = f"more in {sum(each > 0 for each in more)} seeds and less in {sum(each < 0 for each in more)}"
            print(f"  more than {POLICIES[0]} by {interval(more)} min; {signs}")


if __name__ == "__main__":
    main()

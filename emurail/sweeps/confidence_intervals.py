"""Confidence intervals of a mean, by Student's t."""

import math
import statistics
from collections.abc import Sequence
from functools import cache
from typing import TypedDict

CONFIDENCE = 0.95


class Estimate(TypedDict):
    """A sample's size, mean and standard deviation, and the 95% confidence interval of the mean."""

    n: int
    mean: float
    std: float | None  # These three are None for a single value.
    low: float | None
    high: float | None


def estimate(values: Sequence[float]) -> Estimate:
    count, mean = len(values), statistics.mean(values)
    if count == 1:
        return Estimate(n=count, mean=mean, std=None, low=None, high=None)
    spread = statistics.stdev(values)
    margin = critical_t(count - 1) * spread / math.sqrt(count)
    return Estimate(n=count, mean=mean, std=spread, low=mean - margin, high=mean + margin)


@cache
def critical_t(freedom: int) -> float:
    """Return the two-sided critical value of Student's t for `freedom` degrees of freedom, found by bisection."""
    low, high = 0.0, math.pi / 2
    for _ in range(45):
        angle = (low + high) / 2
        low, high = (angle, high) if _chance_within(angle, freedom) < CONFIDENCE else (low, angle)
    return round(math.sqrt(freedom) * math.tan(low), 8)  # Rounded, so that CSV files match across platforms.


def _chance_within(angle: float, freedom: int) -> float:
    """Return P(|t| < sqrt(freedom) * tan(angle)). For whole degrees of freedom it is a finite series of cosines."""
    odd, cosine = freedom % 2, math.cos(angle)
    total, term = 0.0, cosine**odd
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    return 2 / math.pi * (angle + math.sin(angle) * total) if odd else math.sin(angle) * total

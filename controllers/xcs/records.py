"""The arrays that XCS's compiled code works on, and its random number generator."""

from typing import NamedTuple

import numpy as np

from emurail import lean
from emurail.rail import Integers, Record, Records, record_of, scramble

# Codes for a feature's value, in conditions and situations. Values that are seen get codes from FIRST_VALUE up.
ANY = 0
ABSENT = 1  # The percept has no such feature.
UNSEEN = 2  # A value that a frozen learner has never seen.
FIRST_VALUE = 3

NONE = -1  # In place of a rule or a command.
CHILDREN = 2  # Children are added before other rules are deleted, so the arrays have this much extra room.
MOST_CLASSIFIERS = 50_000

RULE = record_of(
    command=np.int64,
    numerosity=np.int64,  # How many equal classifiers it stands for.
    experience=np.int64,  # How often it has been updated.
    bred=np.int64,  # The learner's age when the genetic algorithm last ran in one of its action sets.
    prediction=np.float64,
    error=np.float64,
    fitness=np.float64,
    niche=np.float64,  # The mean size of the action sets that it has been in.
)

COUNTERS = record_of(
    rules=np.int64,
    classifiers=np.int64,  # The sum of their numerosities.
    steps=np.int64,
    age=np.int64,  # The steps since the first reward. Before that, every rule seems exact.
    scale=np.float64,  # The largest reward or penalty so far.
    rng_state=np.uint64,
)

SETTINGS = record_of(
    population=np.int64,
    rate=np.float64,
    discount=np.float64,
    explore=np.float64,
    curiosity=np.float64,
    tolerance=np.float64,
    falloff=np.float64,
    power=np.float64,
    wildcards=np.float64,
    surprise=np.float64,
    breed_after=np.float64,
    crossover=np.float64,
    mutation=np.float64,
    delete_after=np.float64,
    weak=np.float64,
    subsume_after=np.float64,
    ga_subsumption=np.bool_,
    set_subsumption=np.bool_,
)


class Population(NamedTuple):
    """The rules and their conditions, with the learner's counters and settings, as compiled code takes them."""

    rules: Records
    conditions: Integers  # [feature, rule], so that one feature is matched against many rules at once.
    counters: Record
    settings: Record


@lean
def draw(counters: Record) -> float:
    """Draw a random number in [0, 1) (SplitMix64)."""
    counters.rng_state += np.uint64(0x9E3779B97F4A7C15)
    return float(scramble(counters.rng_state) >> np.uint64(11)) / 2.0**53


@lean
def draw_below(counters: Record, count: int) -> int:
    return int(draw(counters) * count)


@lean
def exact_error(population: Population) -> float:
    """Return the error below which a rule counts as accurate (epsilon 0). It scales with the largest reward seen."""
    return float(population.settings.tolerance * population.counters.scale)


@lean
def wildcards_of(population: Population, index: int) -> int:
    count = 0
    for feature in range(len(population.conditions)):
        count += population.conditions[feature, index] == ANY
    return count

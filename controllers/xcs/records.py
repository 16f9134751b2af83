"""The layout of the arrays that compiled code works on, and its dice."""

from typing import NamedTuple

import numpy as np

from emurail import lean
from emurail.rail import Integers, Record, Records, record_of, scramble

# What a condition asks of a feature, and what a situation has for it. Each value that is seen gets a higher code.
ANY = 0
ABSENT = 1  # The percept has no such feature.
STRANGE = 2  # A value that a frozen learner has never seen.
FIRST_VALUE = 3

NONE = -1  # In place of a rule or a command.
CHILDREN = 2  # They are born before others are deleted, so the arrays have room for them.
MOST_CLASSIFIERS = 50_000

RULE = record_of(
    command=np.int64,
    numerosity=np.int64,  # How many equal classifiers it stands for.
    experience=np.int64,  # How often it has been updated.
    bred=np.int64,  # The learner's age when its niche last bred.
    prediction=np.float64,
    error=np.float64,
    fitness=np.float64,
    niche=np.float64,  # The mean size of the action sets that it has been in.
)

TALLY = record_of(
    rules=np.int64,
    classifiers=np.int64,  # The sum of their numerosities.
    steps=np.int64,
    age=np.int64,  # The steps since the first reward. Before that, every rule seems exact.
    scale=np.float64,  # The largest reward or penalty so far.
    dice=np.uint64,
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
    rules: Records
    conditions: Integers  # [feature, rule], so that one feature is matched against many rules at once.
    tally: Record
    settings: Record


@lean
def draw(tally: Record) -> float:
    """From 0 to below 1."""
    tally.dice += np.uint64(0x9E3779B97F4A7C15)
    return float(scramble(tally.dice) >> np.uint64(11)) / 2.0**53


@lean
def draw_below(tally: Record, count: int) -> int:
    return int(draw(tally) * count)


@lean
def exact_error(population: Population) -> float:
    """The error up to which a rule counts as exact. It goes with the world's rewards, whatever their size."""
    return float(population.settings.tolerance * population.tally.scale)


@lean
def wildcards_of(population: Population, index: int) -> int:
    count = 0
    for feature in range(len(population.conditions)):
        count += population.conditions[feature, index] == ANY
    return count

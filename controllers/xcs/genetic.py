"""The genetic algorithm within an action set, with subsumption and the deletion that keeps the population's size."""

from emurail import lean
from emurail.rail import Integers, Record

from .records import ANY, CHILDREN, NONE, Population, draw, draw_below, exact_error, wildcards_of


@lean
def copy_rule(population: Population, source: int, target: int) -> None:
    population.rules[target] = population.rules[source]
    for feature in range(len(population.conditions)):
        population.conditions[feature, target] = population.conditions[feature, source]


@lean
def remove(population: Population, index: int) -> None:
    """The last rule takes its place."""
    population.tally.rules -= 1
    copy_rule(population, population.tally.rules, index)


@lean
def _vote(rule: Record, mean_fitness: float, settings: Record) -> float:
    """Crowded niches lose most, and so do rules that have had their chance and are weak."""
    vote: float = rule.niche * rule.numerosity
    if rule.experience > settings.delete_after and rule.fitness < settings.weak * mean_fitness * rule.numerosity:
        vote *= mean_fitness * rule.numerosity / max(rule.fitness, 1e-100)
    return vote


@lean
def _victim(population: Population) -> int:
    rules, _, tally, settings = population
    fitness = votes = 0.0
    for index in range(tally.rules):
        fitness += rules[index].fitness
    mean_fitness = fitness / tally.classifiers
    for index in range(tally.rules):
        votes += _vote(rules[index], mean_fitness, settings)
    left = draw(tally) * votes
    for index in range(tally.rules):
        left -= _vote(rules[index], mean_fitness, settings)
        if left < 0:
            return index
    return int(tally.rules - 1)


@lean
def trim(population: Population, most: int) -> None:
    """Delete classifiers until there are no more than so many."""
    while population.tally.classifiers > most:
        index = _victim(population)
        population.tally.classifiers -= 1
        population.rules[index].numerosity -= 1
        if not population.rules[index].numerosity:
            remove(population, index)


@lean
def is_proven(population: Population, index: int) -> bool:
    rule = population.rules[index]
    return bool(rule.experience > population.settings.subsume_after and rule.error < exact_error(population))


@lean
def includes(population: Population, general: int, special: int) -> bool:
    """Whether one rule gives the other's command wherever that does."""
    if population.rules[general].command != population.rules[special].command:
        return False
    for feature in range(len(population.conditions)):
        asked = population.conditions[feature, general]
        if asked != ANY and asked != population.conditions[feature, special]:
            return False
    return True


@lean
def _most_general(population: Population, members: Integers) -> int:
    """Of those that are proven."""
    best, most = NONE, -1
    for index in members:
        if is_proven(population, index):
            wildcards = wildcards_of(population, index)
            if wildcards > most:
                best, most = index, wildcards
    return best


@lean
def subsume_in_set(population: Population, members: Integers) -> None:
    """Rules move, so `members` is out of date afterwards."""
    rules, general = population.rules, _most_general(population, members)
    if general == NONE:
        return
    for index in members:
        if index != general and includes(population, general, index):
            rules[general].numerosity += rules[index].numerosity
            rules[index].numerosity = 0
    for place in range(len(members) - 1, -1, -1):  # Downward, so that none of those still to go is moved.
        if not rules[members[place]].numerosity:
            remove(population, members[place])


INHERITED_FITNESS = 0.1


@lean
def is_due(population: Population, members: Integers) -> bool:
    waited, size = 0.0, 0
    for index in members:
        rule = population.rules[index]
        waited += float(population.tally.age - rule.bred) * rule.numerosity
        size += rule.numerosity
    return bool(waited > population.settings.breed_after * size)


@lean
def _parent(population: Population, members: Integers) -> int:
    """By roulette, in proportion to fitness."""
    total = 0.0
    for index in members:
        total += population.rules[index].fitness
    left = draw(population.tally) * total
    for index in members:
        left -= population.rules[index].fitness
        if left < 0:
            return int(index)
    return int(members[-1])


@lean
def _conceive(population: Population, parent: int) -> int:
    index: int = population.tally.rules
    copy_rule(population, parent, index)
    child = population.rules[index]
    child.fitness *= INHERITED_FITNESS / child.numerosity
    child.numerosity, child.experience = 1, 0
    population.tally.rules += 1
    population.tally.classifiers += 1
    return index


@lean
def _cross(population: Population, first: int, second: int) -> None:
    """Swap what lies between two points."""
    rules, conditions, tally, _ = population
    start, end = draw_below(tally, len(conditions) + 1), draw_below(tally, len(conditions) + 1)
    for feature in range(min(start, end), max(start, end)):
        conditions[feature, first], conditions[feature, second] = (
            conditions[feature, second],
            conditions[feature, first],
        )
    one, other = rules[first], rules[second]
    one.prediction = other.prediction = (one.prediction + other.prediction) / 2
    one.error = other.error = (one.error + other.error) / 2
    one.fitness = other.fitness = (one.fitness + other.fitness) / 2


@lean
def _mutate(population: Population, child: int, situation: Integers, offered: Integers) -> None:
    """The child still matches the situation, and gives a command that was on offer there."""
    rules, conditions, tally, settings = population
    for feature in range(len(situation)):
        if draw(tally) < settings.mutation:
            conditions[feature, child] = situation[feature] if conditions[feature, child] == ANY else ANY
    if draw(tally) < settings.mutation:
        rules[child].command = offered[draw_below(tally, len(offered))]


@lean
def _absorber(population: Population, child: int, mother: int, father: int) -> int:
    """A parent that subsumes the child, or else a rule that is the same."""
    if population.settings.ga_subsumption:
        for parent in (mother, father):
            if is_proven(population, parent) and includes(population, parent, child):
                return parent
    for index in range(child):
        if includes(population, index, child) and includes(population, child, index):
            return index
    return NONE


@lean
def breed(population: Population, members: Integers, situation: Integers, offered: Integers) -> None:
    """Rules move, so `members` is out of date afterwards."""
    rules, _, tally, settings = population
    for index in members:
        rules[index].bred = tally.age
    mother, father = _parent(population, members), _parent(population, members)
    first, second = _conceive(population, mother), _conceive(population, father)
    if draw(tally) < settings.crossover:
        _cross(population, first, second)
    for child in range(first, first + CHILDREN):
        _mutate(population, child, situation, offered)
    for child in range(second, second - CHILDREN, -1):
        absorber = _absorber(population, child, mother, father)
        if absorber != NONE:
            rules[absorber].numerosity += rules[child].numerosity
            remove(population, child)
    trim(population, settings.population)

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
    """Remove a rule by moving the last rule into its position."""
    population.counters.rules -= 1
    copy_rule(population, population.counters.rules, index)


@lean
def _deletion_vote(rule: Record, mean_fitness: float, settings: Record) -> float:
    """Return a rule's weight for deletion.

    It is high in large action sets, and for experienced rules of low fitness.
    """
    vote: float = rule.niche * rule.numerosity
    if rule.experience > settings.delete_after and rule.fitness < settings.weak * mean_fitness * rule.numerosity:
        vote *= mean_fitness * rule.numerosity / max(rule.fitness, 1e-100)
    return vote


@lean
def _choose_for_deletion(population: Population) -> int:
    """Choose a rule by roulette, in proportion to its deletion vote."""
    rules, _, counters, settings = population
    fitness = votes = 0.0
    for index in range(counters.rules):
        fitness += rules[index].fitness
    mean_fitness = fitness / counters.classifiers
    for index in range(counters.rules):
        votes += _deletion_vote(rules[index], mean_fitness, settings)
    left = draw(counters) * votes
    for index in range(counters.rules):
        left -= _deletion_vote(rules[index], mean_fitness, settings)
        if left < 0:
            return index
    return int(counters.rules - 1)


@lean
def trim(population: Population, most: int) -> None:
    """Delete classifiers until at most `most` remain."""
    while population.counters.classifiers > most:
        index = _choose_for_deletion(population)
        population.counters.classifiers -= 1
        population.rules[index].numerosity -= 1
        if not population.rules[index].numerosity:
            remove(population, index)


@lean
def can_subsume(population: Population, index: int) -> bool:
    """Return whether a rule is experienced and accurate enough to subsume others."""
    rule = population.rules[index]
    return bool(rule.experience > population.settings.subsume_after and rule.error < exact_error(population))


@lean
def includes(population: Population, general: int, special: int) -> bool:
    """Return whether `general` has the same command as `special`, and matches every situation that it does."""
    if population.rules[general].command != population.rules[special].command:
        return False
    for feature in range(len(population.conditions)):
        asked = population.conditions[feature, general]
        if asked != ANY and asked != population.conditions[feature, special]:
            return False
    return True


@lean
def _most_general(population: Population, members: Integers) -> int:
    """Return the member with the most wildcards among those that can subsume, or NONE."""
    best, most = NONE, -1
    for index in members:
        if can_subsume(population, index):
            wildcards = wildcards_of(population, index)
            if wildcards > most:
                best, most = index, wildcards
    return best


@lean
def subsume_in_set(population: Population, members: Integers) -> None:
    """Action-set subsumption: merge into the most general accurate member all the members that it includes.

    Rules move, so the indices in `members` are invalid afterwards.
    """
    rules, general = population.rules, _most_general(population, members)
    if general == NONE:
        return
    for index in members:
        if index != general and includes(population, general, index):
            rules[general].numerosity += rules[index].numerosity
            rules[index].numerosity = 0
    for position in range(len(members) - 1, -1, -1):  # Downward, so that none of those still to go is moved.
        if not rules[members[position]].numerosity:
            remove(population, members[position])


INHERITED_FITNESS = 0.1


@lean
def is_ga_due(population: Population, members: Integers) -> bool:
    """Return whether the mean time since the genetic algorithm ran in this action set exceeds `breed_after`."""
    waited, size = 0.0, 0
    for index in members:
        rule = population.rules[index]
        waited += float(population.counters.age - rule.bred) * rule.numerosity
        size += rule.numerosity
    return bool(waited > population.settings.breed_after * size)


@lean
def _parent(population: Population, members: Integers) -> int:
    """Choose a parent by roulette, in proportion to fitness."""
    total = 0.0
    for index in members:
        total += population.rules[index].fitness
    left = draw(population.counters) * total
    for index in members:
        left -= population.rules[index].fitness
        if left < 0:
            return int(index)
    return int(members[-1])


@lean
def _add_child(population: Population, parent: int) -> int:
    """Append a copy of a parent, with no experience and reduced fitness. Return its index."""
    index: int = population.counters.rules
    copy_rule(population, parent, index)
    child = population.rules[index]
    child.fitness *= INHERITED_FITNESS / child.numerosity
    child.numerosity, child.experience = 1, 0
    population.counters.rules += 1
    population.counters.classifiers += 1
    return index


@lean
def _cross(population: Population, first: int, second: int) -> None:
    """Apply two-point crossover to two children's conditions, and average their estimates."""
    rules, conditions, counters, _ = population
    start, end = draw_below(counters, len(conditions) + 1), draw_below(counters, len(conditions) + 1)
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
    """Mutate a child so that it still matches the situation, and its command is one that was available there."""
    rules, conditions, counters, settings = population
    for feature in range(len(situation)):
        if draw(counters) < settings.mutation:
            conditions[feature, child] = situation[feature] if conditions[feature, child] == ANY else ANY
    if draw(counters) < settings.mutation:
        rules[child].command = offered[draw_below(counters, len(offered))]


@lean
def _subsumer(population: Population, child: int, mother: int, father: int) -> int:
    """Return the rule to merge a child into: a parent that subsumes it, or an identical rule, or else NONE."""
    if population.settings.ga_subsumption:
        for parent in (mother, father):
            if can_subsume(population, parent) and includes(population, parent, child):
                return parent
    for index in range(child):
        if includes(population, index, child) and includes(population, child, index):
            return index
    return NONE


@lean
def breed(population: Population, members: Integers, situation: Integers, offered: Integers) -> None:
    """Run the genetic algorithm once in an action set, making two children.

    Rules move, so the indices in `members` are invalid afterwards.
    """
    rules, _, counters, settings = population
    for index in members:
        rules[index].bred = counters.age
    mother, father = _parent(population, members), _parent(population, members)
    first, second = _add_child(population, mother), _add_child(population, father)
    if draw(counters) < settings.crossover:
        _cross(population, first, second)
    for child in range(first, first + CHILDREN):
        _mutate(population, child, situation, offered)
    for child in range(second, second - CHILDREN, -1):
        absorber = _subsumer(population, child, mother, father)
        if absorber != NONE:
            rules[absorber].numerosity += rules[child].numerosity
            remove(population, child)
    trim(population, settings.population)

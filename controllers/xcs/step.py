"""One step of XCS: match and cover, update the last action set with its payoff, and choose the next command."""

import numpy as np

from emurail import compiled, lean
from emurail.rail import Floats, Integers, Record, Records, scramble

from .genetic import breed, is_due, subsume_in_set, trim
from .records import ANY, NONE, Population, draw, draw_below, exact_error, wildcards_of

FIRST_FITNESS = 0.01


@compiled
def match_set(population: Population, situation: Integers, command: int) -> Integers:
    """The rules that match, in rising order: those for one command, or all for `NONE`."""
    count = population.tally.rules
    fits = np.empty(count, np.int32)
    for index in range(count):
        fits[index] = command == NONE or population.rules[index].command == command
    for feature in range(len(situation)):
        asked, value = population.conditions[feature], situation[feature]
        for index in range(count):
            fits[index] &= (asked[index] == ANY) | (asked[index] == value)
    found = 0
    for index in range(count):
        if fits[index]:
            fits[found] = index
            found += 1
    return fits[:found]


@compiled
def forecast(population: Population, situation: Integers, offered: Integers) -> tuple[Floats, Integers]:
    """For each command on offer: its rules' prediction, weighted by fitness, or NaN if it has none; and their tries."""
    known = 0
    for command in offered:
        known = max(known, command + 1)
    sums, weights, tries = np.zeros(known), np.zeros(known), np.zeros(known, np.int64)
    for index in match_set(population, situation, NONE):
        rule = population.rules[index]
        if rule.command < known:
            weight = max(rule.fitness, 1e-100)
            sums[rule.command] += rule.prediction * weight
            weights[rule.command] += weight
            tries[rule.command] += rule.experience
    predictions, tried = np.empty(len(offered)), np.empty(len(offered), np.int64)
    for place, command in enumerate(offered):
        has_rules = command != NONE and weights[command] > 0
        predictions[place] = sums[command] / weights[command] if has_rules else np.nan
        tried[place] = tries[command] if has_rules else 0
    return predictions, tried


@lean
def cover(population: Population, situation: Integers, command: int, wildcards: float) -> None:
    """Add a rule for this command that matches the situation. Rules move."""
    rules, conditions, tally, settings = population
    trim(population, settings.population - 1)
    for feature in range(len(situation)):
        conditions[feature, tally.rules] = ANY if draw(tally) < wildcards else situation[feature]
    rule = rules[tally.rules]
    rule.command, rule.numerosity, rule.experience, rule.bred = command, 1, 0, tally.age
    rule.prediction, rule.error, rule.fitness, rule.niche = 0.0, 0.0, FIRST_FITNESS, 1.0
    tally.rules += 1
    tally.classifiers += 1


@lean
def needs_exception(population: Population, members: Integers, payoff: float) -> bool:
    """Whether the payoff surprises the fittest rule, and no rule is for this situation alone.

    A rule that overlooks a rare reward seems exact nearly all the time, so breeding alone seldom mends it.
    """
    rules, settings, fittest = population.rules, population.settings, NONE
    for index in members:
        if fittest == NONE or rules[index].fitness > rules[fittest].fitness:
            fittest = index
    if fittest == NONE or not settings.surprise or rules[fittest].experience <= settings.subsume_after:
        return False
    if abs(payoff - rules[fittest].prediction) <= settings.surprise * max(
        rules[fittest].error, exact_error(population)
    ):
        return False
    for index in members:  # noqa: SIM110 (Numba compiles no generator here.)
        if not wildcards_of(population, index):
            return False
    return True


@lean
def _accuracy(population: Population, rule: Record) -> float:
    exact, settings = exact_error(population), population.settings
    return 1.0 if rule.error <= exact else max(float(settings.falloff * (exact / rule.error) ** settings.power), 1e-100)


@lean
def update(population: Population, members: Integers, payoff: float) -> None:
    """Each estimate is a plain mean at first. Fitness is a rule's share of its set's accuracy."""
    rules, settings = population.rules, population.settings
    size, accuracies = 0, 0.0
    for index in members:
        size += rules[index].numerosity
    for index in members:
        rule = rules[index]
        rule.experience += 1
        rate = max(settings.rate, 1 / rule.experience)
        rule.prediction += rate * (payoff - rule.prediction)
        rule.error += rate * (abs(payoff - rule.prediction) - rule.error)
        rule.niche += rate * (size - rule.niche)
        accuracies += _accuracy(population, rule) * rule.numerosity
    for index in members:
        rule = rules[index]
        rule.fitness += settings.rate * (_accuracy(population, rule) * rule.numerosity / accuracies - rule.fitness)


@lean
def chance_to_explore(tally: Record, settings: Record) -> float:
    """It stays high for most of the time given to exploring, since only exploring breeds, and then falls fast."""
    fading = 1 - (tally.age / settings.explore) ** 8 if tally.age < settings.explore else 0.0
    return float(max(fading, settings.curiosity))


@lean
def _highest(tally: Record, values: Floats) -> int:
    """Ties are drawn for, and NaN loses to any number."""
    best, highest, ties = 0, -np.inf, 0
    for place in range(len(values)):
        value = -np.inf if np.isnan(values[place]) else values[place]
        if value > highest:
            highest, ties = value, 0
        if value == highest:
            ties += 1
            if not draw_below(tally, ties):
                best = place
    return best


@compiled
def _covered_forecast(population: Population, situation: Integers, offered: Integers) -> tuple[Floats, Integers]:
    predictions, tries = forecast(population, situation, offered)
    is_covered = True
    for place in range(len(offered)):
        if np.isnan(predictions[place]):
            cover(population, situation, offered[place], population.settings.wildcards)
            is_covered = False
    return (predictions, tries) if is_covered else forecast(population, situation, offered)


@compiled
def _credit(
    population: Population, situation: Integers, offered: Integers, command: int, explored: bool, payoff: float
) -> None:
    members = match_set(population, situation, command)
    if needs_exception(population, members, payoff):
        cover(population, situation, command, 0.0)
        members = match_set(population, situation, command)
    update(population, members, payoff)
    if explored and population.settings.set_subsumption:
        subsume_in_set(population, members)
        members = match_set(population, situation, command)
    if explored and is_due(population, members):
        breed(population, members, situation, offered)


@compiled
def step(
    rules: Records,
    conditions: Integers,
    tallies: Records,
    settings: Records,
    luck: int,
    frozen: bool,
    last_situation: Integers,
    last_offered: Integers,
    last_place: int,
    last_explored: bool,
    reward: float,
    situation: Integers,
    offered: Integers,
) -> tuple[int, bool]:
    """The place in `offered` of the command to give, and whether that is to explore. With none on offer, all is over.

    This is the only way into the compiled code, so a first call of any kind compiles all of it.
    """
    tally = tallies[0]
    population = Population(rules, conditions, tally, settings[0])
    # With the count of steps, trials that have the same seed still explore in different ways.
    tally.dice = scramble(np.uint64(luck) + np.uint64(tally.steps))
    if frozen:
        return _highest(tally, forecast(population, situation, offered)[0]), False
    trim(population, population.settings.population)  # It may have been taught by a larger one.
    predictions, tries = _covered_forecast(population, situation, offered)
    choice = _highest(tally, predictions)
    if last_place != NONE:
        tally.scale = max(tally.scale, abs(reward))
        tally.steps += 1
        tally.age += tally.scale > 0
        future = predictions[choice] if len(offered) and not np.isnan(predictions[choice]) else 0.0
        payoff = reward + population.settings.discount * future
        _credit(population, last_situation, last_offered, last_offered[last_place], last_explored, payoff)
    if draw(tally) < chance_to_explore(tally, population.settings):
        return draw_below(tally, len(offered)), True
    for place in range(len(offered)):
        if not tries[place]:  # Nothing is known of it here.
            return place, True
    return choice, False

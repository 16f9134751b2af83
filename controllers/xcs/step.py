"""One step of XCS: match and cover, update the last action set with its payoff, and choose the next command."""

import numpy as np

from emurail import compiled, lean
from emurail.rail import Floats, Integers, Record, Records, scramble

from .genetic import breed, is_ga_due, subsume_in_set, trim
from .records import ANY, NONE, Population, draw, draw_below, exact_error, wildcards_of

FIRST_FITNESS = 0.01


@compiled
def match_set(population: Population, situation: Integers, command: int) -> Integers:
    """Return the indices of the matching rules, ascending: those for `command`, or all of them if it is `NONE`."""
    count = population.counters.rules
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
def prediction_array(population: Population, situation: Integers, offered: Integers) -> tuple[Floats, Integers]:
    """Return two arrays by available command: its rules' fitness-weighted prediction (or NaN), and their experience."""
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
    for position, command in enumerate(offered):
        has_rules = command != NONE and weights[command] > 0
        predictions[position] = sums[command] / weights[command] if has_rules else np.nan
        tried[position] = tries[command] if has_rules else 0
    return predictions, tried


@lean
def cover(population: Population, situation: Integers, command: int, wildcards: float) -> None:
    """Add a rule for `command` that matches the situation. Making room for it may move other rules."""
    rules, conditions, counters, settings = population
    trim(population, settings.population - 1)
    for feature in range(len(situation)):
        conditions[feature, counters.rules] = ANY if draw(counters) < wildcards else situation[feature]
    rule = rules[counters.rules]
    rule.command, rule.numerosity, rule.experience, rule.bred = command, 1, 0, counters.age
    rule.prediction, rule.error, rule.fitness, rule.niche = 0.0, 0.0, FIRST_FITNESS, 1.0
    counters.rules += 1
    counters.classifiers += 1


@lean
def needs_exception(population: Population, members: Integers, payoff: float) -> bool:
    """Return whether to add a rule with no wildcards: the fittest rule is far off the payoff, and no such rule exists.

    A rule that overlooks a rare reward seems accurate nearly all the time, so breeding alone seldom corrects it.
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
    """Update an action set's predictions, errors, set sizes and fitnesses towards a payoff.

    A young rule's estimates are plain means. Fitness moves towards the rule's share of the set's accuracy.
    """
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
def chance_to_explore(counters: Record, settings: Record) -> float:
    """Return the probability of exploring.

    Only exploring steps breed, so it stays high for most of the `explore` steps, and then falls fast to `curiosity`.
    """
    fading = 1 - (counters.age / settings.explore) ** 8 if counters.age < settings.explore else 0.0
    return float(max(fading, settings.curiosity))


@lean
def _argmax(counters: Record, values: Floats) -> int:
    """Return the index of the highest value. Ties are broken at random, and NaN loses to any number."""
    best, highest, ties = 0, -np.inf, 0
    for position in range(len(values)):
        value = -np.inf if np.isnan(values[position]) else values[position]
        if value > highest:
            highest, ties = value, 0
        if value == highest:
            ties += 1
            if not draw_below(counters, ties):
                best = position
    return best


@compiled
def _covered_prediction_array(
    population: Population, situation: Integers, offered: Integers
) -> tuple[Floats, Integers]:
    predictions, tries = prediction_array(population, situation, offered)
    is_covered = True
    for position in range(len(offered)):
        if np.isnan(predictions[position]):
            cover(population, situation, offered[position], population.settings.wildcards)
            is_covered = False
    return (predictions, tries) if is_covered else prediction_array(population, situation, offered)


@compiled
def _reinforce(
    population: Population, situation: Integers, offered: Integers, command: int, explored: bool, payoff: float
) -> None:
    """Update the previous action set with its payoff. After exploring, also apply subsumption and breed if due."""
    members = match_set(population, situation, command)
    if needs_exception(population, members, payoff):
        cover(population, situation, command, 0.0)
        members = match_set(population, situation, command)
    update(population, members, payoff)
    if explored and population.settings.set_subsumption:
        subsume_in_set(population, members)
        members = match_set(population, situation, command)
    if explored and is_ga_due(population, members):
        breed(population, members, situation, offered)


@compiled
def step(
    rules: Records,
    conditions: Integers,
    counter_array: Records,
    settings: Records,
    seed: int,
    frozen: bool,
    last_situation: Integers,
    last_offered: Integers,
    last_position: int,
    last_explored: bool,
    reward: float,
    situation: Integers,
    offered: Integers,
) -> tuple[int, bool]:
    """Learn from the last command and choose the next. Return its index in `offered`, and whether it explores.

    An empty `offered` means that the episode has terminated. This is the only entry to the compiled code, so the first
    call compiles all of it.
    """
    counters = counter_array[0]
    population = Population(rules, conditions, counters, settings[0])
    # Mix in the step count, so that trials with the same seed still explore differently.
    counters.rng_state = scramble(np.uint64(seed) + np.uint64(counters.steps))
    if frozen:
        return _argmax(counters, prediction_array(population, situation, offered)[0]), False
    trim(population, population.settings.population)  # The loaded population may be larger.
    predictions, tries = _covered_prediction_array(population, situation, offered)
    choice = _argmax(counters, predictions)
    if last_position != NONE:
        counters.scale = max(counters.scale, abs(reward))
        counters.steps += 1
        counters.age += counters.scale > 0
        future = predictions[choice] if len(offered) and not np.isnan(predictions[choice]) else 0.0
        payoff = reward + population.settings.discount * future
        _reinforce(population, last_situation, last_offered, last_offered[last_position], last_explored, payoff)
    if draw(counters) < chance_to_explore(counters, population.settings):
        return draw_below(counters, len(offered)), True
    for position in range(len(offered)):
        if not tries[position]:  # No matching rule has tried this command.
            return position, True
    return choice, False

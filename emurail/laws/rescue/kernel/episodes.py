"""One tick of one world, and whole episodes of many."""

from emurail.laws.arrays import Flags, Floats, Outcomes, Record, Records
from emurail.laws.jit import lean
from emurail.laws.rescue.kernel import motion, rewards
from emurail.laws.rescue.kernel.records import CELLS, FASTEST, WALL, Arenas, clip, fixtures


@lean
def step_world(arenas: Arenas, world: int, pushes: Floats) -> None:
    """Run one tick of one world. `pushes[rescuer]` is an x and a y, each of which is clipped to -1 and 1."""
    episode, rules = arenas.episodes[world], arenas.rules[world]
    rescuers, victims = arenas.rescuers[world], arenas.victims[world]
    trees, zones, chargers = fixtures(arenas, world)
    episode.tick += 1
    for index in range(len(rescuers)):
        rescuer = rescuers[index]
        rescuer.was_x, rescuer.was_y, rescuer.reward = rescuer.x, rescuer.y, 0
        rescuer.push_x, rescuer.push_y = clip(pushes[index, 0], 1.0), clip(pushes[index, 1], 1.0)
        if rules.uses_energy:
            motion.spend_energy(rescuer, episode, rules)
        motion.move_rescuer(rescuer)
        motion.hit_trees(rescuer, trees, episode, rules)
    motion.repel_rescuers(rescuers, episode, rules)
    for victim in victims:
        if not victim.saved:
            victim.was_x, victim.was_y = victim.x, victim.y
            motion.choose_leader(victim, rescuers)
            motion.move_victim(victim, rescuers, episode)
    for index in range(len(rescuers)):
        rescuer = rescuers[index]
        motion.nudge(rescuer, victims, trees, episode, rules)
        rescuer.vx, rescuer.vy = clip(rescuer.vx, FASTEST), clip(rescuer.vy, FASTEST)
        if rules.uses_energy:
            motion.recharge(rescuer, chargers, episode)
        rewards.reward_search(rescuer, index, victims, rules)
        rewards.penalise_loitering(rescuer, rules)
    for victim in victims:
        if not victim.saved:
            rewards.rescue_or_escort(victim, zones[victim.type], rescuers, rules)
    for rescuer in rescuers:
        rescuer.score += rescuer.reward
        _cover(rescuer, arenas.covered[world])


@lean
def _cover(rescuer: Record, covered: Flags) -> None:
    """Mark the cell of the coverage grid that a rescuer is in."""
    per_unit = CELLS / (2 * WALL)
    covered[min(int((rescuer.y + WALL) * per_unit), CELLS - 1), min(int((rescuer.x + WALL) * per_unit), CELLS - 1)] = 1


@lean
def _all_saved(victims: Records) -> bool:
    saved = True
    for victim in victims:
        saved &= victim.saved
    return saved


@lean
def step_worlds(arenas: Arenas, pushes: Floats, outcomes: Outcomes, first: int, end: int) -> None:
    """One tick of each of a range of worlds. One whose episode has ended stays as it is."""
    for world in range(first, end):
        episode, rescuers, victims = arenas.episodes[world], arenas.rescuers[world], arenas.victims[world]
        goes_on = episode.tick < episode.limit and not _all_saved(victims)
        if goes_on:
            step_world(arenas, world, pushes[world])
        is_won = _all_saved(victims)
        ended = outcomes.ended[world] = is_won or episode.tick >= episode.limit
        for index in range(len(rescuers)):
            if not goes_on:
                rescuers[index].reward = 0
            outcomes.rewards[world, index] = rescuers[index].reward
            outcomes.terminated[world, index], outcomes.truncated[world, index] = is_won, ended and not is_won

"""How rescuers and victims move. The penalties for energy and collisions are charged here too."""

import math

from emurail.laws.arrays import Record, Records
from emurail.laws.jit import lean
from emurail.laws.rescue.kernel.observations import sees_victim
from emurail.laws.rescue.kernel.random_draws import Purpose, draw_normal, draw_square
from emurail.laws.rescue.kernel.records import CHARGER_RADIUS, NOBODY, TREE_RADIUS, WALL, clip, distance_between, length

DAMPING = 0.8  # The share of its velocity that anything keeps from tick to tick.
THRUST, TOP_SPEED = 0.1, 0.08
BOUNCE = -0.5
VERGE, VERGE_PUSH = 0.85, 0.02
TOUCHING = TREE_RADIUS + 0.03  # With a rescuer's own radius.
ROUNDING = 1e-12  # Without it, a rescuer that has been put beside a tree might hit it again without moving.
CROWDED, REPULSION, COINCIDENT = 0.15, 0.005, 1e-6
FOLLOW, LET_GO, SWITCH = 0.2, 0.3, 0.6  # The last is a share of the distance to the leader.
PULL, WANDERING = 0.03, 0.0075
SLUGGISH, NUDGE = 0.01, 0.02
UPKEEP, EFFORT, RECHARGE = 0.001, 0.01, 0.05


@lean
def spend_energy(rescuer: Record, episode: Record, rules: Record) -> None:
    """Charge a rescuer the energy for its push. With no energy left the push is cancelled, but still penalised."""
    cost = UPKEEP + EFFORT * length(rescuer.push_x, rescuer.push_y)
    if rescuer.energy <= 0:
        rescuer.push_x = rescuer.push_y = 0
        episode.depleted_steps += 1
    rescuer.energy = max(0.0, rescuer.energy - cost)
    rescuer.reward -= rules.energy * cost


@lean
def move_rescuer(rescuer: Record) -> None:
    vx, vy = DAMPING * rescuer.vx + THRUST * rescuer.push_x, DAMPING * rescuer.vy + THRUST * rescuer.push_y
    share = TOP_SPEED / max(TOP_SPEED, length(vx, vy))
    rescuer.x, rescuer.vx = _along_axis(rescuer.x, share * vx)
    rescuer.y, rescuer.vy = _along_axis(rescuer.y, share * vy)


@lean
def _along_axis(position: float, velocity: float) -> tuple[float, float]:
    """Move along one axis, with a push back near the wall and a bounce off it. Returns the position and velocity."""
    if abs(position) > VERGE:
        velocity -= math.copysign(VERGE_PUSH, position)
    position += velocity
    return clip(position, WALL), BOUNCE * velocity if abs(position) > WALL else velocity


@lean
def hit_trees(rescuer: Record, trees: Records, episode: Record, rules: Record) -> None:
    """Bounce a rescuer off each tree that it overlaps, and count the collision."""
    for tree in trees:
        distance = distance_between(rescuer, tree)
        if distance < TOUCHING - ROUNDING:
            x, y = ((rescuer.x - tree.x) / distance, (rescuer.y - tree.y) / distance) if distance else (1.0, 0.0)
            rescuer.x, rescuer.y = clip(tree.x + TOUCHING * x, WALL), clip(tree.y + TOUCHING * y, WALL)
            change = (BOUNCE - 1) * (rescuer.vx * x + rescuer.vy * y)
            rescuer.vx += change * x
            rescuer.vy += change * y
            rescuer.reward -= rules.tree
            episode.collisions += 1


@lean
def repel_rescuers(rescuers: Records, episode: Record, rules: Record) -> None:
    """Push apart and penalise each pair of rescuers that are too close together."""
    for first in range(len(rescuers)):
        for second in range(first):
            one, other = rescuers[first], rescuers[second]
            distance = distance_between(one, other)
            if distance < CROWDED:
                episode.collisions += 1
                _repel(one, other, distance, rules)
                _repel(other, one, distance, rules)


@lean
def _repel(rescuer: Record, other: Record, distance: float, rules: Record) -> None:
    rescuer.reward -= rules.crowding
    if distance > COINCIDENT:
        gain = REPULSION * (CROWDED - distance) / distance
        rescuer.vx += gain * (rescuer.x - other.x) / distance
        rescuer.vy += gain * (rescuer.y - other.y) / distance


@lean
def choose_leader(victim: Record, rescuers: Records) -> None:
    """Update whom a victim follows. It keeps its leader until that is too far away, or another is much nearer."""
    nearest, least = NOBODY, math.inf
    for index in range(len(rescuers)):
        distance = distance_between(victim, rescuers[index])
        if distance < least:
            nearest, least = index, distance
    behind = math.inf if victim.leader == NOBODY else distance_between(victim, rescuers[victim.leader])
    if behind > LET_GO:
        victim.leader = nearest if least < FOLLOW else NOBODY
    elif least < SWITCH * behind:
        victim.leader = nearest


@lean
def move_victim(victim: Record, rescuers: Records, episode: Record) -> None:
    """Move a victim towards its leader, or at random if it has none."""
    if victim.leader == NOBODY:
        x, y = draw_normal(episode.luck, Purpose.WANDER, victim, episode.tick, WANDERING)
    else:
        leader = rescuers[victim.leader]
        pull = PULL / max(distance_between(victim, leader), COINCIDENT)
        x, y = pull * (leader.x - victim.x), pull * (leader.y - victim.y)
    victim.vx, victim.vy = DAMPING * victim.vx + x, DAMPING * victim.vy + y
    victim.x, victim.y = clip(victim.x + victim.vx, WALL), clip(victim.y + victim.vy, WALL)


@lean
def nudge(rescuer: Record, victims: Records, trees: Records, episode: Record, rules: Record) -> None:
    """Give a small random velocity to a rescuer that is almost still and sees no victim."""
    if length(rescuer.vx, rescuer.vy) >= SLUGGISH:
        return
    for victim in victims:
        if sees_victim(rescuer, victim, trees, rules.vision):
            return
    x, y = draw_square(episode.luck, Purpose.NUDGE, rescuer, episode.tick, NUDGE)
    rescuer.vx += x
    rescuer.vy += y


@lean
def recharge(rescuer: Record, chargers: Records, episode: Record) -> None:
    for charger in chargers:
        if rescuer.energy < 1 and distance_between(rescuer, charger) <= CHARGER_RADIUS:
            rescuer.energy = min(1.0, rescuer.energy + RECHARGE)
            episode.recharges += 1
            return

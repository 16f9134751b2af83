"""The rewards for searching, escorting and rescuing, and the penalties for loitering.

Progress is measured to one target, from where both were as the tick began. So nothing is remembered that could go
stale, and a change of target pays nothing.
"""

import math

from emurail.laws.arrays import Record, Records
from emurail.laws.jit import lean
from emurail.laws.rescue.kernel.records import NOBODY, ZONE_RADIUS, distance_between, length

ESCORT_REACH = 0.5  # The distance over which the pay for an escort falls by a factor of e.
EDGE, IDLE = 0.95, 0.001


@lean
def reward_search(rescuer: Record, index: int, victims: Records, rules: Record) -> None:
    """Reward a rescuer that leads nobody for approaching the nearest victim that has no leader."""
    least, before = math.inf, math.inf
    for victim in victims:
        if victim.leader == index:
            return
        if victim.leader == NOBODY and not victim.saved and distance_between(rescuer, victim) < least:
            least, before = (
                distance_between(rescuer, victim),
                length(rescuer.was_x - victim.was_x, rescuer.was_y - victim.was_y),
            )
    if least < math.inf:
        rescuer.reward += rules.search_progress * (before - least) - rules.search * least


@lean
def rescue_or_escort(victim: Record, zone: Record, rescuers: Records, rules: Record) -> None:
    """Save a victim that has reached its zone. Reward its leader for the rescue, or else for the escort so far."""
    distance, leader = distance_between(victim, zone), victim.leader
    if distance < ZONE_RADIUS:
        victim.saved, victim.leader, victim.vx, victim.vy = True, NOBODY, 0, 0
        earned = rules.rescue
    else:
        progress = length(victim.was_x - zone.x, victim.was_y - zone.y) - distance
        earned = rules.escort * math.exp(-distance / ESCORT_REACH) + rules.escort_progress * progress
    if leader != NOBODY:
        rescuers[leader].reward += earned


@lean
def penalise_loitering(rescuer: Record, rules: Record) -> None:
    """Penalise a rescuer for being at the edge of the arena, and for standing still."""
    if max(abs(rescuer.x), abs(rescuer.y)) > EDGE:
        rescuer.reward -= rules.edge
    if length(rescuer.vx, rescuer.vy) < IDLE:
        rescuer.reward -= rules.idle

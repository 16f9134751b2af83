"""What a rescuer sees, and its observation."""

from emurail.laws.arrays import Floats, Integers, Record, Records
from emurail.laws.jit import lean
from emurail.laws.rescue.kernel.records import TREE_RADIUS, Arenas, fixtures

SCALE = 0.5  # Of offsets, so that they lie within 1.
LANDMARK, VICTIM, OTHER = 5, 4, 3  # How many values each takes.
NO_TREE = -1


@lean
def sees(observer: Record, target: Record, trees: Records, vision: float, itself: int) -> bool:
    """Whether a target is within `vision` and no tree hides it. `itself` is its index if it is a tree, or NO_TREE."""
    dx, dy = target.x - observer.x, target.y - observer.y
    square = dx * dx + dy * dy
    if square > vision * vision:
        return False
    for index in range(len(trees) if square else 0):
        x, y = trees[index].x - observer.x, trees[index].y - observer.y
        nearest = min(max((x * dx + y * dy) / square, 0.0), 1.0)  # As a share of the way to the target.
        if (x - nearest * dx) ** 2 + (y - nearest * dy) ** 2 < TREE_RADIUS**2 and index != itself:
            return False
    return True


@lean
def sees_victim(observer: Record, victim: Record, trees: Records, vision: float) -> bool:
    return not victim.saved and sees(observer, victim, trees, vision, NO_TREE)


@lean
def observe_worlds(arenas: Arenas, worlds: Integers, out: Floats) -> None:
    """Write `out[world, rescuer]`."""
    for world in worlds:
        for index in range(arenas.rescuers.shape[1]):
            _observe(arenas, world, index, out[world, index])


@lean
def _observe(arenas: Arenas, world: int, index: int, out: Floats) -> None:
    rules, rescuers = arenas.rules[world], arenas.rescuers[world]
    trees, zones, chargers = fixtures(arenas, world)
    observer, vision = rescuers[index], rules.vision
    out[:] = 0
    out[0], out[1], out[2], out[3], out[4 + index] = observer.vx, observer.vy, observer.x, observer.y, 1
    at = 4 + len(rescuers)
    if rules.uses_energy:
        out[at] = observer.energy
        at += 1
    _landmarks(observer, trees, zones, vision, out[at : at + LANDMARK * rules.landmarks])
    at += LANDMARK * rules.landmarks
    for victim in arenas.victims[world]:
        if sees_victim(observer, victim, trees, vision):
            _offset(observer, victim, out, at)
            out[at + 2], out[at + 3] = victim.type, 1
        at += VICTIM
    for other in range(len(rescuers)):
        if other != index:
            _write_if_seen(observer, rescuers[other], trees, vision, out, at)
            at += OTHER
    for other in range(len(chargers) if rules.see_chargers else 0):
        _write_if_seen(observer, chargers[other], trees, vision, out, at + OTHER * other)


@lean
def _offset(observer: Record, target: Record, out: Floats, at: int) -> None:
    out[at], out[at + 1] = SCALE * (target.x - observer.x), SCALE * (target.y - observer.y)


@lean
def _write_if_seen(observer: Record, target: Record, trees: Records, vision: float, out: Floats, at: int) -> None:
    """Write a target's offset and a 1 at `out[at]`, if it is in sight."""
    if sees(observer, target, trees, vision, NO_TREE):
        _offset(observer, target, out, at)
        out[at + 2] = 1


@lean
def _landmarks(observer: Record, trees: Records, zones: Records, vision: float, out: Floats) -> None:
    """Write the nearest landmarks: the safe zones, which are always known, and the trees in sight."""
    for index in range(len(zones)):
        _rank(observer, zones[index], 1, index, out)
    for index in range(len(trees)):
        if sees(observer, trees[index], trees, vision, index):
            _rank(observer, trees[index], 0, 0, out)


@lean
def _rank(observer: Record, landmark: Record, is_zone: int, kind: int, out: Floats) -> None:
    """Insert a landmark among those written so far, nearest first. The farthest may drop off the end."""
    square = (SCALE * (landmark.x - observer.x)) ** 2 + (SCALE * (landmark.y - observer.y)) ** 2
    at = 0
    while at < len(out) and out[at + 2] and out[at] ** 2 + out[at + 1] ** 2 <= square:
        at += LANDMARK
    if at < len(out):
        for later in range(len(out) - 1, at + LANDMARK - 1, -1):
            out[later] = out[later - LANDMARK]
        _offset(observer, landmark, out, at)
        out[at + 2], out[at + 3], out[at + 4] = 1, is_zone, kind

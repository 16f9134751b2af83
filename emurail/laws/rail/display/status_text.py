"""The railway in prose: what the cab shows, and what holds a train."""

from emurail.laws.arrays import NEVER
from emurail.laws.rail.display import long_train_text, passenger_text
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, Order, TrainState
from emurail.laws.rail.model.line_railway import LineRailway, LineTrain
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.routed_railway import RoutedTrain
from emurail.laws.rail.operations.hold_ups import just_cleared_by
from emurail.laws.rail.operations.long_trains import goes_back, is_under_body
from emurail.laws.rail.operations.lookahead import (
    Lookahead,
    Obstacle,
    Switch,
    is_at_stop,
    look_ahead,
    metres_to,
    stands_as_ordered,
)
from emurail.laws.rail.operations.passenger_waits import present_wait
from emurail.laws.rail.operations.planned_waits import first_in_the_way, next_move
from emurail.laws.rail.operations.wait_graph import Deadlock, WaitGraph, current_waits
from emurail.laws.text import counted, listed, sentence
from emurail.world.world import World

NO_TIME = 3  # A driver has no time to set a switch that follows another within this many cells.


def cells_ahead(cells: int) -> str:
    return f"{counted(cells, 'cell')} ahead" if cells else "here"


def _metres_ahead(railway: Railway, metres: int) -> str:
    assert isinstance(railway, LineRailway)
    return f"{railway.length_text(metres)} ahead" if metres else "here"


def whereabouts(train: Train) -> str:
    """What a train is doing, in a few words."""
    railway = train.railway
    where = railway.where(train.viewpoint)
    if train.has_arrived:
        return f"{'cancelled' if train.is_cancelled else 'arrived'} {where}"
    if train["broken_until"]:
        return f"broken down {where}"
    if train.is_on_map:
        return f"{'moving' if train['state'] == TrainState.MOVING else 'standing'} {where}"
    departure = max(train["departure"], train["held_until"] - 1)
    if departure > railway.world.tick:
        return f"due out of {railway.place_name(train.viewpoint)} at {railway.world.timestamp(departure)}"
    return f"waiting for its train {where}" if train["awaits_train"] else f"ready {where}"


def punctuality(world: World, late: int) -> str:
    return f"{world.span(late)} late" if late > 0 else "on time"


def arrival(train: Train) -> str:
    world = train.railway.world
    timing = "" if train.deadline == NEVER else f", {punctuality(world, train.lateness)}"
    return f"{train.railway.place_name(train['place'])} at {world.when(train['entered'])}{timing}"


def next_trip(trip: Train) -> str:
    """What a driver is told whose train has become another trip."""
    railway = trip.railway
    journey = f"{trip.title} to {railway.leg_name(trip['last_leg'])}"
    return (
        f"The train is now {journey}, and may leave at {railway.world.when(trip['held_until'] - 1)}. The brakes are on."
    )


def switch_ahead(train: Train, switch: Switch, leg: int) -> str:
    railway = train.railway
    if switch.cells >= railway.distance(leg, train.viewpoint):
        leg = min(leg + 1, train["last_leg"])
    goal = railway.leg_name(leg)
    opening = f"Switch {cells_ahead(switch.cells)}"
    if switch.best is None:
        return f"{opening}: {listed(switch.ways, 'or')}. No way leads to {goal}."
    shortest = railway.distance(leg, switch.ways[switch.best])
    others = []
    for way, place in switch.ways.items():
        distance = railway.distance(leg, place)
        if way != switch.best:
            detour = f"is {counted(distance - shortest, 'cell')} longer" if distance > shortest else "is as short"
            others.append(f"{way} {'does not' if distance == UNREACHABLE else detour}")
    setting = f"It is set {switch.set_to}." if switch.set_to else "It is not set."
    warning = " Another follows at once: type approach." if _turns_soon(train, switch.ways[switch.best], leg) else ""
    return f"{opening}: {'; '.join([f'{switch.best} leads to {goal}', *others])}. {setting}{warning}"


def _turns_soon(train: Train, place: int, leg: int) -> bool:
    """Whether the next switch from `place` needs a turn, and is too near for a driver to type the command."""
    railway = train.railway
    for _ in range(NO_TIME):
        if place == NOWHERE or railway.distance(leg, place) == 0:
            break
        record = railway.network.places[place]
        ahead = int(record["forward"])
        if record["switch"]:
            return ahead == NOWHERE or railway.distance(leg, ahead) >= railway.distance(leg, place)
        place = ahead
    return False


def train_ahead(obstacle: Obstacle) -> str:
    other = obstacle.train
    if obstacle.is_own:
        return f"The train would run into itself {cells_ahead(obstacle.cells)}: it is too long for this way."
    if other["broken_until"]:
        doing = f"broken down until {other.railway.world.when(other['broken_until'])}"
    elif other["state"] == TrainState.MOVING:
        doing = "coming the other way" if obstacle.oncoming else "moving on"
    else:
        doing = "standing, and facing the other way" if obstacle.oncoming else "standing"
    where = cells_ahead(obstacle.cells) if obstacle.cells else "on the starting cell"
    if isinstance(other, RoutedTrain):
        where = "just ahead"
    if obstacle.metres is not None:
        where = _metres_ahead(other.railway, obstacle.metres) if obstacle.metres else "just ahead"
    if (place := obstacle.body_place) is None:
        return sentence(f"{other.title} is {where}, {doing}.")
    return sentence(
        f"{long_train_text.part_at(other, place)} is {where}, {doing}.{long_train_text.obstruction(other, place)}"
    )


def leg_ahead(train: Train, leg: int) -> str:
    """The next stop or the target: how far it is, and when it is due."""
    railway = train.railway
    record, distance = railway.legs[leg], railway.distance(leg, train.viewpoint)
    is_stop = leg < train["last_leg"]
    facts = [railway.leg_name(leg), "out of reach" if distance == UNREACHABLE else cells_ahead(distance)]
    if train.service.length > 1 and (ahead := look_ahead(train)).changes_ends and distance:
        onward = railway.distance(leg, ahead.next_place)
        facts[1] = "out of reach" if onward == UNREACHABLE else cells_ahead(onward + 1)
    elif isinstance(train, LineTrain):
        facts[1] = "out of reach" if (metres := metres_to(train, leg)) is None else _metres_ahead(railway, metres)
    elif isinstance(train, RoutedTrain):
        facts[1] = f"at least {railway.world.span(look_ahead(train).distance or 0)} away"
    world, deadline = railway.world, int(record["deadline"])
    if deadline != NEVER:
        left = world.span(abs(deadline - world.tick)) if world.clock else abs(deadline - world.tick)
        to_go = f"{left} to go" if deadline >= world.tick else f"{left} ago"
        facts.append(f"{'due' if world.clock else 'deadline'} {world.when(deadline)} ({to_go})")
    if is_stop and record["departure"] > world.tick and not (world.clock and record["departure"] == deadline):
        facts.append(f"leave at {world.when(record['departure'])}")
    return f"{'Next stop' if is_stop else 'Target'}: {', '.join(facts)}."


def situation(train: Train) -> str:
    """A train's whereabouts with its heading or, on described lines, its speed or platform."""
    if isinstance(train, RoutedTrain):
        left = train.time_left if train.is_on_map else 0
        return whereabouts(train) + (f", with {train.railway.world.span(left)} to go there" if left else "")
    if not isinstance(train, LineTrain):
        return f"{whereabouts(train)}, heading {train.heading}"
    if train.is_on_map and train["speed"]:
        return f"{whereabouts(train)} at {train.railway.speed_text(train['speed'])}"
    is_at_platform = train.is_on_map and train.is_at_platform
    return whereabouts(train) + (
        f", platform {train.railway.platform_number(train['place'])}" if is_at_platform else ""
    )


def status(train: Train) -> list[str]:
    railway = train.railway
    opening = f"{sentence(railway.world.when())}. {sentence(train.title)}"
    if train.has_arrived:
        return [
            f"{opening} was {whereabouts(train)}." if train.is_cancelled else f"{opening} arrived at {arrival(train)}."
        ]
    lines = [f"{opening} is {situation(train)}."]
    if train["broken_until"]:
        lines.append(f"It will be repaired at {railway.world.when(train['broken_until'])}.")
    lines += [*long_train_text.length_lines(train), *passenger_text.load_lines(train)]
    ahead = look_ahead(train)
    if ahead.changes_ends:
        lines.append(f"This is a dead end: it will change ends, and go on from {railway.place_name(ahead.next_place)}.")
    lines += [leg_ahead(train, leg) for leg in dict.fromkeys([ahead.leg, train["last_leg"]])]
    if ahead.switch:
        lines.append(switch_ahead(train, ahead.switch, ahead.leg))
    hazards = [train_ahead(ahead.obstacle)] if ahead.obstacle else []
    hazards += [] if ahead.closure is None else [f"Ahead, {closure(railway, ahead.closure)}."]
    return lines + (hazards or ["The line ahead is clear."])


def why(train: Train) -> str:
    """What holds a train, if anything."""
    railway, name, when = train.railway, sentence(train.title), train.railway.world.when
    if train.is_cancelled:
        return f"{name} was {whereabouts(train)}."
    if train.has_arrived:
        return f"{name} has finished its journey: it arrived at {arrival(train)}."
    waiting = current_waits(railway)
    for deadlock in waiting.deadlocks:
        if train in (*deadlock.ring, *deadlock.behind):
            where = "in" if train in deadlock.ring else "queued behind"
            return f"{name} is {where} a deadlock: {ring_text(deadlock)}.{_way_out(train, deadlock)}"
    if train["broken_until"]:
        return f"{name} has broken down. It will be repaired at {when(train['broken_until'])}."
    if not train.is_on_map and train["departure"] > railway.world.tick:
        return f"{name} may not depart before {when(train['departure'])}."
    if isinstance(train, LineTrain) and train["awaits_train"] and train.formed_by:
        before = train.formed_by
        return f"{name} waits for its train. That comes in as {before.title}, which is {whereabouts(before)}."
    if wait := present_wait(train):
        return f"{name} {passenger_text.wait_text(train, wait)}"
    if isinstance(train, LineTrain) and train["held_until"] > railway.world.tick + 1:
        return f"{name} is {whereabouts(train)}, and may leave at {when(train['held_until'] - 1)}."
    if (
        isinstance(train, LineTrain)
        and train["held_until"] == railway.world.tick + 1
        and not (railway.driver(train) or train in railway.orders)
    ):
        return f"{name} is {whereabouts(train)}, and is due to leave now."
    if train["held_until"] > railway.world.tick + 1:
        doing = "dwells" if is_at_stop(train) else "is reversing" if train.is_on_map else "is turning round"
        return f"{name} {doing}, and can go at {when(train['held_until'])}."
    ahead = look_ahead(train)
    if isinstance(train, RoutedTrain) and (reason := _operation_times(train, ahead.next_place)):
        return reason
    if train["state"] == TrainState.MOVING and train["order"] == Order.STOP:
        return f"{name} has its brakes on, and is coming to a halt."
    if train["state"] == TrainState.MOVING and isinstance(railway, LineRailway):
        is_slowed = train.slowness > 1 or railway.restrictions["limit"][train["held"]]
        opening = f"{name} is slowed here" if is_slowed else f"Nothing holds {train.title}"
        return f"{opening}: it is moving at {railway.speed_text(train['speed'])}."
    if train["state"] == TrainState.MOVING and train.slowness > 1:
        return f"{name} is slowed here: it moves in one tick of {train.slowness}."
    if train["state"] == TrainState.MOVING:
        return f"Nothing holds {train.title}: it is moving, at a speed of {train.speed}."
    return f"{name} {_hindrance(train, ahead, waiting) or _order(train)}"


def _operation_times(train: RoutedTrain, following: int) -> str | None:
    """Say that a train has not finished its operation, or may not yet start the next. None if neither holds."""
    railway, world = train.railway, train.railway.world
    if train.time_left or train["state"] == TrainState.MOVING:
        return f"Nothing holds {train.title}: it is {situation(train)}."
    planned = railway.planned_way(train)[train["place"] != NOWHERE :]
    following = planned[0] if planned else following
    operation, name = railway.layout.operation_at(following), sentence(train.title)
    if operation.earliest > world.tick:
        return f"{name} may not go on before {world.when(operation.earliest)}."
    for cell, _ in operation.uses if not railway.holder(following) else ():
        time, handle = railway.unreleased().get(cell, (0, train.handle))
        if handle != train.handle:
            behind = "" if handle == NOWHERE else f" behind {railway.fleet[handle].title}"
            return f"{name} waits for {railway.cell_name(cell)} to be released{behind}, at {world.when(time)}."
    return None


def ring_text(deadlock: Deadlock) -> str:
    first, railway = deadlock.ring[0], deadlock.ring[0].railway
    opening, waiting = f"{first.title} {railway.where(first.viewpoint)}", WaitGraph(railway)
    if len(deadlock.ring) == 1:
        return f"{opening} {_own_hindrance(first, waiting) or 'has come to the end of the track'}"
    awaited = []
    for train, other in zip(deadlock.ring, [*deadlock.ring[1:], first], strict=True):
        place = waiting.place_held_by(train, other) if other.body else None
        if place is not None and is_under_body(other, place):
            awaited.append(f"{long_train_text.part_at(other, place)} {railway.where(place)}")
        else:
            awaited.append(other.title if other is first else f"{other.title} {railway.where(other.viewpoint)}")
    return f"{opening} waits for {', which waits for '.join(awaited)}"


def _own_hindrance(train: Train, waiting: WaitGraph) -> str | None:
    """Say how a long train is in its own way, in words that follow its name. None if it is not."""
    if not train.body or waiting.awaited_by(train) is not train:
        return None
    if (place := waiting.place_held_by(train, train)) is None:
        return "is held by the interlock for its own tail, which is still in the section ahead"
    if goes_back(train, place):
        return f"cannot change ends, as no track leads back from its tail {train.railway.where(train.body[-1])}"
    return f"has run into itself {train.railway.where(place)}, as it is too long for this way"


def alarm(deadlock: Deadlock) -> str:
    return f"Deadlock: {ring_text(deadlock)}."


def _way_out(train: Train, deadlock: Deadlock) -> str:
    if deadlock.held:
        return f" {sentence(deadlock.held[0].title)} is held by {deadlock.held[0].control}, and an order can move it."
    if deadlock.outlets:
        return f" {sentence(listed((each.title for each in deadlock.outlets), 'or'))} could take another way."
    if train.railway.settings.reversing is not None:
        return (
            " It has to reverse."
            if len(deadlock.ring) == 1 and deadlock.ring[0].body
            else " One of them has to reverse."
        )
    if can_leave := next(filter(current_waits(train.railway).can_go_back, deadlock.ring), None):
        return f" {sentence(can_leave.title)} could be ordered back to another station."
    hint = " Type withdraw to take yours off the line." if train.railway.driver(train) else ""
    return f" Trains cannot reverse here.{hint}"


def closure(railway: Railway, cell: int) -> str:
    """Say that a cell has failed or is closed."""
    at, repair = railway.cell_name(cell), railway.failures.get(cell)
    if isinstance(railway, LineRailway) and cell in railway.stations:
        at = f"platform {railway.platform_number(2 * cell)} of {at}"
    if repair:
        return f"the track at {at} has failed, until {railway.world.when(repair)}"
    works = railway.closing_works(cell)
    return f"the track at {at} is closed{f' for works, until {railway.world.when(works.end)}' if works else ''}"


def _queue(first: Train, waiting: WaitGraph, place: int | None = None) -> str:
    """Describe a train that is in the way, perhaps on a place, and the train at the head of the queue that it is in."""
    railway, head = first.railway, waiting.queue_from(first)[-1]

    def told(train: Train, name: str) -> str:
        driver = railway.driver(train)
        repair = f" until {railway.world.when(train['broken_until'])}" if train["broken_until"] else ""
        driven = f", with {driver.title} in the cab" if driver else ""
        return f"{name}, which is {whereabouts(train)}{repair}{driven}"

    if waiting.awaited_by(head):  # A ring that can move as one.
        head = next((train for train in waiting.queue_from(first) if train["broken_until"]), first)
    if place is None:
        opening = f"{told(first, first.title)}."
    else:
        opening = f"{told(first, long_train_text.part_at(first, place))}.{long_train_text.obstruction(first, place)}"
    return opening if head is first else f"{opening} It is no deadlock, but a queue behind {told(head, head.title)}."


def _hindrance(train: Train, ahead: Lookahead, waiting: WaitGraph) -> str | None:
    """Say what on the track keeps a train from moving, or return None if nothing does."""
    wanted = train.wanted
    if wanted is None and (planned := train.railway.planned_way(train)[train["place"] != NOWHERE :]):
        wanted = planned[0]
    if wanted is None:
        wanted = ahead.next_place if train.is_on_map or train.railway.is_described else ahead.place
    if wanted != NOWHERE and (cell := train.railway.closed_cell(wanted)) is not None:
        return f"is held, as {closure(train.railway, cell)}."
    if wanted != NOWHERE and (other := waiting.barrier(train, wanted)):
        if other is train and train.body:
            return f"{_own_hindrance(train, waiting) or 'would run into itself if it went on'}."
        means = "" if other is train.railway.holder(wanted) else "the interlock for "
        return f"is held by {means}{_queue(other, waiting, wanted)}{_planned_start(train)}"
    if other := just_cleared_by(train):
        return f"is held by {_queue(other, waiting)}"
    if isinstance(train, LineTrain) and train.wanted is not None:
        release = int(train.railway.restrictions["free_from"][train.railway.network.cell_of(wanted)])
        if release > train.railway.world.tick + 1:
            return f"waits for the train ahead to draw clear, at {train.railway.world.when(release)}."
    if ahead.next_place == NOWHERE and ahead.distance != 0:
        if ahead.switch and ahead.switch.ways:
            return f"stands at a switch with no way straight on. Set it {listed(ahead.switch.ways, 'or')}."
        return "has come to the end of the track."
    return None


def _order(train: Train) -> str:
    """Say which order, driver or controller keeps a train standing on a clear line."""
    railway = train.railway
    if train["order"] in (Order.FORWARD, Order.APPROACH):
        return "is about to move."
    order = railway.orders.get(train)
    if stands_as_ordered(train):
        return f"stands as ordered: {order}."
    if (driver := railway.driver(train)) and not order:
        return f"waits for its driver, {driver.title}, to type forward."
    departure = railway.legs[train["leg"]]["departure"]
    if is_at_stop(train) and departure > railway.world.tick:
        return f"is at a stop, and is due to leave at {railway.world.when(departure)}."
    if order:
        return "is about to move."
    return _controllers_reason(train) if train.control else "has no driver and no controller."


def _planned_start(train: Train) -> str:
    """A sentence that says when a standing train is planned to go on, after a space. It is empty without a plan."""
    tick = next_move(train)
    return "" if tick is None else f" It is planned to go {'on ' * train.is_on_map}at {train.railway.world.when(tick)}."


def _controllers_reason(train: Train) -> str:
    """Say for whom or for what a train's controller holds it, and until when, as far as the controller has told."""
    railway, held, plan = train.railway, f"is held by {train.control}", train.railway.plan_of(train)
    if other := railway.held_for(train):
        return f"{held} for {other.title}, which goes first and is {whereabouts(other)}.{_planned_start(train)}"
    if (tick := next_move(train)) is not None and tick <= railway.world.tick + 1:
        return "is about to move."
    if found := first_in_the_way(train):
        other, where = found[0], railway.where(found[1])
        return f"{held} for {other.title}, which goes first {where} and is {whereabouts(other)}.{_planned_start(train)}"
    closed = (cell for place in railway.planned_way(train)[1:] if (cell := railway.closed_cell(place)) is not None)
    if (cell := next(closed, look_ahead(train).closure)) is not None:
        return f"{held}, as {closure(railway, cell)}.{_planned_start(train)}"
    if plan is None:
        return f"{held}, which gives no reason."
    if tick is None:
        limit = " within the limit" if railway.world.last_tick and not (train.is_on_map or railway.is_described) else ""
        return f"{held}, which has found no free way to {railway.leg_name(train['last_leg'])}{limit}."
    return f"{held}, so that it need not wait further on.{_planned_start(train)}"

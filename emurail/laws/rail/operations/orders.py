"""Dispatchers' orders outside the kernel: checking them, forecasting their routes, and reporting on them."""

from emurail.laws.arrays import Integers
from emurail.laws.rail.display import status_text
from emurail.laws.rail.display.announcer import Announcer
from emurail.laws.rail.kernel.orders import route_to_stop
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, TrainEvent
from emurail.laws.rail.model.batch import route_scratch
from emurail.laws.rail.model.line_railway import LineTrain
from emurail.laws.rail.model.parts import AUTO, RUN, DispatchOrder, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.hold_ups import HoldUps
from emurail.laws.rail.operations.lookahead import next_leg, shortest_way, stands_as_ordered
from emurail.laws.text import sentence
from emurail.world.actions import Refusal


def _way_along_lines(train: LineTrain, to_place: Integers) -> tuple[list[int], int]:
    """Follow a train that heads for its next stop, or for an order's place if that is nearer, until it comes there."""
    railway, way, leg = train.railway, [train.viewpoint], train.running_leg
    while to_place[way[-1]] and leg <= train["last_leg"]:
        to_stop = railway.distances[railway.legs["goal"][leg]]
        after = railway.network.next_place(to_place if to_place[way[-1]] <= to_stop[way[-1]] else to_stop, way[-1])
        if after == NOWHERE:
            break
        way.append(after)
        leg += bool(to_stop[after] == 0)
    return way, leg


def _way_to_place(train: Train, order: DispatchOrder) -> tuple[list[int], int]:
    """The way to the place that an order names, by the stops before it; and the leg that the train is then on."""
    way, leg = [train.viewpoint], next_leg(train)
    if order.place is None:
        return way, leg
    railway, distances = train.railway, train.railway.distances_to(train, order.place)
    if isinstance(train, LineTrain):
        return _way_along_lines(train, distances)
    view, routes = railway.as_view(), route_scratch(len(distances))
    while length := route_to_stop(view, train.record, distances, way[-1], leg, routes):
        way, leg = way + routes[0, 1:length].tolist(), leg + 1
    return way + shortest_way(railway, distances, way[-1])[1:], leg


def way_under_order(train: Train) -> list[int]:
    """The places through which a train will go under its order. After a `siding`, that is how it would run on."""
    railway = train.railway
    way, leg = _way_to_place(train, railway.orders.get(train, RUN))
    for goal in railway.legs["goal"][leg : train["last_leg"] + 1].tolist():
        if railway.distances[goal, way[-1]] != UNREACHABLE:
            way += shortest_way(railway, railway.distances[goal], way[-1])[1:]
    return way


class Orders:
    """The orders of one railway. The kernel carries them out."""

    def __init__(self, railway: Railway, announcer: Announcer) -> None:
        self.railway, self.announcer = railway, announcer
        self._hold_ups = HoldUps()

    def check(self, train: Train, order: DispatchOrder) -> None:
        """Raise `Refusal` if a train cannot carry out an order."""
        railway, name = self.railway, sentence(train.title)
        if order == AUTO and (driver := railway.driver(train)):
            raise Refusal(f"{sentence(driver.title)} is driving {train.title}. Type leave to hand it back.")
        if train.has_arrived and not (railway.settings.repeat and order.place is None):
            raise Refusal(f"{name} has finished its journey.")
        if order.place is None:
            return
        distances, target = railway.distances_to(train, order.place), railway.leg_name(train["last_leg"])
        way = shortest_way(railway, distances, train.viewpoint)
        if distances[way[-1]]:
            raise Refusal(f"No way leads {train.title} to {order.place.title} and on to {target}.")
        if isinstance(train, LineTrain):
            comes_first = not distances[_way_to_place(train, order)[0][-1]]
        else:
            comes_first = all(railway.distance(train["last_leg"], each) for each in way[:-1])
        if not comes_first:
            raise Refusal(f"{name} would arrive at {target} before it came to {order.place.title}.")

    def halts(self) -> dict[int, tuple[int, int]]:
        """For each train that is ordered to stand on the line: the place, and how many cells it has still to go."""
        orders = self.railway.orders.items()
        ways = {
            train: _way_to_place(train, order)[0]
            for train, order in orders
            if order.verb == "siding" or (order.verb == "hold" and train.is_on_map)
        }
        return {train.handle: (way[-1], len(way) - 1) for train, way in ways.items() if not train.has_arrived}

    def give_default_orders(self) -> None:
        """Tell the trains of a seat that is held to run, unless they have an order or a driver.

        On described lines they stay with their controllers, since nobody could dispatch a whole timetable by hand.
        """
        railway = self.railway
        for seat in () if railway.is_described else filter(railway.holder_of, railway.seats):
            for train in seat.trains:
                if not (railway.order_of(train) or railway.driver(train)):
                    railway.give_order(train, RUN)

    def report(self, kind: int, train: Train) -> None:
        """Tell a train's cab and dispatcher what an event means for its order."""
        railway, order = self.railway, self.railway.orders.get(train)
        if order is None:
            return
        if kind == TrainEvent.ROUTE_FINISHED and order.place:
            railway.give_order(train, RUN)
            self.tell(train, f"{train.title} has come to {order.place.title}, and runs on.")
        elif kind == TrainEvent.HALTED and stands_as_ordered(train) and order.verb != "route":
            self.tell(train, f"{train.title} stands {railway.where(train['place'])}, as ordered.")
        elif kind == TrainEvent.ARRIVED:
            self.announcer.tell_dispatcher(
                train.seat, sentence(f"{train.title} has arrived at {status_text.arrival(train)}.")
            )
        elif kind == TrainEvent.BLOCKED:
            self._report_block(train)

    def _report_block(self, train: Train) -> None:
        holder = self.railway.holder_of(train.seat)
        if holder is None or holder not in self.railway.world.perceptions.inboxes:
            return
        # A controller hears of every block: what was reported is not saved, and its percepts must survive a save.
        if not holder.visitor or self._hold_ups.is_news(train):
            self.announcer.tell_dispatcher(train.seat, status_text.why(train))

    def report_stopped_queues(self) -> None:
        """Tell dispatchers of trains that were following another, which has now stopped."""
        for train in self._hold_ups.take_stopped():
            self.announcer.tell_dispatcher(train.seat, status_text.why(train))

    def tell(self, train: Train, text: str) -> None:
        self.announcer.tell_cab(train, sentence(text))
        self.announcer.tell_dispatcher(train.seat, sentence(text))

"""The driver who carries out dispatchers' orders. It takes the shortest way, and heeds no other train."""

from functools import lru_cache
from itertools import pairwise

from emurail.laws.arrays import Integers
from emurail.laws.format1 import OldRule
from emurail.laws.prose import sentence
from emurail.laws.rail import cab
from emurail.laws.rail.announcer import Announcer
from emurail.laws.rail.kernel.braking import MOST_TURNS, halts_at_once, move_within
from emurail.laws.rail.kernel.movement import cells_to_halt
from emurail.laws.rail.kernel.records import UNREACHABLE, Move, News, Order, TrainState
from emurail.laws.rail.kernel.routes import shortest_move
from emurail.laws.rail.outlook import has_reached, is_at_stop, next_leg, shortest_way
from emurail.laws.rail.parts import AUTO, RUN, Instruction, Train
from emurail.laws.rail.railway import Railway
from emurail.world.actions import Refusal


class Steering:
    def __init__(self, railway: Railway, announcer: Announcer) -> None:
        self.railway, self.announcer = railway, announcer
        self._table = lru_cache(256)(lambda places: railway.track.distances([places]))

    def _distances(self, train: Train, order: Instruction) -> Integers:
        """One row: to the places that an order names, and from which the train could go on to its target."""
        railway = self.railway
        places = (
            place for cell in (order.place.cells if order.place else ()) for place in railway.track.places_in(cell)
        )
        return self._table(
            tuple(place for place in places if railway.distance(train["last_leg"], place) != UNREACHABLE)
        )

    def check(self, train: Train, order: Instruction) -> None:
        """Refuse an order that cannot be carried out."""
        railway, name = self.railway, sentence(train.title)
        if order == AUTO and (driver := railway.driver(train)):
            raise Refusal(f"{sentence(driver.title)} is driving {train.title}. Type leave to hand it back.")
        if train.has_arrived and not (railway.settings.repeat and order.place is None):
            raise Refusal(f"{name} has finished its journey.")
        if order.place is None:
            return
        way, target = self._direct_way(train, order, train.viewpoint), railway.leg_name(train["last_leg"])
        if self._distances(train, order)[0, way[-1]]:
            raise Refusal(f"No way leads {train.title} to {order.place.title} and on to {target}.")
        if not all(railway.distance(train["last_leg"], each) for each in way[:-1]):
            raise Refusal(f"{name} would arrive at {target} before it came to {order.place.title}.")

    def _direct_way(self, train: Train, order: Instruction, start: int) -> list[int]:
        """The shortest way from a place to the one that an order names. Without a way there, it ends short."""
        return shortest_way(self.railway.track.places, self._distances(train, order), 0, start)

    def _way_to_stop(self, train: Train, order: Instruction, start: int, leg: int) -> list[int]:
        """The way to a leg's stop, if that lies on the way to the place that an order names. Otherwise nothing."""
        railway, to_place = self.railway, self._distances(train, order)[0]
        if leg == train["last_leg"] or OldRule.ORDERS_SKIP_STOPS.holds_in(railway.world):
            return []
        way = shortest_way(railway.track.places, railway.distances, int(railway.legs[leg]["goal"]), start)
        if railway.distance(leg, way[-1]) or not to_place[way[:-1]].all():
            return []  # The stop cannot be reached, or the place comes first.
        whole = way + self._direct_way(train, order, way[-1])[1:]
        if to_place[whole[-1]] or not all(railway.distance(train["last_leg"], place) for place in whole[:-1]):
            return []  # From the stop it could not come to the place, or not before its target.
        direct = self._direct_way(train, order, start)
        doubles_back = len({place // 4 for place in whole}) < len(whole) > len(direct)
        is_better_after = len(direct) + railway.distance(leg, direct[-1]) < len(whole)
        return [] if doubles_back or is_better_after else way

    def _way_to_place(self, train: Train, order: Instruction) -> tuple[list[int], int]:
        """The way to the place that an order names, by the stops before it; and the leg that the train is then on."""
        way, leg = [train.viewpoint], next_leg(train)
        if order.place is None:
            return way, leg
        while to_stop := self._way_to_stop(train, order, way[-1], leg):
            way, leg = way + to_stop[1:], leg + 1
        return way + self._direct_way(train, order, way[-1])[1:], leg

    def way_to_target(self, train: Train) -> list[int]:
        """The way of a train under its order. After a `siding`, that is how it would run on."""
        railway = self.railway
        way, leg = self._way_to_place(train, railway.orders.get(train, RUN))
        for goal in railway.legs["goal"][leg : train["last_leg"] + 1].tolist():
            if railway.distances[goal, way[-1]] != UNREACHABLE:
                way += shortest_way(railway.track.places, railway.distances, goal, way[-1])[1:]
        return way

    def halts(self) -> dict[int, tuple[int, int]]:
        orders = self.railway.orders.items()
        ways = {
            train: self._way_to_place(train, order)[0]
            for train, order in orders
            if order.verb == "siding" or (order.verb == "hold" and train.is_on_map)
        }
        return {train.handle: (way[-1], len(way) - 1) for train, way in ways.items() if not train.has_arrived}

    def steer(self) -> None:
        """Before the trains move."""
        railway = self.railway
        for desk in filter(railway.holder_of, railway.desks):
            for train in desk.trains:
                if not (railway.order_of(train) or railway.driver(train)):
                    railway.give_order(train, RUN)
        for train, order in railway.orders.items():
            if not train.has_arrived:
                train["move"], train["order"] = self._move(train, order), Order.NONE

    def _move(self, train: Train, order: Instruction) -> int:
        railway, place, leg = self.railway, train.viewpoint, next_leg(train)
        if order.verb == "hold":
            return Move.STOP if train.is_on_map else Move.NOTHING
        if is_at_stop(train):
            is_due = railway.legs[leg]["departure"] <= railway.world.tick
            if not (is_due and railway.is_served(leg)):
                return Move.STOP
            leg += 1
        distances, goal, halts = railway.distances, int(railway.legs[leg]["goal"]), leg < train["last_leg"]
        own = self._distances(train, order) if order.place else None
        is_bound_for_place = (
            own is not None and own[0, place] != UNREACHABLE and (order.verb == "siding" or own[0, place])
        )
        if (
            own is not None
            and is_bound_for_place
            and not (own[0, place] and self._way_to_stop(train, order, place, leg))
        ):
            distances, goal, halts = own, 0, order.verb == "siding"
        move = shortest_move(railway.track.places, distances, goal, place)
        return self._approach(train, move, distances, goal) if halts and train.is_on_map else move

    def _approach(self, train: Train, move: int, distances: Integers, goal: int) -> int:
        """The move towards a goal at which a train is to halt."""
        places, cells = self.railway.track.places, int(distances[goal, train["place"]])
        if OldRule.BRAKING_TOO_SOON.holds_in(self.railway.world):
            return Move.STOP if cells < max(1, cells_to_halt(train.record)) else move
        if cells == 0:
            return Move.STOP
        if halts_at_once(train.record) or train["state"] != TrainState.MOVING:  # It has to start, however near it is.
            return move
        way = shortest_way(places, distances, goal, train["place"])[: MOST_TURNS + 1]
        turns = sum(int(places["forward"][here] != after) << bit for bit, (here, after) in enumerate(pairwise(way)))
        return move_within(train.record, move, cells, turns)

    def report(self) -> None:
        """After they have moved."""
        for train, order in list(self.railway.orders.items()):
            if order.verb == "route" and has_reached(train, order) and order.place:
                self.railway.give_order(train, RUN)
                self.tell(train, f"{train.title} has come to {order.place.title}, and runs on.")
            elif train["news"] == News.HALTED and (order.verb == "hold" or has_reached(train, order)):
                self.tell(train, f"{train.title} stands at {self.railway.cell_name(train['place'] // 4)}, as ordered.")
            elif train["news"] == News.ARRIVED:
                self.announcer.tell_dispatcher(
                    train.desk, sentence(f"{train.title} has arrived at {cab.arrival(train)}.")
                )
            elif (
                train["news"] == News.BLOCKED
                and self.railway.holder_of(train.desk) in self.railway.world.perceptions.inboxes
            ):
                self.announcer.tell_dispatcher(train.desk, cab.why(train))

    def tell(self, train: Train, text: str) -> None:
        self.announcer.tell_cab(train, sentence(text))
        self.announcer.tell_dispatcher(train.desk, sentence(text))

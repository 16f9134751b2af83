"""Finding the train that has just held another up, and whether a person has been told of it already."""

from emurail.laws.rail.kernel.records import NOWHERE, TrainEvent, TrainState
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.operations.wait_graph import WaitGraph


def just_cleared_by(train: Train) -> Train | None:
    """The train that kept this one out of a place in this tick, and then left that place.

    That happens where trains move in turn, and the one behind moves first.
    """
    railway = train.railway
    if train.wanted is None or train["event"] not in (TrainEvent.BLOCKED, TrainEvent.NONE):
        return None
    if railway.holder(train.wanted) or railway.is_closed(train.wanted):
        return None
    beyond = (railway.holder(place) for place in railway.network.successors[train.wanted].tolist() if place != NOWHERE)
    return next(
        (other for other in beyond if other and other is not train and other["entered"] == railway.world.tick), None
    )


def _is_free_again(train: Train, waiting: WaitGraph) -> bool:
    """Whether a train on a drawn railway was refused a place that it could now enter."""
    railway, wanted = train.railway, train.wanted
    if wanted is None or railway.is_described:
        return False
    return not (waiting.barrier(train, wanted) or railway.is_closed(wanted))


def _is_in_a_moving_queue(train: Train, waiting: WaitGraph) -> bool:
    leader = waiting.queue_from(train)[-1]
    return _is_free_again(leader, waiting) or (leader is not train and leader["state"] == TrainState.MOVING)


class HoldUps:
    """Decides which hold-ups a person is told of.

    A train behind a slower one is blocked again in every cell. That is news once, and again if the queue stops.
    """

    def __init__(self) -> None:
        self._reported: dict[Train, tuple[Train, int]] = {}  # The train ahead, and the departure of the journey.
        self._unreported: list[Train] = []  # Those that stand, and whose latest block was no news.

    def is_news(self, train: Train) -> bool:
        """Note that a train has been blocked in this tick, and return whether that is worth a message."""
        waiting = WaitGraph(train.railway)
        if not _is_in_a_moving_queue(train, waiting):
            return True
        ahead = waiting.awaited_by(train) or just_cleared_by(train)
        if ahead and self._reported.get(train) != (ahead, train["departure"]):
            self._reported[train] = ahead, train["departure"]
            return True
        self._unreported.append(train)
        return False

    def take_stopped(self) -> list[Train]:
        """Return, once, each train whose latest block was no news and whose queue has since stopped."""
        held = [train for train in self._unreported if train.wanted is not None]
        self._unreported = [train for train in held if _is_in_a_moving_queue(train, WaitGraph(train.railway))]
        return [train for train in held if train not in self._unreported]

"""Which trains can never move on."""

from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.parts import Train
from emurail.laws.rail.railway import Railway


def deadlocked(railway: Railway, obstinate: bool = False) -> dict[Train, list[Train]]:
    """Each train that is stuck for good, with the trains in its way.

    Those are trains that face each other with no switch between them by which either could turn aside, and
    trains whose every way is barred by a stuck one. A full ring of trains is not stuck: it can rotate.
    With `obstinate`, two that have just tried to enter each other's cells count too, though one might turn aside.
    """
    ways = {train: _ways(railway, train) for train in railway.fleet if train.is_on_map}
    stuck = _standoffs(railway) if obstinate else {}
    doubtful = {train: met for train, met in ways.items() if met is not None}

    def is_barred(train: Train, other: Train, via: int) -> bool:
        if other in stuck:
            return True
        facing = via in (railway.track.exits[other["place"]] // 4).tolist()
        return facing and other in doubtful and all(met is train or met in stuck for met, _ in doubtful[other])

    while newly := {
        train: [other for other, _ in met]
        for train, met in doubtful.items()
        if train not in stuck and all(is_barred(train, other, via) for other, via in met)
    }:
        stuck |= newly
    return stuck


def _standoffs(railway: Railway) -> dict[Train, list[Train]]:
    refused = [train for train in railway.fleet if train["state"] == TrainState.STOPPED and train["claim"] != NOWHERE]
    blockers = {train: railway.holder(train["next_place"]) for train in refused}
    return {train: [other] for train, other in blockers.items() if other and blockers.get(other) is train}


def _ways(railway: Railway, train: Train) -> list[tuple[Train, int]] | None:
    """For each exit, the train that it runs into and the cell before it. None if some exit is clear."""
    exits = railway.track.exits
    met = []
    for place in exits[train["place"]].tolist():
        via, seen = train["place"] // 4, set()
        while place != NOWHERE and (other := railway.holder(place)) is None:
            if (
                railway.track.places["switch"][place]
                or railway.distance(train["last_leg"], place) == 0
                or place in seen
            ):
                return None
            seen.add(place)
            via, place = place // 4, int(exits[place].max())
        if place != NOWHERE:
            if other is None or other is train:
                return None
            met.append((other, via))
    return met

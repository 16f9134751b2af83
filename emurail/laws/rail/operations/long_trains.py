"""Facts about long trains for looking ahead and for explaining waits: their tails, and when they turn back."""

from collections.abc import Sequence

from emurail.laws.rail.kernel.bodies import reversed_head, turns_back
from emurail.laws.rail.kernel.records import METRE, NOWHERE
from emurail.laws.rail.model.parts import Train


def length_of(train: Train) -> int:
    """A train's length: in cells on a drawn map, and in metres on described lines."""
    return train.service.stock.length if train.service.stock else train.service.length


def is_under_body(train: Train, place: int) -> bool:
    """Whether a train covers a place with some other part than its head."""
    return bool(train.body) and train.railway.network.cell_of(place) in train.covered_cells[1:]


def goes_back(train: Train, place: int) -> bool:
    """Whether a move to a place would take a long train back the way it came."""
    return is_under_body(train, place) and turns_back(train.railway.as_view(), train.handle, place)


def head_after_dead_end(train: Train) -> int | None:
    """Where the head of a long train at a dead end will be when it has changed ends. None if it is not about to."""
    railway = train.railway
    if railway.is_described or not train.body:
        return None
    ahead = railway.network.places["forward"].item(train["place"])
    if ahead == NOWHERE or not goes_back(train, ahead):
        return None
    head = reversed_head(railway.as_view(), train.handle)
    return None if head == NOWHERE else head


def cells_to_own_body(train: Train, resources: Sequence[int]) -> int | None:
    """After how many cells a train on a drawn map would run into itself, or None if it would not.

    `resources` are those of its way ahead, from its head on. It is followed only as far as a dead end.
    """
    behind = train.railway.network.places["resource"][train.body[::-1]].tolist()
    way = [*behind, *resources]
    for index in range(len(behind) + 1, len(way)):
        if index > 1 and way[index] == way[index - 2]:
            break
        if way[index] in way[max(0, index - train.service.length) : index]:
            return index - len(behind)
    return None


def metres_behind_tail(train: Train) -> int:
    """On described lines, how much of the block under a long train's tail it has cleared."""
    blocks, body = train.railway.network.blocks, train.body
    head = blocks[train["place"]]
    under_head = head["room"] if head["is_platform"] else min(head["room"], train["progress"] // METRE)
    cleared = int(under_head) + sum(blocks["room"][body].tolist()) - length_of(train)
    return max(0, min(cleared, blocks["length"].item(body[-1])))

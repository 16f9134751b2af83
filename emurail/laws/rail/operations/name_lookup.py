"""Finding a train, a station or a cell from the name that a person typed. An unknown name raises `Refusal`."""

from collections.abc import Sequence

from emurail.errors import suggestion
from emurail.laws.name_matching import name_key, pick, referenced
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.laws.rail.model.parts import TrackLocus, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.text import some
from emurail.world.actions import Refusal
from emurail.world.perception import printable


def find_train(railway: Railway, said: str) -> Train:
    part = referenced(railway.world.parts, said)
    if train := part if isinstance(part, Train) else pick(said, _candidates(railway)) or _by_words(railway, said):
        return train
    names = [word for word in dict.fromkeys(said.replace(",", " ").split()) if word.casefold() != "and"]
    if len(names) > 1 and all(isinstance(referenced(railway.world.parts, name), Train) for name in names):
        raise Refusal(f"Name one train at a time: {some(names, last='or')}.")
    hint = suggestion(said, (railway.world.parts.reference(train) for train in railway.fleet))
    raise Refusal(f"There is no train called {said}. {hint or 'Type trains for a list.'}")


def _candidates(railway: Railway) -> Sequence[Train]:
    """The trains to choose from. Of a day's trips, those that have not ended come first, in order of departure."""
    if not railway.is_described:
        return railway.fleet
    return sorted(railway.fleet, key=lambda train: (train.has_arrived, train["departure"]))


def _by_words(railway: Railway, said: str) -> Train | None:
    """The trip whose label has all the typed words, such as a train number or `down 06:05`."""
    words = set(name_key(said).replace(":", "").replace("-", " ").split())
    if not (railway.is_described and words):
        return None
    trips = [train for train in _candidates(railway) if words <= set(train.label.split("-"))]
    if len(trips) > 1:
        raise Refusal(f"Which do you mean: {some([train.title for train in trips], last='or')}?")
    return next(iter(trips), None)


def named_places(railway: Railway) -> list[TrackLocus]:
    """The stations, and the cells and lines that have a label or a name."""
    cells = sorted((cell for cell in railway.cells_in_use() if cell.label or cell.name), key=lambda cell: cell.id)
    lines = [line for line in railway.lines if line.name] if isinstance(railway, LineRailway) else []
    return [*dict.fromkeys(railway.stations.values()), *cells, *lines]


def cell_spelling(railway: Railway) -> str:
    """How a cell is typed, for hints."""
    if railway.settings.is_routed:
        return "the label of a resource"
    return "station/platform or line/track/block" if railway.is_described else "row,column"


def find_place(railway: Railway, said: str) -> TrackLocus:
    named, part = named_places(railway), referenced(railway.world.parts, said)
    if place := part if isinstance(part, TrackLocus) else pick(said, named):
        return place
    hint = suggestion(said, map(railway.world.parts.reference, named)) or f"Give one as {cell_spelling(railway)}."
    raise Refusal(f"There is no station or cell called {printable(said)}. {hint}")

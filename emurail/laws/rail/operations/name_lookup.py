"""Finding a train, a station or a cell from the name that a person typed. An unknown name raises `Refusal`."""

from emurail.errors import suggestion
from emurail.laws.name_matching import pick, referenced
from emurail.laws.rail.model.railway import Cell, Railway, Station, Train
from emurail.world.actions import Refusal
from emurail.world.perception import printable


def find_train(railway: Railway, said: str) -> Train:
    part = referenced(railway.world.parts, said)
    if train := part if isinstance(part, Train) else pick(said, railway.fleet):
        return train
    hint = suggestion(said, (railway.world.parts.reference(train) for train in railway.fleet))
    raise Refusal(f"There is no train called {said}. {hint or 'Type trains for a list.'}")


def named_places(railway: Railway) -> list[Cell | Station]:
    """The stations, and the cells that have a label or a name."""
    cells = sorted((cell for cell in railway.cells_in_use() if cell.label or cell.name), key=lambda cell: cell.id)
    return [*dict.fromkeys(railway.stations.values()), *cells]


def find_place(railway: Railway, said: str) -> Cell | Station:
    named, part = named_places(railway), referenced(railway.world.parts, said)
    if place := part if isinstance(part, Cell | Station) else pick(said, named):
        return place
    hint = suggestion(said, map(railway.world.parts.reference, named)) or "Give one as row,column."
    raise Refusal(f"There is no station or cell called {printable(said)}. {hint}")

"""The train or the place that someone means."""

from emurail.errors import suggestion
from emurail.laws.prose import pick
from emurail.laws.rail.parts import Cell, Station, Train
from emurail.laws.rail.railway import Railway
from emurail.world.actions import Refusal
from emurail.world.parts import Locus
from emurail.world.perception import printable
from emurail.world.structure import NoSuchPart


def find_train(railway: Railway, said: str) -> Train:
    try:
        part = railway.world.parts.find(said, kind=Train)
    except NoSuchPart:
        part = None
    if train := part if isinstance(part, Train) else pick(said, railway.fleet):
        return train
    hint = suggestion(said, (railway.world.parts.reference(train) for train in railway.fleet))
    raise Refusal(f"There is no train called {said}. {hint or 'Type trains for a list.'}")


def find_place(railway: Railway, said: str) -> Cell | Station:
    named: list[Cell | Station] = [*dict.fromkeys(railway.stations.values())]
    named += sorted((cell for cell in railway.cells_in_use() if cell.label or cell.name), key=lambda cell: cell.id)
    try:
        part = railway.world.parts.find(said.replace(", ", ","), kind=Locus)
    except NoSuchPart:
        part = None
    if place := part if isinstance(part, Cell | Station) else pick(said, named):
        return place
    hint = suggestion(said, map(railway.world.parts.reference, named)) or "Give one as row,column."
    raise Refusal(f"There is no station or cell called {printable(said)}. {hint}")

"""The laws that every world has: walking, taking, dropping, speaking and looking."""

from emurail.language.dialect import Dialect
from emurail.language.load_context import Reading
from emurail.laws.rooms.laws import RoomLaws


class RoomsDialect(Dialect):
    """Adds `RoomLaws` to every world. It has no syntax of its own."""

    def connect(self, reading: Reading) -> RoomLaws:
        return RoomLaws(reading.world)

"""The role of any element that no other laws have one for: an agent of a written world, or a visitor."""

from collections.abc import Collection, Sequence

from emurail.laws.name_matching import best_matches, without_preposition
from emurail.laws.rooms.descriptions import surroundings
from emurail.laws.text import in_words, some
from emurail.laws.written.room_grids import Square
from emurail.world.actions import Question, Refusal, Screen
from emurail.world.parts import Element
from emurail.world.perception import SIGHT
from emurail.world.roles import Role, unread
from emurail.world.world import World

MAP_ROWS, MAP_COLUMNS = 15, 20
LONGEST_SENSE = 200  # Characters.
MOST_COVERED = 12
NO_MAP = "You have no map. You know only what you sense."


class WrittenRole(Role):
    """Playing an element a tick at a time, by what it sees and senses.

    Args:
        rewards: Phrases on how the score is made.
        knows_its_place: Whether one of the element's senses tells it which square it is on.
    """

    def __init__(self, world: World, element: Element, rewards: Sequence[str], knows_its_place: bool) -> None:
        super().__init__(world, element, element)
        self._rewards, self._knows_its_place = rewards, knows_its_place

    @property
    def _has_map(self) -> bool:
        """Whether it may see its grid. One that only senses what is near it would learn what it cannot perceive."""
        return self._knows_its_place or SIGHT in self.actor.channels

    def briefing(self) -> list[str]:
        element = self.element
        who = "You are a visitor." if element.visitor else f"You play {element.title}. {element.description}".strip()
        if not self._rewards:
            return [who]
        return [who, f"Make your score as high as you can. It is the sum of: {'; '.join(self._rewards)}."]

    def answer(self, question: Question, said: str, screen: Screen) -> str:
        here = self.actor.held_by
        if isinstance(here, Square) and not self._has_map:
            if question.verb == "map":
                return NO_MAP
            if question.verb == "look":  # Looking in a direction would tell what lies there.
                said = ""
        try:
            return super().answer(question, said, screen)
        except Refusal:
            if question.verb == "look" and isinstance(here, Square) and (found := _on_the_map(here, said)):
                return found
            raise

    def view(self, known: Collection[str] = ()) -> list[str]:
        world, actor, square = self.world, self.actor, self.actor.held_by
        is_described = square and (SIGHT in actor.channels or not isinstance(square, Square))
        lines = unread(surroundings(world, actor).splitlines() if is_described else world.feelings(actor), known)
        if isinstance(square, Square) and self._has_map:
            lines += self._map(square)
        described = {*next(iter(world.laws.values())).sensed}  # The senses of rooms, which `surroundings` has told.
        senses = [
            f"{name}: {_shortened(in_words(value))}"
            for name, value in world.senses(actor).items()
            if name in actor.channels or not (actor.visitor or name in described)
        ]
        return [*lines, f"Senses: {'; '.join(senses)}."] if senses else lines

    def _map(self, here: Square) -> list[str]:
        """The grid around a square, and what its symbols cover."""
        grid = here.grid
        picture = [line.rstrip() for line in grid.picture(self.actor, MAP_ROWS, MAP_COLUMNS) if line]
        covered = [
            f"{square.name} at {square.row},{square.column}"
            for square in _mapped_squares(here)
            if grid.bare_key(square.key) != grid.floor_key and any(not each.hidden for each in square.elements)
        ]
        heading = f"Map, with north up. You are at row,column {here.row},{here.column}:"
        return [heading, *picture, *([f"Covered on the map: {'; '.join(covered[:MOST_COVERED])}."] if covered else [])]


def _mapped_squares(here: Square) -> list[Square]:
    return [square for row in here.grid.window(here, MAP_ROWS, MAP_COLUMNS) for square in row]


def _on_the_map(here: Square, said: str) -> str:
    """Say where on a player's map the visible things are that some words name, or return "" if there are none."""
    squares = {each: square for square in _mapped_squares(here) for each in square.elements if not each.hidden}
    things = best_matches(without_preposition(said, ("at",), [*squares]), [*squares])
    places = [f"{each.title} at {squares[each].row},{squares[each].column}" for each in things]
    return f"The map shows {some(places, MOST_COVERED)}." if places else ""


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_SENSE else f"{text[:LONGEST_SENSE]}..."

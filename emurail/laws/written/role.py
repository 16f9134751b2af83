"""The role of any element that no other laws have one for: an agent of a written world, or a visitor."""

from collections.abc import Collection, Sequence

from emurail.laws.name_matching import best_matches, without_preposition
from emurail.laws.rooms.descriptions import surroundings, ways_around
from emurail.laws.text import in_words, sentence, some
from emurail.laws.written.room_grids import Square, drawn_element
from emurail.world.actions import Question, Refusal, Screen
from emurail.world.parts import Element
from emurail.world.perception import SIGHT
from emurail.world.roles import Role, unread
from emurail.world.world import World

MAP_ROWS, MAP_COLUMNS = 15, 20
LONGEST_SENSE = 200  # Characters.
MOST_COVERED = 12
NO_SIGHT = "You cannot see. You know only what you sense."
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
        return isinstance(self.actor.held_by, Square) and (self._knows_its_place or self._has_sight)

    @property
    def _has_sight(self) -> bool:
        return SIGHT in self.actor.channels

    @property
    def is_score_final(self) -> bool:
        """Not while the element is in the world, since a rule can reward one that has finished."""
        return not self.world.parts.holds(self.element)

    def briefing(self) -> list[str]:
        element = self.element
        who = "You are a visitor." if element.visitor else f"You play {element.title}. {element.description}".strip()
        if not self._rewards:
            return [who]
        return [who, f"Make your score as high as you can. The rewards include: {'; '.join(self._rewards)}."]

    def answer(self, question: Question, said: str, screen: Screen) -> str:
        here, has_map = self.actor.held_by, self._has_map
        if question.verb == "look" and not (has_map or self._has_sight):
            underfoot = [sentence(here.title)] if isinstance(here, Square) else []
            return "\n".join([*underfoot, NO_SIGHT, *self.world.feelings(self.actor)])
        if question.verb == "map" and not has_map:
            return ways_around(self.actor, looks_beyond=False) if self._has_sight else NO_MAP
        try:
            return super().answer(question, "" if question.verb == "map" else said, screen)
        except Refusal:
            if question.verb == "look" and isinstance(here, Square) and (found := _on_the_map(here, said)):
                return found
            raise

    def view(self, known: Collection[str] = ()) -> list[str]:
        world, actor, square = self.world, self.actor, self.actor.held_by
        is_described = square and self._has_sight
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
            if grid.bare_key(square.key) != grid.floor_key and drawn_element(square)
        ]
        heading = f"Map, with north up. You are at row,column {here.row},{here.column}:"
        return [heading, *picture, *([f"Covered on the map: {'; '.join(covered[:MOST_COVERED])}."] if covered else [])]


def _mapped_squares(here: Square) -> list[Square]:
    return [square for row in here.grid.window(here, MAP_ROWS, MAP_COLUMNS) for square in row]


def _on_the_map(here: Square, said: str) -> str:
    """Say where a player's map shows the things that some words name, or return "" if there are none."""
    squares = {top: square for square in _mapped_squares(here) if (top := drawn_element(square))}
    things = best_matches(without_preposition(said, ("at",), [*squares]), [*squares])
    places = [f"{each.title} at {squares[each].row},{squares[each].column}" for each in things]
    return f"The map shows {some(places, MOST_COVERED)}." if places else ""


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_SENSE else f"{text[:LONGEST_SENSE]}..."

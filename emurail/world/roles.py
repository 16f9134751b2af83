"""Roles: what a player for whom time waits may type, is shown, and is asked."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from emurail.world.actions import Action, Question, Screen
from emurail.world.parts import Element

if TYPE_CHECKING:
    from emurail.world.world import World


def unread(sentences: Iterable[str], known: Collection[str]) -> list[str]:
    """The sentences that are not among the lines that a player has just read."""
    return [each for each in sentences if each not in known]


class Role:
    """How one element is played in one episode, by a player for whom time waits, such as a language model.

    `Laws.role` gives a subclass. Unless that `is_paced`, its player is asked whenever the element is free to act.
    A role changes nothing in the world, and must use nothing that its player could not
    know, such as the queue or the seed.

    Attributes:
        element: What is played, and whose score counts.
        actor: What gives the commands and perceives: the element itself, or the person who operates it.
        verbs: The commands and questions that the player may use. None allows all that the actor can.
        is_paced: Whether time runs on after the player's turn until there are `reasons` to ask them again.
        finish: Why the episode has ended, if that is because the player `is_finished`.
    """

    verbs: Collection[str] | None = None
    is_paced = False
    finish = "your part is over"

    def __init__(self, world: "World", element: Element, actor: Element) -> None:
        self.world, self.element, self.actor = world, element, actor

    def default_controllers(self) -> Mapping[Element, str]:
        """The controllers that replace those in the files while this role is played, unless the user names others."""
        return {}

    def team_members(self) -> Sequence[Element]:
        """The elements that a team controller drives when it plays this role."""
        return [self.element]

    def opening_commands(self) -> Sequence[str]:
        """The commands that are given for the player before the first turn. Each must be `is_immediate`."""
        return ()

    def briefing(self) -> list[str]:
        """Lines for the start of an episode: who the player is, their goal, and how the score is made."""
        return [f"You play {self.element.title}."]

    def is_immediate(self, action: Action) -> bool:
        """Whether an action only sets something for later ticks, and so is carried out without a tick."""
        return False

    def ends_turn(self, action: Action) -> bool:
        """Whether time runs on after an immediate action that was the last of the player's text."""
        return False

    def note_action(self, action: Action) -> None:
        """Take note that the player has given an action."""

    def reasons(self) -> list[str]:
        """Sentences that say why a paced player is to be asked now, leaving out what they have been told.

        It is called before the first turn, after each tick, and after immediate actions that do not end a turn.
        """
        return []

    def news(self, events: Sequence[tuple[int, str]]) -> list[str]:
        """Lines on what has happened since the last turn, given the tick and the text of what the actor perceived."""
        return [text for _, text in events]

    def view(self, known: Collection[str] = ()) -> list[str]:
        """Lines that show the present situation.

        `known` are the lines that the player has just read. Sentences among them are left out, but never the rows of
        a picture or a table.
        """
        return unread(self.world.feelings(self.actor), known)

    def answer(self, question: Question, said: str, screen: Screen) -> str:
        """Answer a question, without what the element could not perceive. It may raise `Refusal`."""
        return question.answer(self.actor, said, screen)

    def score(self) -> float:
        """The rewards so far, without those that are given when the episode ends."""
        return self.element.score

    def final_score(self) -> float:
        """The score if the episode ends now, with the rewards that the laws give at the end."""
        return float(self.element.score + self.world.closing_scores().get(self.element, 0))

    @property
    def is_finished(self) -> bool:
        """Whether the player has nothing more to do in this episode."""
        return self.element.is_done or not self.world.parts.holds(self.element)

    @property
    def is_score_final(self) -> bool:
        """Whether the score of a finished player can no longer change. If it can, the world runs to its end."""
        return True

    def outcome(self) -> list[str]:
        """Lines for the end of the episode, on how the player has done."""
        return []

"""One player's part in an episode: what they have typed, what waits for a tick, and what they are told."""

from collections import deque
from typing import Any, Literal, NamedTuple

from emurail.control.interventions import Perform, plain_action
from emurail.control.simulation import Simulation
from emurail.laws.text import counted, sentence
from emurail.text import views
from emurail.text.input_lines import commands_in
from emurail.text.vocabulary import WAIT, Answer, Vocabulary, Wait
from emurail.world import chance
from emurail.world.actions import Action, Refusal
from emurail.world.perception import harmless
from emurail.world.roles import Role

Kind = Literal["action", "question", "refused"]

LONGEST_TEXT = 50_000  # Characters in an observation.
MOST_EVENTS = 30  # That a turn reports.
MOST_REASONS = 8


class Turn(NamedTuple):
    """What a step gives one player, in Gymnasium's order."""

    text: str
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]


class Player:
    """A role in one episode, and its player's turn.

    Attributes:
        is_awaited: Whether time waits for them. It does until they give an action that takes time, or `wait`.
        ended: Why their episode is over, or None.
    """

    def __init__(self, simulation: Simulation, role: Role) -> None:
        self.simulation, self.world, self.role = simulation, simulation.world, role
        self.vocabulary = Vocabulary(role)
        self.is_awaited = True
        self.ended: str | None = None
        self._is_truncated = False
        self._pending: Action | None = None  # For the next tick.
        self._has_acted = False  # Whether the tick under way has their action.
        self._wait = Wait()
        self._kind: Kind = "question"
        self._replies: list[str] = []
        self._events: deque[tuple[int, str]] = deque(maxlen=MOST_EVENTS)
        self._dropped_events = 0
        self._reasons: list[str] = []
        self._needs_view = False
        self._score = self._reported_score = float(role.score())  # A save may begin with a score.
        self.world.perceptions.listen(role.actor)
        for line in role.opening_commands():
            self._perform(self.world.read(role.actor, line))
        self._replies.clear()

    def introduce(self) -> None:
        """Make the rules, the commands and the first view the text of this turn."""
        self.world.perceptions.take(self.role.actor)
        parts = views.introduction(self.role), self.vocabulary.listing()
        self._replies = ["\n\n".join("\n".join(lines) for lines in parts) + "\n"]
        self._reasons, self._needs_view = self.role.reasons(), True

    # What they type

    def type(self, text: object) -> None:
        """Answer the questions in a text and carry out its immediate actions, up to one that takes time."""
        try:
            lines = deque(commands_in(text))
            if not lines and self.is_awaited:
                raise Refusal(f"Type a command. {self.vocabulary.hint()}")
        except Refusal as refusal:
            self._refuse(refusal)
            return
        last: Action | None = None
        has_ended_turn = is_refused = False
        while lines and not (has_ended_turn or is_refused):
            try:
                meant = self.vocabulary.read(lines.popleft())
                if isinstance(meant, Answer):
                    self._replies.append(meant.text)
                elif self.role.is_finished:
                    raise Refusal("Your part in this episode is over.")
                elif isinstance(meant, Action) and self.role.is_immediate(meant):
                    self._perform(meant)
                    last, self._kind = meant, "action"
                else:
                    self._end_turn(meant)
                    has_ended_turn = True
            except Refusal as refusal:
                self._refuse(refusal)
                is_refused = True
        if lines:
            cause = "the refusal" if is_refused else "the first that takes time"
            self._replies.append(f"Ignored: {counted(len(lines), 'command')} after {cause}.")
        if last and not has_ended_turn:
            if self.role.ends_turn(last) and not is_refused:
                self._end_turn(Wait())
            else:
                reasons = self.role.reasons()
                self.is_awaited |= bool(reasons)
                self._replies += views.bounded(reasons, MOST_REASONS)
                self._replies += [views.NO_TIME_PASSED] * self.is_awaited

    def _refuse(self, refusal: Refusal) -> None:
        self._replies.append(str(refusal))
        if self._kind != "action":
            self._kind = "refused"

    def _perform(self, action: Action) -> None:
        self.simulation.intervene(Perform(plain_action(action)))
        self.role.note_action(action)
        self._replies += self._perceived()

    def _end_turn(self, meant: Action | Wait) -> None:
        if isinstance(meant, Action) and self.world.is_busy(self.role.actor):
            raise Refusal(f"You are busy until {self.world.when(self.role.actor.busy_until)}.")
        self._pending, self._wait = (meant, Wait()) if isinstance(meant, Action) else (None, meant)
        if self._pending and self._pending.verb == WAIT and self.vocabulary.must_act:
            line = self._choose_at_random()
            self._replies += [f"Every tick needs a command here, so one is chosen at random: {line}."] * bool(line)
        self.is_awaited, self._kind = False, "action"

    def _choose_at_random(self) -> str | None:
        """Make a random one of the open commands the next action, and return it."""
        world, actor = self.world, self.role.actor
        self._pending = None
        if lines := world.open_commands(actor):
            line = chance.generator(world.seed, "idle player", actor.id, world.tick).choice(lines)
            try:
                self._pending = world.read(actor, line)
            except Refusal:
                return None
            return line
        return None

    def idle(self) -> None:
        """Pass the turn, for a player who has given up."""
        if self.is_awaited and self.vocabulary.must_act:
            self._choose_at_random()
        self.is_awaited = False

    # Ticks

    def take_action(self) -> Action | None:
        """Return the action for the tick that is about to run, if there is one."""
        action, self._pending = self._pending, None
        self._has_acted = action is not None
        if action:
            self.role.note_action(action)
        return action

    def _perceived(self) -> list[str]:
        return [event.text for event in self.world.perceptions.take(self.role.actor)]

    def note_tick(self, is_listening: bool = True) -> None:
        """Take note of a tick that has passed, and decide whether time is to wait for the player now."""
        world, role, perceived = self.world, self.role, self._perceived()
        if self._has_acted and role.is_paced:
            self._replies += perceived
        else:
            self._dropped_events += max(0, len(self._events) + len(perceived) - MOST_EVENTS)
            self._events += [(world.tick, text) for text in perceived]
        self._score = float(role.score())
        if self._kind == "question":
            self._kind = "action"
        if role.is_finished:
            return
        if role.is_paced and is_listening:
            self._reasons += role.reasons()
            if not self._reasons and self._wait.until is not None and world.tick >= self._wait.until:
                self._reasons.append("The time that you gave is over.")
        is_free = not world.is_busy(role.actor)
        if is_free and (self._reasons or not role.is_paced):
            self.is_awaited = self._needs_view = True

    def end(self, reason: str, is_truncated: bool) -> None:
        """End the player's episode, and add to their score what the laws give at the end."""
        self._score = self.role.final_score()
        self.ended, self._is_truncated, self.is_awaited = reason, is_truncated, False

    # What they are told

    def info(self) -> dict[str, Any]:
        facts = {"tick": self.world.tick, "score": self._score, "done": self.ended is not None}
        return {**facts, "ended": self.ended, "kind": self._kind}

    def take_turn(self) -> Turn:
        """Return all that has gathered for the player since the last call."""
        lines = self._replies
        if self._needs_view or self.ended:
            if self._dropped_events and not self.role.is_paced:
                lines.append(f"({counted(self._dropped_events, 'earlier event')} left out.)")
            lines += self.role.news(self._events)
            self._events.clear()
            self._dropped_events = 0
        if self.ended:
            lines += [*self.role.outcome(), f"{sentence(self.ended)}.", views.final_score(self._score)]
        elif self._needs_view:
            lines += views.situation(self.role, self._score, "\n".join(lines).splitlines())
            lines += views.bounded(self._reasons, MOST_REASONS)
        elif not (self.is_awaited or lines):
            lines.append("You have nothing to decide just now.")
        is_over, reward = self.ended is not None, self._score - self._reported_score
        text = harmless("\n".join(lines))[:LONGEST_TEXT]
        turn = Turn(text, reward, is_over and not self._is_truncated, self._is_truncated, self.info())
        self._replies, self._reasons, self._needs_view, self._kind = [], [], False, "action" if is_over else "question"
        self._reported_score = self._score
        return turn

    def view(self) -> str:
        """Return the present situation as the player perceives it."""
        if self.ended:
            return harmless(f"{sentence(self.ended)}.\n{views.final_score(self._score)}")
        return harmless("\n".join(views.situation(self.role, self._score)))

"""The visitors of a served world: their elements, their waiting commands, and their comings and goings."""

import math
import time
from collections import deque
from collections.abc import Callable
from enum import Enum

from emurail.control import visitor_elements
from emurail.control.interventions import Come, Forget, Intervention, Leave
from emurail.errors import EmurailError
from emurail.laws.name_matching import name_key
from emurail.server.accounts.store import Account, Role
from emurail.server.connection_interface import Client
from emurail.world.actions import Action, Refusal, UnknownCommand, split_command
from emurail.world.parts import Element
from emurail.world.world import World

GRACE = 600  # Ticks for which a guest's element is kept after their connection drops.
DOUBLE_CLICK = 0.5  # Seconds.
MOST_AWAY = 1000  # The most disconnected guests whose elements are kept.


class LeaveReason(Enum):
    """Whether a visitor quit or lost their connection."""

    ON_PURPOSE = "on purpose"
    CUT_OFF = "cut off"


class Visit:
    """One visitor's stay in the world. Like a controller, they give their element one command per tick.

    `person` is the visitor's own element. `Visits` sets it and `world`, and replaces both when the world changes.
    """

    world: World
    person: Element

    def __init__(
        self, name: str, account: Account | None, client: Client, explain: Callable[["Visit", str], str]
    ) -> None:
        self.name, self.key, self.account, self.client = name, name_key(name), account, client
        self._explain = explain  # Gives the error message for a line that is not a command.
        self.waiting: deque[str] = deque()  # Commands that have not had their tick.
        self.has_acted = False  # Whether one of their commands ran in the last tick.
        self.felt: list[str] = []  # The sense descriptions that they were last shown.
        self.last_heard = time.monotonic()
        self.warned_at = 0.0  # When they were last warned that they are idle.
        self.is_awaited = False  # True while a lock-step program has not answered the last tick.
        self.last_teller = ""
        self.accounts_checked = 0  # The account file's timestamp when this account was last checked against it.
        self.is_changing_password = False
        self.trial_ended_at = 0.0  # When the rules last ended a trial.
        self._last_line, self._last_line_at = "", 0.0

    def is_for_the_last_trial(self, line: str, came_at: float, is_typed: bool) -> bool:
        """Whether a command was sent before the trial ended, or at once repeats the last, as in a double click."""
        is_repeat = is_typed and line == self._last_line and came_at - self._last_line_at < DOUBLE_CLICK
        is_stale = came_at < self.trial_ended_at or (is_repeat and self._last_line_at < self.trial_ended_at)
        self._last_line, self._last_line_at = line, came_at
        if is_stale:  # A key that is held down goes on repeating.
            self.trial_ended_at = max(self.trial_ended_at, math.nextafter(came_at, math.inf))
        return is_stale

    def tell(self, text: str) -> None:
        self.client.tell(text)

    @property
    def role(self) -> Role:
        return self.account.role if self.account else Role.VISITOR

    @property
    def element(self) -> Element:
        """The element through which they see the world: the PLAYER if there is one, or else their own."""
        return self.world.player or self.person

    @property
    def controlled(self) -> list[Element]:
        """The elements that they have taken over from controllers."""
        return [element for element, person in self.world.drivers.items() if person is self.person]

    @property
    def held_elements(self) -> list[Element]:
        """The trains or seats that they hold."""
        return [element for element in self.controlled if element is not self.world.player]

    @property
    def is_watching(self) -> bool:
        """Whether the world has a PLAYER that this visitor does not control."""
        return self.element is not self.person and self.world.drivers.get(self.element) is not self.person

    @property
    def is_idle(self) -> bool:
        """Whether they have no command waiting or in progress."""
        return self.is_watching or not (self.waiting or self.world.is_busy(self.element))

    def read(self, line: str) -> Action:
        """Parse a line into an action. Raises `Refusal` or `UnknownCommand` if the visitor cannot do it."""
        world, element = self.world, self.element
        try:
            action = world.read(element, line)
        except UnknownCommand as unknown:
            command = world.commands.get(split_command(line)[0])
            if command is None:
                raise UnknownCommand(self._explain(self, line)) from None
            if world.can(element, command.verb):
                raise Refusal(str(unknown)) from None
            raise Refusal(f"You lack the skill to {command.verb}. Type help for what you can do.") from None
        if self.is_watching:
            raise Refusal("You are watching. Type play to take over.")
        if element.finished:
            raise Refusal("Your part in this trial is over.")
        return action

    def reclaim(self, element: Element) -> None:
        """Put the command that takes control of `element` at the front of their queue."""
        for laws in self.world.laws.values():
            if command := laws.command_to_take(element):
                self.waiting.appendleft(command)

    def next_action(self) -> Action | None:
        """Pop waiting commands until one is valid, and return its action. None if none is, or the visitor is busy."""
        self.has_acted = False
        while self.waiting and not self.world.is_busy(self.element):
            try:
                action = self.read(self.waiting.popleft())
            except EmurailError as refusal:
                self.world.perceptions.tell(self.element, str(refusal))
            else:
                self.has_acted = True
                return action
        return None

    def with_feelings(self, news: list[str]) -> list[str]:
        """Add sense descriptions to `news`: those that have changed, or all of them after a PLAYER's command."""
        felt = [] if self.world.ended else self.world.feelings(self.element)
        stale = () if self.has_acted and self.world.player else self.felt
        self.felt, self.has_acted = felt, False
        known = (*"\n".join(news).splitlines(), *stale) if felt else ()
        return [*news, *(line for line in felt if line not in known)]


class Visits:
    """Tracks who is connected, whose element is in the world, and who may come back.

    `connect` and `disconnect` do not change the world, and can be called at any time. Call the rest between ticks.
    """

    def __init__(
        self, world: World, intervene: Callable[[Intervention], Element | None], has_account: Callable[[str], bool]
    ) -> None:
        self.world = world
        self.present: dict[str, Visit] = {}  # Who is connected.
        self.in_world: dict[str, Visit] = {}  # Whose element is in the world. It lags `present` by up to a tick.
        self._intervene, self._has_account = intervene, has_account
        self._away: dict[str, Element] = {}
        self._deadlines: dict[str, int] = {}  # The tick until which each absent visitor is waited for, earliest first.

    def connect(self, visit: Visit) -> None:
        """Mark a visitor as connected, and give them a stand-in element until `enter` is called."""
        leaving = self.in_world.get(visit.key)
        known = self._away.get(visit.key) or (leaving.person if leaving else None)
        visit.world, visit.person = self.world, visitor_elements.stand_in(self.world, visit.name, known)
        self.present[visit.key] = visit

    def disconnect(self, visit: Visit) -> bool:
        """Mark a visitor as gone. Returns False if they were gone already."""
        visit.waiting.clear()
        if self.present.get(visit.key) is not visit:
            return False
        del self.present[visit.key]
        return True

    def enter(self, visit: Visit) -> None:
        """Put a visitor into the world, with their old element if it was kept.

        An account holder who returns soon enough also asks again for what they controlled.
        """
        world, former = self.world, self._away.pop(visit.key, None)
        is_soon = world.tick < self._deadlines.pop(visit.key, 0)
        controlled = visitor_elements.operated(world, former) if former and visit.account and is_soon else None
        person = self._intervene(Come(visit.name, former.id if former else None, bool(visit.account)))
        assert person
        self._bind(visit, person)
        if controlled:
            visit.reclaim(controlled)

    def _bind(self, visit: Visit, person: Element) -> None:
        visit.world, visit.person = self.world, person
        self.in_world[visit.key] = visit
        self.world.perceptions.listen(visit.element)

    def leave(self, visit: Visit, reason: LeaveReason) -> None:
        """Take a visitor out of the world. Their element is kept if they may come back to it."""
        del self.in_world[visit.key]
        if self.world.player or not (visit.account or reason is LeaveReason.CUT_OFF):
            self._intervene(Forget(visit.person.id))
        else:
            self._intervene(Leave(visit.person.id, reason is LeaveReason.CUT_OFF))
            self._away[visit.key], self._deadlines[visit.key] = visit.person, self.world.tick + GRACE
            self.expire_absent()

    def expire_absent(self) -> None:
        """Remove the elements of guests who have been away too long. Those of account holders are kept for good."""
        while self._deadlines:
            key, deadline = next(iter(self._deadlines.items()))
            if self.world.tick < deadline and len(self._deadlines) <= MOST_AWAY:
                break
            del self._deadlines[key]
            if self.world.player or not self._has_account(key):
                self._intervene(Forget(self._away.pop(key).id))

    def move_to(self, world: World) -> None:
        """Move the connected visitors into another world. Visitors that it already holds count as disconnected."""
        self.world, self._away, self._deadlines = world, {}, {}
        people = [each for each in world.parts.of_type(Element) if each.visitor]
        for person in people:
            if name_key(person.title) in self._away or (world.player and person not in world.drivers.values()):
                self._intervene(Forget(person.id))
                continue
            if not (world.player or person.is_away):
                self._intervene(Leave(person.id, is_cut_off=True))
            self._away[name_key(person.title)] = person
        since = {key: visitor_elements.away_since(person) for key, person in self._away.items()}
        calls = {key: (world.tick if tick is None else tick) + GRACE for key, tick in since.items()}
        self._deadlines = dict(sorted(calls.items(), key=lambda call: call[1]))
        for visit in list(self.in_world.values()):
            visit.waiting.clear()
            self.enter(visit)

    def follow_revision(self, world: World) -> None:
        """Rebind the visitors to an edited copy of the world, in which their elements have the same identifiers."""
        self.world = world
        self._away = {key: world.part(person.id, Element) for key, person in self._away.items()}
        for visit in list(self.in_world.values()):
            self._bind(visit, world.part(visit.person.id, Element))

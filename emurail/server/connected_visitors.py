"""The visitors of a served world: their elements, their waiting commands, and their comings and goings."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable
from enum import Enum
from functools import partial

from emurail.control import visitor_elements
from emurail.control.interventions import Come, Forget, Intervention, Leave
from emurail.control.typed_commands import read_action
from emurail.errors import EmurailError
from emurail.laws.name_matching import name_key
from emurail.laws.text import counted, listed
from emurail.server.accounts.store import Account, Role
from emurail.server.connection_interface import Client
from emurail.server.kept_places import KeptPlaces, keepable, titles
from emurail.server.resume_tokens import ResumeTokens
from emurail.world.actions import Action, Command, Refusal, split_command
from emurail.world.parts import Element
from emurail.world.world import World

REMEMBERED = 600  # Ticks for which a guest's element is kept after their connection drops.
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
        self.urgent: str | None = None  # A command, such as `stop`, that runs in the next tick whatever else waits.
        self.urgent_count = 0  # How many they have given. `urgent` alone does not show that one was repeated.
        self.holding_since = math.inf  # When they took the train or seat that they hold, by `time.monotonic`.
        self.token = ""  # Their resume token, if their client can resume.
        self.knows_token = False  # Whether they have been told it, or have given it.
        self.news = ""  # What became of their train or seat while they were away, for the greeting.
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
        return self.is_watching or not (self.waiting or self.urgent or self.world.is_busy(self.element))

    def read(self, line: str) -> Action:
        """Parse a line into an action. Raises `Refusal` or `UnknownCommand` if the visitor cannot do it."""
        action = read_action(self.world, self.element, line, partial(self._explain, self))
        if self.is_watching:
            raise Refusal("You are watching. Type play to take over.")
        if self.element.finished:
            raise Refusal("Your part in this trial is over.")
        return action

    def hurry(self, command: Command, line: str) -> str:
        """Have an urgent command run in the next tick, and drop what would undo it. Returns a note on that."""
        self.urgent, dropped = line, Counter[str]()
        self.urgent_count += 1
        for _ in range(len(self.waiting)):
            other = self.world.commands.get(split_command(waiting := self.waiting.popleft())[0])
            if other and other.verb in command.overrides and not self._is_for_another(waiting):
                dropped[other.verb] += 1
            else:
                self.waiting.append(waiting)
        names = [verb if count == 1 else f"{verb} ({counted(count, 'time')})" for verb, count in dropped.items()]
        return f"Dropped from your waiting commands: {listed(names)}." if names else ""

    def _is_for_another(self, line: str) -> bool:
        """Whether a command acts on something other than what the visitor sits in, as a dispatcher's order does."""
        try:
            subject = self.read(line).on
        except EmurailError:
            return False
        vehicle = self.element.held_by.container if self.element.held_by else None
        return subject is not None and subject != (vehicle.id if vehicle else None)

    def drop_waiting(self) -> None:
        self.waiting.clear()
        self.urgent = None

    def reclaim(self, element: Element) -> None:
        """Put the command that takes control of `element` at the front of their queue."""
        for laws in self.world.laws.values():
            if command := laws.command_to_take(element):
                self.waiting.appendleft(command)

    def next_action(self) -> Action | None:
        """Pop waiting commands until one is valid, and return its action. None if none is, or the visitor is busy."""
        self.has_acted = False
        while self.urgent or (self.waiting and not self.world.is_busy(self.element)):
            line, self.urgent = self.urgent or self.waiting.popleft(), None
            try:
                action = self.read(line)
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
        self,
        world: World,
        intervene: Callable[[Intervention], Element | None],
        has_account: Callable[[str], bool],
        tokens: ResumeTokens,
        grace: float,
    ) -> None:
        self.world, self.tokens = world, tokens
        self.kept = KeptPlaces(grace)  # Who is not connected, and is still in a cab or a seat.
        self.present: dict[str, Visit] = {}  # Who is connected.
        self.in_world: dict[str, Visit] = {}  # Whose element is in the world. It lags `present` by up to a tick.
        self._intervene, self._has_account = intervene, has_account
        self._away: dict[str, Element] = {}
        self._deadlines: dict[str, int] = {}  # The tick until which each absent visitor is waited for, earliest first.

    def connect(self, visit: Visit) -> None:
        """Mark a visitor as connected, and give them a stand-in element until `enter` is called."""
        leaving = self.in_world.get(visit.key)
        known = self._away.get(visit.key) or (leaving.person if leaving else None)
        person = self.absent_holder(visit.key) or visitor_elements.stand_in(self.world, visit.name, known)
        visit.world, visit.person = self.world, person
        visit.news = self._news_for(visit)
        self.present[visit.key] = visit

    def absent_holder(self, key: str) -> Element | None:
        """Return the element of an absent visitor whose train or seat is kept, or is about to be. Otherwise None."""
        if place := self.kept.places.get(key):
            return place.person
        leaving = self.in_world.get(key)
        if leaving and key in self.tokens and self.kept.grace and keepable(self.world, leaving.person):
            return leaving.person
        return None

    def _news_for(self, visit: Visit) -> str:
        """Say what has become of the train or seat that a returning visitor held."""
        news, place = self.kept.losses.pop(visit.key, ""), self.kept.places.get(visit.key)
        if self.absent_holder(visit.key) and (held := keepable(self.world, visit.person)):
            halted = " It was stopped while you were away." if place and place.was_halted else ""
            advice = " Type forward to go on." if halted and "forward" in self.world.open_commands(visit.person) else ""
            return f"You still have {titles(held)}.{halted}{advice}"
        former = self._away.get(visit.key)
        operated = visitor_elements.operated(self.world, former) if former else None
        if operated is None:
            return news
        news = news or f"You have lost {operated.title} while you were away."
        if successor := self.world.drivers.get(operated):
            return f"{news} {successor.title} has it now."
        if self._reclaims(visit):
            return f"{news} You take it again."
        commands = (laws.command_to_take(operated) for laws in self.world.laws.values())
        return next((f"{news} Type {command} to take it again." for command in commands if command), news)

    def _reclaims(self, visit: Visit) -> bool:
        """Whether a visitor has an account, and has come back soon enough to ask again for what they held."""
        return bool(visit.account) and self.world.tick < self._deadlines.get(visit.key, 0)

    def renew_token(self, visit: Visit) -> None:
        """Make a visitor's resume token invalid, and give them a new one if their client can resume."""
        self.tokens.revoke(visit.key)
        visit.token = self.tokens.issue(visit.key, visit.account) if visit.client.can_resume else ""
        visit.knows_token = False

    def disconnect(self, visit: Visit, reason: LeaveReason) -> bool:
        """Mark a visitor as gone. Returns False if they were gone already."""
        visit.drop_waiting()
        if self.present.get(visit.key) is not visit:
            return False
        del self.present[visit.key]
        if reason is LeaveReason.CUT_OFF:
            self.tokens.mark_unused(visit.key)
        else:
            self.tokens.revoke(visit.key)
        return True

    def enter(self, visit: Visit) -> None:
        """Put a visitor into the world, with their old element if it was kept.

        An account holder who has lost a train or seat, and returns soon enough, also asks for that again.
        """
        if place := self.kept.places.pop(visit.key, None):
            self._bind(visit, place.person)
            return
        world, former = self.world, self._away.pop(visit.key, None)
        controlled = visitor_elements.operated(world, former) if former and self._reclaims(visit) else None
        self._deadlines.pop(visit.key, None)
        person = self._intervene(Come(visit.name, former.id if former else None, bool(visit.account)))
        assert person
        self._bind(visit, person)
        if controlled:
            visit.reclaim(controlled)

    def _bind(self, visit: Visit, person: Element) -> None:
        visit.world, visit.person = self.world, person
        self.in_world[visit.key] = visit
        if visit.held_elements:
            visit.holding_since = 0
        self.world.perceptions.listen(visit.element)

    def leave(self, visit: Visit, reason: LeaveReason) -> None:
        """Take a visitor out of the world, unless their place is kept. Their element is kept if they may come back."""
        del self.in_world[visit.key]
        is_cut_off = reason is LeaveReason.CUT_OFF
        if self.world.player or not (visit.account or is_cut_off):
            self._forget(visit.key, visit.person)
        elif not (is_cut_off and visit.token and self.kept.keep(visit.key, self.world, visit.person)):
            self._send_away(visit.key, visit.person, is_cut_off)

    def _send_away(self, key: str, person: Element, is_cut_off: bool) -> None:
        self._intervene(Leave(person.id, is_cut_off))
        self._away[key], self._deadlines[key] = person, self.world.tick + REMEMBERED
        self.expire_absent()

    def _forget(self, key: str, person: Element) -> None:
        self._intervene(Forget(person.id))
        self._drop_token(key)

    def _drop_token(self, key: str) -> None:
        """Revoke the token of a guest for whom nothing is kept any more. An account's lapses by itself."""
        if key in self.tokens and key not in self.present and not self._has_account(key):
            self.tokens.revoke(key)

    def hand_back(self, key: str, reason: str, may_reclaim: bool = True) -> None:
        """Release the train or seat that is kept for an absent visitor. Does nothing if they have come back."""
        if key in self.kept.places and key not in self.present:
            self._send_away(key, self.kept.give_up(key, reason), is_cut_off=may_reclaim)

    def note_holders(self) -> list[Visit]:
        """Note who holds a train or a seat, and return those who are connected."""
        people, now = set(self.world.drivers.values()), time.monotonic()
        for visit in self.in_world.values():
            is_holder = visit.person in people and visit.element is visit.person
            visit.holding_since = min(visit.holding_since, now) if is_holder else math.inf
        return [visit for visit in self.in_world.values() if visit.holding_since <= now]

    def expire_absent(self) -> None:
        """Remove the elements of guests who have been away too long. Those of account holders are kept for good."""
        while self._deadlines:
            key, deadline = next(iter(self._deadlines.items()))
            if self.world.tick < deadline and len(self._deadlines) <= MOST_AWAY:
                break
            del self._deadlines[key]
            if self.world.player or not self._has_account(key):
                self._forget(key, self._away.pop(key))

    def move_to(self, world: World) -> None:
        """Move the connected visitors into another world. Visitors that it already holds count as disconnected.

        Those who are not connected, and have resume tokens, keep the trains and seats that they hold in it.
        """
        absent = {*self._deadlines, *self.kept.places}
        self.world, self._away, self._deadlines = world, {}, {}
        for key in list(self.kept.places):
            self.kept.give_up(key)
        people = [each for each in world.parts.of_type(Element) if each.visitor]
        for person in people:
            key = name_key(person.title)
            is_duplicate = key in self._away or key in self.kept.places
            if is_duplicate or (world.player and person not in world.drivers.values()):
                self._intervene(Forget(person.id))
                continue
            may_return = key in self.tokens and key not in self.in_world and not world.player
            if may_return and self.kept.keep(key, world, person):
                continue
            if not (world.player or person.is_away):
                self._intervene(Leave(person.id, is_cut_off=True))
            self._away[key] = person
        for key in absent - self._away.keys() - self.kept.places.keys():
            self._drop_token(key)
        since = {key: visitor_elements.away_since(person) for key, person in self._away.items()}
        calls = {key: (world.tick if tick is None else tick) + REMEMBERED for key, tick in since.items()}
        self._deadlines = dict(sorted(calls.items(), key=lambda call: call[1]))
        for visit in list(self.in_world.values()):
            visit.drop_waiting()
            self.enter(visit)

    def follow_revision(self, world: World) -> None:
        """Rebind the visitors to an edited copy of the world, in which their elements have the same identifiers."""
        self.world = world
        self._away = {key: world.part(person.id, Element) for key, person in self._away.items()}
        for place in self.kept.places.values():
            place.person = world.part(place.person.id, Element)
        for visit in list(self.in_world.values()):
            self._bind(visit, world.part(visit.person.id, Element))

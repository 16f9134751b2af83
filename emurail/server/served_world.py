"""The served world: its ticks and trials, who plays its PLAYER, and what each visitor is told."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from emurail.control.controller_bindings import Decisions
from emurail.control.error_handling import OnFault, reported
from emurail.control.interventions import Abandon, Finish, Intervention, Play, Release, Trial
from emurail.control.simulation import Simulation
from emurail.errors import EmurailError
from emurail.language.world_fields import LARGEST_SEED
from emurail.laws.rooms.descriptions import surroundings
from emurail.laws.text import counted, figure, sentence
from emurail.server.connected_visitors import LeaveReason, Visit, Visits
from emurail.server.kept_places import keepable, titles
from emurail.server.resume_tokens import ResumeTokens
from emurail.world.actions import Action, Refusal, RuleError
from emurail.world.parts import Element

WARNING = 0.8  # The fraction of the idle timeout after which a driver is warned.


class ServedWorld:
    """A simulation together with its visitors.

    Call the methods that change the world only between ticks. With `by_turns`, time passes only when someone gives a
    command, and the world's tick limit applies to people as well as to controllers.
    """

    def __init__(
        self,
        simulation: Simulation,
        by_turns: bool,
        on_fault: OnFault,
        has_account: Callable[[str], bool],
        tokens: ResumeTokens,
        grace: float,
    ) -> None:
        self.simulation = simulation
        # Kept separately, because an edit replaces `simulation.world` from another thread.
        self.world = simulation.world
        self.by_turns = by_turns
        self.on_fault = on_fault
        self.visits = Visits(self.world, self.intervene, has_account, tokens, grace)
        self.on_trial_end: Callable[[str], None] | None = None  # Given its summary, before the next trial begins.
        # How many events in the PLAYER's inbox were shown to visitors but not yet read by its controller.
        self._told = 0

    def intervene(self, intervention: Intervention) -> Any:
        return self.simulation.intervene(intervention, self.on_fault)

    def open(self) -> None:
        """Bring the visitors into the simulation's world, and start a new trial if the saved one had ended."""
        self.world, self._told = self.simulation.world, 0
        self.visits.move_to(self.world)
        with reported(self.on_fault):
            if self.world.is_episodic and self.world.tick and self._ending():
                self._new_trial(None)

    def replace(self, simulation: Simulation, news: str) -> None:
        """Switch to another simulation, as after `restore`, and tell everyone `news`."""
        self.simulation = simulation
        self.open()
        for visit in self.visits.present.values():
            visit.trial_ended_at = 0.0
        self._show_all(news)
        self._send_data()

    def apply_revision(self) -> None:
        """Switch to the world that an edit has produced."""
        if self.world is self.simulation.world:  # The edit changed the trial's starting state, so the trial restarts.
            self.intervene(Finish())
            self._new_trial(self.playing)
        else:
            self.world, self._told = self.simulation.world, 0
            self.visits.follow_revision(self.world)
        self._send_data()

    @property
    def _player_person(self) -> Element | None:
        """The element of the visitor who controls the PLAYER, even if they are disconnected, or None."""
        return self.world.drivers.get(self.world.player) if self.world.player else None

    @property
    def playing(self) -> Visit | None:
        """The visitor who plays the world's PLAYER, or None."""
        person = self._player_person
        return (
            next((visit for visit in self.visits.in_world.values() if visit.person is person), None) if person else None
        )

    @property
    def waits_for_commands(self) -> bool:
        """Whether time passes only with commands. If all visitors are just watching, it passes at the usual pace."""
        visits = self.visits.present.values()
        return self.by_turns and not (visits and all(visit.is_watching for visit in visits))

    @property
    def has_a_tick_due(self) -> bool:
        return not self.waits_for_commands or any(not visit.is_idle for visit in self.visits.in_world.values())

    def think(self) -> Decisions:
        """Ask the controllers for their decisions. This changes nothing in the world, so it can run in a thread."""
        self.world.digest()  # Computed and cached here, off the event loop, because the journal needs it next.
        return self.simulation.think(self.on_fault)

    def commands(self) -> list[Action]:
        """Take each visitor's next waiting command, as an action for this tick. Absent drivers put the brakes on."""
        player = self.world.player
        self._told = len(self.world.perceptions.inboxes.get(player, ())) if player else 0
        typed = [action for visit in self.visits.in_world.values() if (action := visit.next_action())]
        return [*self.visits.kept.halting_actions(self.world), *typed]

    def tick(self, decisions: Decisions, given: Sequence[Action]) -> None:
        """Apply the controllers' decisions and the visitors' actions, report the events, and end the trial if due."""
        player_person = self._player_person
        for action in given:
            self.world.schedule(action)
        self.simulation.act(decisions, self.on_fault)
        self.visits.expire_absent()
        self.report()
        with reported(self.on_fault):
            if self.world.is_episodic and (ending := self._ending()):
                self._end_trial(ending)
            elif player_person and not self._player_person:
                self._hand_over(None)
        self._send_data()

    def _send_data(self) -> None:
        for visit in self.visits.in_world.values():
            try:
                visit.client.after_tick()
            except RuleError as fault:
                self.on_fault(fault.rule, fault)
            except EmurailError as fault:  # What one visitor is shown must not stop the world.
                self.on_fault("the status of a visitor", fault)

    def _ending(self) -> str | None:
        """Return why the trial is over, or None.

        The tick limit is meant to count commands, so it does not apply to a person who plays in real time.
        """
        is_played = self._player_person if self.world.player else self.visits.in_world
        return self.world.outcome() if is_played and not self.by_turns else self.world.ending()

    def _end_trial(self, ending: str) -> None:
        lines = [f"{sentence(ending)}. The trial is over."]
        self.intervene(Finish(counts=True))
        with reported(self.on_fault):
            lines += [", ".join(f"{name} {figure(value)}" for name, value in self.world.metrics().items())]
        self.tell_all("\n".join(filter(None, map(sentence, lines))))
        self.world.publish(summary := " ".join(filter(None, map(sentence, lines))))
        if self.on_trial_end:
            self.on_trial_end(summary)
        for visit in self.visits.in_world.values():
            visit.trial_ended_at = time.monotonic()
        self._new_trial(self.playing)

    def _new_trial(self, player: Visit | None, unseen_by: Visit | None = None) -> None:
        """Start a trial with the next seed. Visitors ask again for the trains and seats that they held."""
        held = {visit: visit.held_elements for visit in self.visits.in_world.values()}
        self.intervene(Trial((self.world.seed + 1) % LARGEST_SEED))
        self.world, self._told = self.simulation.world, 0
        self.visits.move_to(self.world)
        for visit, elements in held.items():
            for element in elements:
                visit.reclaim(element)
        if player:
            self.intervene(Play(player.person.id))
        self._show_all("A new trial begins.", unseen_by)

    def _show_all(self, news: str, but: Visit | None = None) -> None:
        for visit in self.visits.in_world.values():
            if visit is not but:
                visit.tell(f"\n{news}\n{self.view(visit)}")

    def view(self, visit: Visit) -> str:
        """Describe a visitor's surroundings."""
        with reported(self.on_fault):
            visit.felt = visit.world.feelings(visit.element)
            return surroundings(visit.world, visit.element)
        return "One of this world's senses has failed. The server's log says why."

    def report(self) -> None:
        """Tell each visitor the events that they have perceived since the last report, and any changed senses."""
        perceptions, player, shared = self.world.perceptions, self.world.player, None
        if player and player in perceptions.inboxes:
            shared = perceptions.inboxes[player][self._told :]
            if self._player_person or not player.control:
                perceptions.take(player)
            self._told = len(perceptions.inboxes[player])
        senses = {name for laws in self.world.laws.values() for name in laws.sensed}
        for visit in self.visits.in_world.values():
            element = visit.element
            news = [event.text for event in (perceptions.take(element) if shared is None else shared)]
            try:
                if not senses.isdisjoint(element.channels):
                    news = visit.with_feelings(news)
            except RuleError as fault:
                self.on_fault(fault.rule, fault)
            if news:
                visit.tell("\n".join(news))
        self._update_tokens()

    def _update_tokens(self) -> None:
        """Store the resume tokens of those who hold a train or a seat, and tell each such guest theirs, once."""
        visits = self.visits
        holders = visits.note_holders()
        visits.tokens.store([*visits.kept.places, *(visit.key for visit in holders)])
        for visit in holders:
            is_due = visit.token and not (visit.knows_token or visit.account) and visits.kept.grace
            if is_due and (held := keepable(self.world, visit.person)):
                visit.knows_token = True
                promise = f"If you are cut off, you keep {titles(held)} for {visits.kept.period}."
                visit.tell(f"{promise} Your resume code is {visit.token}.")

    def tell_all(self, text: str, but: Visit | None = None) -> None:
        for visit in self.visits.present.values():
            if visit is not but:
                visit.tell(text)

    def enter(self, visit: Visit) -> None:
        """Put a visitor into the world. They take the PLAYER if there is one and it is free."""
        self.visits.enter(visit)
        # After a resume, the trial is kept for whoever was playing it.
        if self.world.player and not self._player_person:
            self._hand_over(visit, unseen_by=visit)
        self.view(visit)

    def leave(self, visit: Visit, reason: LeaveReason) -> None:
        """Take a visitor out of the world. If they were playing, the PLAYER goes back to its controller."""
        was_playing = visit is self.playing
        if was_playing:
            self._abandon(visit)
        self.visits.leave(visit, reason)
        if was_playing:
            self.tell_all(f"{visit.name} has gone. Type play to take over.")
            self._hand_over(None)

    def _abandon(self, visit: Visit) -> None:
        if self.world.is_episodic and self.world.tick:
            self.intervene(Abandon(visit.person.id))

    def release(self, visit: Visit, reason: str) -> None:
        """Take away the trains and seats that a visitor holds, and tell them why."""
        if held := visit.held_elements:
            visit.drop_waiting()
            self.intervene(Release(visit.person.id))
            visit.tell(f"You lose {titles(held)}, {reason}.\n{self.view(visit)}")

    def release_absent(self, since: float) -> None:
        """Release the trains and seats whose grace period is over. Time before `since` does not count."""
        kept = self.visits.kept
        for key in kept.overdue(self.world, since):
            is_late = keepable(self.world, kept.places[key].person)
            self.visits.hand_back(key, f"as you were away for more than {kept.period}" if is_late else "")

    def release_idle(self, idle: float, since: float) -> None:
        """Release the trains and seats of visitors who have typed nothing for `idle` seconds, after a warning.

        Time before `since`, the end of the last pause, does not count.
        """
        people, now = set(self.world.drivers.values()), time.monotonic()
        for visit in [visit for visit in self.visits.in_world.values() if visit.person in people]:
            silence = now - max(visit.last_heard, since)
            if silence >= idle:
                self.release(visit, f"as you have typed nothing for {counted(round(idle), 'second')}")
            elif silence >= WARNING * idle and visit.warned_at < visit.last_heard and (held := visit.held_elements):
                visit.warned_at = now
                visit.tell(
                    f"Type something within {counted(math.ceil(idle - silence), 'second')} to keep {held[0].title}."
                )

    def play(self, visit: Visit) -> None:
        """Give the PLAYER to a visitor. Raises `Refusal` if someone is playing."""
        if other := self.playing:
            raise Refusal("You are playing already." if other is visit else f"{other.name} is playing.")
        self.tell_all(f"{visit.name} takes over.", but=visit)
        visit.tell("You take over.")
        self._hand_over(visit)

    def watch(self, visit: Visit) -> None:
        """Hand the PLAYER from a visitor back to its controller."""
        if visit is not self.playing:
            raise Refusal("You are watching already.")
        visit.drop_waiting()
        self._abandon(visit)
        self.tell_all(f"{visit.name} stops playing. Type play to take over.", but=visit)
        visit.tell(f"You watch {visit.element.control or 'the world'}. Type play to take over again.")
        self._hand_over(None)

    def _hand_over(self, visit: Visit | None, unseen_by: Visit | None = None) -> None:
        """Give the PLAYER to a visitor, or with None to its controller.

        A controller cannot continue a trial that someone else began, so each new player starts a new trial.
        """
        if self._player_person:
            self.intervene(Release(self._player_person.id))
        elif visit and self.world.is_episodic and self.world.tick:
            self.intervene(Finish())
        if self.world.is_episodic and self.world.tick:
            self._new_trial(visit, unseen_by)
        elif visit:
            self.intervene(Play(visit.person.id))

"""A served world from tick to tick and from trial to trial: who plays, and what each visitor is told."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from emurail.control.simulation import Decisions, OnFault, Simulation
from emurail.errors import ControllerError
from emurail.language.forms import LARGEST_SEED
from emurail.laws.prose import figure, sentence
from emurail.laws.rooms.looking import surroundings
from emurail.server.visits import Visit, Visits
from emurail.world.actions import Refusal, RuleError
from emurail.world.parts import Element
from emurail.world.world import World


class Stage:
    """Its methods belong between ticks. With `by_turns`, the world's limit holds for people too."""

    def __init__(self, simulation: Simulation, by_turns: bool, on_fault: OnFault) -> None:
        self.simulation = simulation
        self.by_turns = by_turns
        self.on_fault = on_fault
        self.visits = Visits(self.world, self._faults_reported)
        self._told = 0  # How many events in the PLAYER's inbox have been shown, and wait for its controller.
        simulation.release_visitors(but=self._operator)
        with self._faults_reported():
            if self.world.is_episodic and self.world.tick and self._ending():
                self._new_trial(None)

    @property
    def world(self) -> World:
        return self.simulation.world

    @property
    def _operator(self) -> Element | None:
        return self.world.operators.get(self.world.player) if self.world.player else None

    @property
    def playing(self) -> Visit | None:
        """Who plays the world's PLAYER."""
        return next((visit for visit in self.visits.present.values() if visit.person is self._operator), None)

    @contextmanager
    def _faults_reported(self) -> Iterator[None]:
        try:
            yield
        except (RuleError, ControllerError) as fault:
            self.on_fault(fault.rule if isinstance(fault, RuleError) else "", fault)

    def tick(self, decisions: Decisions) -> None:
        player, operator = self.world.player, self._operator
        self._told = len(self.world.perceptions.inboxes.get(player, ())) if player else 0
        for visit in self.visits.present.values():
            visit.act()
        self.simulation.act(decisions, self.on_fault)
        self.visits.give_up_on_the_absent()
        self.report()
        with self._faults_reported():
            if self.world.is_episodic and (ending := self._ending()):
                self._end_trial(ending)
            elif operator and not self._operator:
                self._hand_over(None)

    def _ending(self) -> str | None:
        """A person who plays in real time is not held to a limit that was meant to count commands."""
        is_played = self._operator if self.world.player else self.visits.present
        return self.world.outcome() if is_played and not self.by_turns else self.world.ending()

    def _end_trial(self, ending: str) -> None:
        lines = [f"{sentence(ending)}. The trial is over."]
        with self._faults_reported():
            self.simulation.finish()
        with self._faults_reported():
            lines += [", ".join(f"{name} {figure(value)}" for name, value in self.world.metrics().items())]
        self.tell_all("\n".join(filter(None, map(sentence, lines))))
        self._new_trial(self.playing)

    def _new_trial(self, player: Visit | None, unseen_by: Visit | None = None) -> None:
        with self._faults_reported():
            self.simulation.reset((self.world.seed + 1) % LARGEST_SEED)
        self.visits.carry_over(self.world)
        self._told = 0
        if player and self.world.player:
            self.world.operators[self.world.player] = player.person
        for visit in self.visits.present.values():
            if visit is not unseen_by:
                visit.tell(f"\nA new trial begins.\n{self.view(visit)}")

    def view(self, visit: Visit) -> str:
        with self._faults_reported():
            visit.felt = self.world.feelings(visit.element)
            return surroundings(self.world, visit.element)
        return "One of this world's senses has failed. The server's log says why."

    def report(self) -> None:
        perceptions, player, shared = self.world.perceptions, self.world.player, None
        if player and player in perceptions.inboxes:
            shared = perceptions.inboxes[player][self._told :]
            if self._operator or not player.control:
                perceptions.take(player)
            self._told = len(perceptions.inboxes[player])
        for visit in self.visits.present.values():
            news = [event.text for event in (perceptions.take(visit.element) if shared is None else shared)]
            try:
                visit.report(news)
            except RuleError as fault:
                self.on_fault(fault.rule, fault)
                if news:
                    visit.tell("\n".join(news))

    def tell_all(self, text: str, but: Visit | None = None) -> None:
        for visit in self.visits.present.values():
            if visit is not but:
                visit.tell(text)

    def admit(self, name: str, tell: Callable[[str], None]) -> Visit:
        visit = self.visits.admit(name, tell)
        # After a resume, the trial is kept for whoever was playing it.
        if self.world.player and not self._operator:
            self._hand_over(visit, unseen_by=visit)
        self.view(visit)
        self.report()
        return visit

    def dismiss(self, visit: Visit) -> None:
        was_playing = visit is self.playing
        self.visits.dismiss(visit)
        if was_playing:
            self.tell_all(f"{visit.person.title} has gone. Type play to take over.")
            self._hand_over(None)
        self.report()

    def play(self, visit: Visit) -> None:
        if other := self.playing:
            raise Refusal("You are playing already." if other is visit else f"{other.person.title} is playing.")
        self.tell_all(f"{visit.person.title} takes over.", but=visit)
        visit.tell("You take over.")
        self._hand_over(visit)

    def watch(self, visit: Visit) -> None:
        if visit is not self.playing:
            raise Refusal("You are watching already.")
        visit.waiting.clear()
        self.tell_all(f"{visit.person.title} stops playing. Type play to take over.", but=visit)
        visit.tell(f"You watch {visit.element.control or 'the world'}. Type play to take over again.")
        self._hand_over(None)

    def _hand_over(self, visit: Visit | None, unseen_by: Visit | None = None) -> None:
        """A controller cannot follow a trial that another has begun, so each player starts their own."""
        world = self.world
        assert world.player
        if world.is_episodic and world.tick:
            with self._faults_reported():
                if visit:
                    self.simulation.finish()
            self._new_trial(visit, unseen_by)
        elif visit:
            world.operators[world.player] = visit.person
        else:
            world.operators.pop(world.player, None)

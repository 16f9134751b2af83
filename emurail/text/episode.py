"""One episode: a simulation, its players, and the ticks between their turns."""

from collections.abc import Mapping

from emurail.control.interventions import Come, Release, Take
from emurail.control.simulation import Simulation
from emurail.control.trials import ticks_ahead
from emurail.errors import EmurailError
from emurail.laws.text import sentence
from emurail.text.player import Player, Turn
from emurail.world.actions import Refusal
from emurail.world.parts import Element
from emurail.world.roles import Role


class Ending:
    """Decides when a role's episode is over. A world without a limit runs as long as under `emurail run`."""

    def __init__(self, simulation: Simulation) -> None:
        self._world = simulation.world
        self._last_tick = simulation.tick + ticks_ahead(simulation, None)

    def of(self, role: Role) -> tuple[str, bool] | None:
        """Return why it is over and whether a limit has cut it short, or None if it goes on."""
        world = self._world
        if outcome := world.outcome():
            return outcome, False
        is_out_of_time = world.tick >= self._last_tick
        if role.is_finished and (role.is_score_final or is_out_of_time):
            return role.finish, False
        if limit := world.ending():
            return limit, True
        return (f"{world.when()} was reached, and nothing else would end the run", True) if is_out_of_time else None


class Episode:
    """A world that runs only while none of its players is awaited.

    Attributes:
        players: Those whose episode is not over, by name.
        everyone: All the players, by name.
    """

    def __init__(self, simulation: Simulation, elements: Mapping[str, int | None]) -> None:
        """Put the players into a simulation. `elements` is as in `Cast`."""
        self.simulation, self.world = simulation, simulation.world
        self._ending = Ending(simulation)
        simulation.release_visitors()
        # A vehicle goes before the post from which it is commanded, whose holder would refuse it a driver.
        names = sorted(elements, key=lambda name: self._commands_others(elements[name]))
        roles = {name: self._take(name, elements[name]) for name in names}
        self.everyone = {name: Player(simulation, roles[name]) for name in elements}
        self.players = dict(self.everyone)
        for name, role in roles.items():
            if ending := self._ending.of(role):
                raise EmurailError(f"there is nothing for {name} to play: {ending[0]}")

    def _commands_others(self, number: int | None) -> bool:
        element = self.world.parts.get(number) if number else None
        return isinstance(element, Element) and self.world.role(element, element).team_members() != [element]

    def _take(self, name: str, number: int | None) -> Role:
        world = self.world
        if number is None:
            person = self.simulation.intervene(Come(sentence(name)))
            return world.role(person, person)
        try:
            element = world.part(number, Element)
            person = self.simulation.intervene(Take(f"Player {name}"[:40], number))
        except Refusal as refusal:
            raise EmurailError(f"{name} cannot be played. {refusal}") from None
        return world.role(element, person if world.command_to_take(element) else element)

    def begin(self) -> dict[str, Turn]:
        """Return each player's first turn."""
        for player in self.players.values():
            player.introduce()
        return {name: player.take_turn() for name, player in self.players.items()}

    def step(self, texts: Mapping[str, object]) -> dict[str, Turn]:
        """Read the players' texts, and run the world until one of them is awaited. Return each player's turn."""
        playing = dict(self.players)
        for name, player in playing.items():
            player.type(texts.get(name, ""))
        # A player whose episode has ended is told so at once, even if nobody is awaited.
        while len(self.players) == len(playing) and not any(player.is_awaited for player in playing.values()):
            self._tick()
        return {name: player.take_turn() for name, player in playing.items()}

    def run_out(self) -> None:
        """Run to the end, with every player passing each turn."""
        while self.players:
            for player in self.players.values():
                player.idle()
            self._tick(is_listening=False)

    def _tick(self, is_listening: bool = True) -> None:
        simulation = self.simulation
        simulation.run_tick(given=[action for player in self.players.values() if (action := player.take_action())])
        for name, player in list(self.players.items()):
            player.note_tick(is_listening)
            role = player.role
            if ending := self._ending.of(role):
                self.players.pop(name).end(*ending)
            # Otherwise they would stay in a vehicle that goes on to another journey, and keep it standing.
            if role.is_finished and role.actor in self.world.drivers.values() and self.players:
                simulation.intervene(Release(role.actor.id))
        if not self.players:
            simulation.finish()

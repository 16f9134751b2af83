"""A world with its players and controllers, from which episodes are begun, recorded and compared."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from emurail.control import controller_registry
from emurail.control.controller import TeamController
from emurail.control.controller_registry import Choice
from emurail.control.persistence.journal import Journal
from emurail.control.persistence.recorder import Recorder, check_recording_file
from emurail.control.simulation import FilePath, Simulation
from emurail.envs.parallel import NO_EPISODE
from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.text.casting import Cast
from emurail.text.episode import Ending, Episode
from emurail.text.player import Turn
from emurail.world.parts import Element


class Game:
    """What the Gymnasium and PettingZoo environments share. `text_env` describes the arguments.

    Each episode has a new simulation, so that no controller carries anything over, and the seed decides everything.
    """

    def __init__(
        self,
        world: FilePath | Blueprint,
        players: Sequence[str] | None,
        settings: Mapping[str, object] | None,
        controller: Choice | Mapping[str, Choice] | None,
        parameters: Mapping[str, object] | None,
        record: FilePath | None,
    ) -> None:
        self.cast = Cast(Blueprint.read(world, settings, draws_faults=True), players)
        self._choices, self._parameters = self.cast.choices(controller), parameters
        Episode(self._simulation(None), self.cast.elements)  # So that bad arguments are reported now.
        self._episode: Episode | None = None
        self._is_closed = False
        self._journal = None
        if record is not None:
            check_recording_file(Path(record))
            self._journal = Journal(Path(record))

    def __getstate__(self) -> object:
        raise EmurailError("a text environment cannot be copied or pickled. Make another, and give it the same seed")

    def _simulation(self, seed: int | None) -> Simulation:
        return Simulation(self.cast.blueprint, seed, self._choices, parameters=self._parameters)

    @property
    def episode(self) -> Episode:
        """The latest episode, which may be over."""
        if self._episode is None:
            raise EmurailError(NO_EPISODE)
        return self._episode

    def reset(self, seed: int) -> dict[str, Turn]:
        if self._is_closed and self._journal:
            raise EmurailError("this environment has been closed, and its recording with it")
        self._end_recorded_episode()
        self._episode = None
        simulation = self._simulation(seed)
        if self._journal:
            simulation.recorder = Recorder(simulation)
            simulation.recorder.journals.append(self._journal)
            simulation.recorder.open(self._journal)
        self._episode = Episode(simulation, self.cast.elements)
        return self._flushed(self._episode.begin())

    def step(self, texts: Mapping[str, object]) -> dict[str, Turn]:
        if not self.episode.players:
            raise EmurailError(NO_EPISODE)
        return self._flushed(self.episode.step(texts))

    def give_up(self) -> dict[str, Turn]:
        """Run the episode out, and return each player's last turn."""
        self.episode.run_out()
        return self._flushed({name: player.take_turn() for name, player in self.episode.everyone.items()})

    def _flushed(self, turns: dict[str, Turn]) -> dict[str, Turn]:
        if not self.episode.players:
            self._end_recorded_episode()
        elif self._journal:
            self._journal.flush()
        return turns

    def _end_recorded_episode(self) -> None:
        simulation = self._episode.simulation if self._episode else None
        if self._journal and simulation and simulation.recorder:
            simulation.recorder.end(self._journal)
            simulation.recorder = None
            self._journal.flush()

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._end_recorded_episode()
            self._episode = None
            if self._journal:
                self._journal.close()

    def score_of(self, name: str, controller: Choice, seed: int, parameters: Mapping[str, object] | None) -> float:
        """Return the final score of a player's role when a controller plays it. Nothing is recorded."""
        if (cast_role := self.cast.role(name)) is None:
            raise EmurailError("no controller can play a visitor, so there is no score to compare with")
        is_registered = (
            not isinstance(controller, str) or ":" in controller or controller in controller_registry.registered()
        )
        plugin = controller_registry.find(controller) if is_registered else None  # Else it is a world's BEHAVIOUR.
        is_team = plugin is not None and issubclass(plugin.kind, TeamController)
        played = cast_role.team_members() if is_team else [cast_role.element]
        choices = self._choices | {str(each.id): controller for each in played}
        if cast_role.element not in played:
            choices[str(cast_role.element.id)] = "none"
        given = {**(self._parameters or {}), **(parameters or {})}
        simulation = Simulation(self.cast.blueprint, seed, choices, parameters=given)
        simulation.release_visitors()
        world, ending = simulation.world, Ending(simulation)
        element = world.part(cast_role.element.id, Element)
        role = world.role(element, element)
        while not ending.of(role):
            simulation.run_tick()
        simulation.finish()
        return role.final_score()

"""A world with several players as a PettingZoo parallel environment of text."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from pettingzoo import ParallelEnv

from emurail.control.controller_registry import Choice
from emurail.control.simulation import FilePath, checked_seed
from emurail.envs.backends.base import ActionError
from emurail.envs.parallel import Infos, draw_seed
from emurail.errors import suggestion
from emurail.language.blueprint import Blueprint
from emurail.text import spaces
from emurail.text.game import Game
from emurail.text.player import Turn


def parallel_text_env(
    world: FilePath | Blueprint,
    players: Sequence[str] | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    controller: Choice | Mapping[str, Choice] | None = None,
    parameters: Mapping[str, object] | None = None,
    record: FilePath | None = None,
) -> "ParallelTextEnv":
    """Make a PettingZoo parallel environment in which several players read text and type commands.

    Args:
        world: As for `load`.
        players: The name of each player, as for `text_env`. Further visitors are `"visitor-2"`, `"visitor-3"` and so
            on. By default there is the one player that `text_env` has.
        settings: As for `load`.
        controller: As for `text_env`.
        parameters: As for `load`.
        record: As for `text_env`.

    Returns:
        A `ParallelTextEnv`, which is a `pettingzoo.ParallelEnv`.

    Raises:
        EmurailError: An argument or the world is invalid.
    """
    return ParallelTextEnv(Game(world, players, settings, controller, parameters, record))


class ParallelTextEnv(ParallelEnv):  # type: ignore[misc]
    """A PettingZoo parallel environment of text in and text out. Make one with `emurail.parallel_text_env`.

    Time passes only while no player is *awaited*. So a step in which one player asks a question, or is refused, runs no
    tick, and the others' actions are kept for the tick that follows that player's.

    Attributes:
        possible_agents: The names of all the players.
        agents: Those whose episode is not over.
        episode_seed: The world seed of the episode that was begun last; None before the first.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "emurail_text", "render_modes": ["ansi"], "render_fps": 4}
    render_mode = "ansi"

    def __init__(self, game: Game) -> None:
        self._game = game
        self.possible_agents, self.agents = list(game.cast.elements), list[str]()
        self.observation_spaces = {name: spaces.observation_space() for name in self.possible_agents}
        self.action_spaces = {name: spaces.action_space() for name in self.possible_agents}
        self.episode_seed: int | None = None
        self._seeds: np.random.Generator | None = None

    def _checked(self, agent: object) -> str:
        if not isinstance(agent, str) or agent not in self.possible_agents:
            hint = suggestion(str(agent), self.possible_agents)
            raise ActionError(f"there is no player {reprlib.repr(agent)}. {hint}".strip())
        return agent

    def observation_space(self, agent: str) -> spaces.AnyText:
        """Return the space of the texts that a player reads."""
        return self.observation_spaces[self._checked(agent)]

    def action_space(self, agent: str) -> spaces.AnyText:
        """Return the space of the texts that a player types."""
        return self.action_spaces[self._checked(agent)]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[dict[str, str], Infos]:
        """Begin an episode.

        Args:
            seed: The episode's world seed. It also seeds the generator from which a `reset` without one draws.
            options: Ignored.

        Returns:
            The first texts and the infos, each a dict by player.
        """
        seed = checked_seed(seed)
        if seed is not None or self._seeds is None:
            self._seeds = np.random.default_rng(seed)
        self.episode_seed = draw_seed(self._seeds) if seed is None else seed
        turns = self._game.reset(self.episode_seed)
        self.agents = list(turns)
        return {name: turn.text for name, turn in turns.items()}, self._infos(turns)

    def step(
        self, actions: Mapping[str, str]
    ) -> tuple[dict[str, str], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Read each player's text. If that leaves none awaited, run the world until one is, or one's episode ends.

        Args:
            actions: A text for each player who is awaited. The others may be left out, or may ask questions, give
                orders, or replace the action that waits for its tick.

        Returns:
            Texts, rewards, terminations, truncations and infos, each a dict by player. An info is as in `TextEnv.step`,
            and also has `awaited`: whether time waits for that player.

        Raises:
            ActionError: A player is unknown. The world has not changed.
        """
        if not isinstance(actions, Mapping):
            raise ActionError(f"actions must be a dict by player, not {reprlib.repr(actions)}")
        turns = self._game.step({self._checked(name): text for name, text in actions.items()})
        self.agents = list(self._game.episode.players)
        return (
            {name: turn.text for name, turn in turns.items()},
            {name: turn.reward for name, turn in turns.items()},
            {name: turn.terminated for name, turn in turns.items()},
            {name: turn.truncated for name, turn in turns.items()},
            self._infos(turns),
        )

    def _infos(self, turns: Mapping[str, Turn]) -> Infos:
        players = self._game.episode.everyone
        return {name: {**turn.info, "awaited": players[name].is_awaited} for name, turn in turns.items()}

    def give_up(self) -> Infos:
        """End the episode as if everyone typed `wait` at every turn from now on, and return the final infos."""
        infos, self.agents = self._infos(self._game.give_up()), []
        return infos

    def render(self) -> str:
        """Return every player's situation as text, under their name. It is for an onlooker, not for a player."""
        return "\n\n".join(f"{name}:\n{player.view()}" for name, player in self._game.episode.everyone.items())

    def close(self) -> None:
        """Finish the recording, if there is one."""
        self._game.close()
        self.agents = []

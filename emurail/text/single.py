"""A world with one player as a Gymnasium environment of text."""

from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from emurail.control.controller_registry import Choice
from emurail.control.simulation import FilePath, checked_seed
from emurail.envs.parallel import draw_seed
from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.text import spaces
from emurail.text.game import Game

ID, ENTRY_POINT = "emurail/Text-v0", f"{__name__}:TextEnv"

gymnasium.register(ID, ENTRY_POINT)


def text_env(
    world: FilePath | Blueprint,
    player: str | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    controller: Choice | Mapping[str, Choice] | None = None,
    parameters: Mapping[str, object] | None = None,
    record: FilePath | None = None,
) -> "TextEnv":
    """Make a Gymnasium environment in which one player reads text and types commands, and time waits for them.

    Args:
        world: As for `load`.
        player: The label of the element, train or seat that is played; `"dispatcher"` for a seat of all the trains; or
            `"visitor"`. By default it is the world's `PLAYER`; on a railway its only seat, or else `"dispatcher"`; in
            any other world its only agent, or else a visitor.
        settings: As for `load`.
        controller: As for `load`, for what the player does not drive. Without it, a dispatcher's trains run first come,
            first served.
        parameters: As for `load`.
        record: A file to which every episode is written until `close`, for `emurail replay`.

    Returns:
        A `TextEnv`, which is a `gymnasium.Env`.

    Raises:
        EmurailError: An argument or the world is invalid.
    """
    given: dict[str, Any] = {"settings": settings, "controller": controller, "parameters": parameters}
    env = TextEnv(world, player, record=record, **given)
    # Without `record`, since a copy that is made from the spec would write over the recording.
    env.spec = EnvSpec(ID, ENTRY_POINT, kwargs={"world": world, "player": player, **given})
    return env


def required_seed(seed: object) -> int:
    """Return a seed as an `int`. Raises `EmurailError` if it is None or invalid."""
    if (number := checked_seed(seed)) is None:
        raise EmurailError("give the seed of the episode to compare with")
    return number


class TextEnv(gymnasium.Env[str, str]):
    """A Gymnasium environment of text in and text out. Make one with `emurail.text_env`.

    Attributes:
        player: The name of what is played.
        episode_seed: The world seed of the episode that was begun last; None before the first.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012  Gymnasium declares it per instance.

    def __init__(
        self,
        world: FilePath | Blueprint,
        player: str | None = None,
        *,
        settings: Mapping[str, object] | None = None,
        controller: Choice | Mapping[str, Choice] | None = None,
        parameters: Mapping[str, object] | None = None,
        record: FilePath | None = None,
        render_mode: str | None = "ansi",
    ) -> None:
        if render_mode not in (None, "ansi"):
            raise EmurailError(f'the render mode of a text environment is "ansi" or None, not {render_mode!r}')
        self._game = Game(world, None if player is None else [player], settings, controller, parameters, record)
        (self.player,) = self._game.cast.elements
        self.episode_seed: int | None = None
        self.render_mode = render_mode
        self.observation_space, self.action_space = spaces.observation_space(), spaces.action_space()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        """Begin an episode.

        Args:
            seed: The episode's world seed. It also seeds `np_random`, from which a `reset` without one draws.
            options: Ignored.

        Returns:
            The rules, the commands and the first view as one text; and the info, as for `step`.
        """
        seed = checked_seed(seed)
        super().reset(seed=seed)
        self.episode_seed = draw_seed(self.np_random) if seed is None else seed
        turn = self._game.reset(self.episode_seed)[self.player]
        return turn.text, turn.info

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Type a command. If it takes time, the world runs until the player is to be asked again.

        Args:
            action: A command or a question. Several, on lines or between semicolons, are read up to the first that
                takes time or is refused.

        Returns:
            `(text, reward, terminated, truncated, info)`. The info has `tick`; `score`, that at reset plus the rewards;
            `done`; `ended`, which says why, or is None; and `kind`, which is `"action"`, `"question"` or `"refused"`.
            After the last two, nothing has changed.

        Raises:
            EmurailError: No episode is under way, or a controller or one of the world's rules has failed.
        """
        text, reward, terminated, truncated, info = self._game.step({self.player: action})[self.player]
        return text, reward, terminated, truncated, info

    def give_up(self) -> dict[str, Any]:
        """End the episode as if the player typed `wait` at every turn from now on, and return the final info."""
        return self._game.give_up()[self.player].info

    def score_of(self, controller: Choice, seed: int, parameters: Mapping[str, object] | None = None) -> float:
        """Return the final score when a controller plays in place of the player. The present episode is not touched.

        Args:
            controller: As for `load`. For a dispatcher, a team controller such as `"planner"` drives the seat's trains,
                and any other holds the seat.
            seed: The world seed, which gives the same breakdowns as in `reset`.
            parameters: Arguments for the controller's constructor, besides those of the environment.
        """
        return self._game.score_of(self.player, controller, required_seed(seed), parameters)

    def render(self) -> Any:
        """Return the present situation as text, as the player perceives it."""
        return self._game.episode.everyone[self.player].view() if self.render_mode else None

    def close(self) -> None:
        """Finish the recording, if there is one."""
        self._game.close()

"""Flatland's `RenderTool`, which draws an environment as emurail draws any railway."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from emurail.errors import EmurailError
from emurail.flatland.compat.policies import FlatlandCallbacks
from emurail.flatland.compat.rail_env import RailEnv
from emurail.flatland.io.importer import blueprint_of
from emurail.language.atomic_writes import write_file
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.model.arrays import RailArrays
from emurail.world.view import Figure
from emurail.world.world import World

if TYPE_CHECKING:
    from emurail.views.images import Still

SEEN, PREDICTED = "#e9a93a", "#3d85c6"  # The colours of the marks on cells.
Pixels = NDArray[np.uint8]


class AgentRenderVariant(IntEnum):
    """Flatland's ways of drawing a train. They are all drawn alike here."""

    BOX_ONLY = 0
    ONE_STEP_BEHIND = 1
    AGENT_SHOWS_OPTIONS = 2
    ONE_STEP_BEHIND_AND_BOX = 3
    AGENT_SHOWS_OPTIONS_AND_BOX = 4


class RenderTool:
    """Draws an environment, into an image or a window. Also named `RenderLocal`.

    Images are at most `screen_width` pixels wide, and all of one size. The other options are accepted, and change
    nothing. It is its own `gl` and `renderer`, so `tool.gl.save_image(file)` works as in Flatland.
    """

    def __init__(
        self,
        env: Any,
        gl: str = "PGL",
        jupyter: bool = False,
        agent_render_variant: int = AgentRenderVariant.ONE_STEP_BEHIND,
        show_debug: bool = False,
        clear_debug_text: bool = True,
        screen_width: int = 800,
        screen_height: int = 600,
        host: str = "localhost",
        port: int | None = None,
    ) -> None:
        from emurail.views.images import Animator, FrameGrabber  # They import Matplotlib.

        self.env, self.frame_nr, self.agent_render_variant = env, 0, agent_render_variant
        self.gl = self.renderer = self
        self._animator, self._grabber = Animator(int(min(max(screen_width, 200), 4000))), FrameGrabber()
        self._mirrored: tuple[RailArrays, World] | None = None
        self._still: Still | None = None  # The last frame, which is painted only if someone looks at it.
        self._window: Any = None  # Matplotlib's image in it.
        self._has_display = True  # Until that is found to be wrong.

    def render_env(
        self,
        show: bool = False,
        show_agents: bool = True,
        show_inactive_agents: bool = False,
        show_observations: bool = True,
        show_predictions: bool = False,
        show_rowcols: bool = False,
        frames: bool = False,
        episode: int | None = None,
        step: int | None = None,
        selected_agent: int | None = None,
        return_image: bool = False,
    ) -> Pixels | None:
        """Draw the environment as it is now, in a window if `show` is set. With `return_image`, return `get_image()`.

        Cells that builders have noted in `env.dev_obs_dict` and `env.dev_pred_dict` are marked, if that is asked for.
        """
        still = self._grabber.still(self._world())
        figures = dict(_marks(self.env.dev_obs_dict if show_observations else {}, SEEN))
        figures |= _marks(self.env.dev_pred_dict if show_predictions else {}, PREDICTED)
        figures |= still.moment.figures if show_agents else {}
        heading = f"Step {self.env._elapsed_steps if step is None else step}"
        heading += "" if episode is None else f" of episode {episode}"
        self._still = still._replace(heading=heading, moment=still.moment._replace(figures=figures))
        self.frame_nr += 1
        if show:
            self.show()
        return self.get_image() if return_image else None

    def _world(self) -> World:
        """Return a world with the environment's trains as they are now."""
        env = self.env if isinstance(self.env, RailEnv) else RailEnv.load(self.env)
        episode = env.apply_edits()
        if not self._mirrored or self._mirrored[0] is not episode.rail_arrays:
            self._mirrored = episode.rail_arrays, blueprint_of(replace(env.scenario(), script={}), "Flatland").build()
        arrays, world = self._mirrored
        railway, world.scheduler.tick = railway_of(world), episode.step
        railway.trains[:], railway.resources[:] = arrays.trains, arrays.resources
        railway.arrived = len(episode.arrivals)
        world.parts.touch(world.parts.void)
        return world

    def get_image(self) -> Pixels:
        """Return the last frame as an array `[row, column, RGBA]`."""
        if self._still is None:
            self.render_env()
        assert self._still
        return np.array(Image.fromarray(self._animator.pixels(self._still)).convert("RGBA"))

    def save_image(self, filename: str | os.PathLike[str]) -> None:
        """Write the last frame, in the format that the file's suffix names."""
        if Path(filename).suffix.lower() not in Image.registered_extensions():
            raise EmurailError(f"{filename}: the name of a picture ends in .png, .jpg or the like")
        Image.fromarray(self.get_image()[..., :3]).save(filename)

    def show(self, block: bool = False) -> None:
        """Show the last frame in a Matplotlib window. Without a display, warn once and show nothing."""
        from matplotlib import pyplot

        if self._has_display and not (self._window and pyplot.fignum_exists(self._window.figure.number)):
            figure = pyplot.figure()
            self._has_display = bool(figure.canvas.required_interactive_framework)
            if not self._has_display:
                pyplot.close(figure)
                warnings.warn("There is no display to show a window on. Use get_image or gl.save_image.", stacklevel=3)
                return
            axes = figure.add_axes((0, 0, 1, 1))
            axes.set_axis_off()
            self._window = axes.imshow(self.get_image())
            pyplot.show(block=False)
        if self._window:
            self._window.set_data(self.get_image())
            self._window.figure.canvas.draw_idle()
            self._window.figure.canvas.flush_events()

    def close_window(self) -> None:
        if self._window:
            from matplotlib import pyplot

            pyplot.close(self._window.figure)
            self._window = None

    def reset(self) -> None:
        """Forget the last frame. A new map is noticed without this."""
        self.frame_nr, self._still = 0, None

    set_new_rail = update_background = resize = open_window = reset


def _marks(noted: Mapping[int, Iterable[Any]], colour: str) -> Iterator[tuple[str, Figure]]:
    for row, column in sorted({tuple(entry[:2]) for cells in noted.values() for entry in cells}):
        yield f"{colour} {row} {column}", Figure(column + 0.5, row + 0.5, 0, "disc", 0.35, colour)


class GenerateMovieCallbacks(FlatlandCallbacks):
    """Writes a picture of each step as `flatland_frame_0000.png` and so on, and at the end all of them as `out.gif`."""

    def __init__(self) -> None:
        self.renderer: RenderTool | None = None
        self._files: list[Path] = []

    def on_episode_start(self, *, env: Any = None, data_dir: Path | None = None, **kwargs: Any) -> None:
        self.renderer, self._files = None, []
        self.on_episode_step(env=env, data_dir=data_dir)

    def on_episode_step(self, *, env: Any = None, data_dir: Path | None = None, **kwargs: Any) -> None:
        self.renderer = self.renderer or RenderTool(env)
        self.renderer.render_env(show_observations=False)
        self._files.append(Path(data_dir or "", f"flatland_frame_{env._elapsed_steps:04}.png"))
        self.renderer.save_image(self._files[-1])

    def on_episode_end(self, *, env: Any = None, data_dir: Path | None = None, **kwargs: Any) -> None:
        def frames() -> Iterator[Image.Image]:
            for file in self._files:
                with Image.open(file) as frame:
                    yield frame.quantize(method=Image.Quantize.FASTOCTREE)

        if self._files:
            rest, movie = frames(), io.BytesIO()
            next(rest).save(movie, "GIF", save_all=True, append_images=rest, duration=140, loop=0)
            write_file(Path(data_dir or "", "out.gif"), movie.getvalue())

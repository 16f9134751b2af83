"""Pictures of a world for its agents."""

import numpy as np
from numpy.typing import NDArray

from emurail.views.images import Animator, FrameGrabber
from emurail.world.world import World


class AgentCamera:
    """Renders a world as RGB arrays, without its hidden elements."""

    def __init__(self) -> None:
        self._grabber, self._animator = FrameGrabber(), Animator()

    def __reduce__(self) -> tuple[object, ...]:
        return AgentCamera, ()

    def shoot(self, world: World) -> NDArray[np.uint8]:
        still = self._grabber.still(world)
        figures = {key: figure for key, figure in still.moment.figures.items() if not figure.is_secret}
        legend = [key for key in still.moment.legend if not key.is_secret]
        return self._animator.pixels(still._replace(moment=still.moment._replace(figures=figures, legend=legend)))

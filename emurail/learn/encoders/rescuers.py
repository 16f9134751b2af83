"""The encoder for rescue worlds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emurail.envs import Batch
from emurail.errors import ControllerError
from emurail.laws.arrays import Flags, Floats
from emurail.learn.encoders.base import Choices, EncodedStep, Encoder
from emurail.rescue import Briefing

NEAREST = {"victim": 4, "rescuer": 2, "tree": 2, "charger": 1}  # How many of each kind a rescuer's features describe.
BEARING, VICTIM = 3, 9  # The numbers of features for a bearing and for a victim.
OWN = 5
FEATURES = OWN + BEARING * (sum(NEAREST.values()) - NEAREST["victim"]) + VICTIM * NEAREST["victim"]
PUSH = 0.4  # The strongest push on each axis. Top speed needs 0.16, and more wastes energy.
FOLLOWING = 0.2  # Within this distance a victim starts to follow a rescuer.
FAR = 9.0  # Stands in for the distance to something unseen.

Offsets = NDArray[np.complex64]  # dx + dy i.


class RescuerEncoder(Encoder):
    """Encodes each rescuer's own observation.

    It keeps only the nearest few things of each kind, so one policy works for any number of victims and rescuers.
    """

    name, headline = "rescue", "rescued"
    features = FEATURES
    overview = 4 + FEATURES

    def __init__(self, continuous: bool) -> None:
        self.is_continuous, self.choices = continuous, 2 if continuous else 5
        self._names: Sequence[str] = ()
        self._columns: dict[str, list[int]] = {}

    def layout(self) -> dict[str, Any]:
        return {"continuous": self.is_continuous}

    def begin(self, batch: Batch) -> None:
        self._find_columns(batch.feature_names[batch.agents[0]])

    def _find_columns(self, names: Sequence[str]) -> None:
        """Group the observation's columns by name: `victim[0].dx`, `victim[1].dx` and so on become `victim.dx`."""
        self._names, self._columns = names, {}
        for column, name in enumerate(names):
            self._columns.setdefault(name.partition("[")[0] + name.partition("]")[2], []).append(column)

    def look(self, batch: Batch, active: Flags) -> EncodedStep:
        encoded, state = self._encode_step(batch.observations, active), batch.state
        victims, zones = state.victims, np.take_along_axis(state.zones, state.victims["type"], axis=1)
        to_go = np.hypot(victims["x"] - zones["x"], victims["y"] - zones["y"]) * ~victims["saved"]
        shares = [each.mean(axis=1) for each in (victims["saved"], victims["leader"] >= 0, to_go)]
        overviews = np.column_stack([state.tick / state.limit, *shares, encoded.features.mean(axis=1)])
        return encoded._replace(overviews=overviews.astype(np.float32))

    def perceive(self, percept: object) -> EncodedStep:
        if not isinstance(percept, Briefing):
            raise ControllerError("this policy guides rescuers, and was given something else to control")
        if percept.is_continuous != self.is_continuous:
            kind = "continuous" if self.is_continuous else "discrete"
            raise ControllerError(f"this policy is for {kind} actions. Give --set actions={kind}, or train another")
        if percept.feature_names != self._names:
            self._find_columns(percept.feature_names)
        return self._encode_step(percept.observations[None], percept.mine[None])

    def actions(self, choices: Choices) -> NDArray[Any]:
        return PUSH * choices if self.is_continuous else choices

    def _encode_step(self, observations: Floats, asked: Flags) -> EncodedStep:
        masks = None if self.is_continuous else np.ones((*asked.shape, self.choices), bool)
        features = self._encode(observations.reshape(asked.size, -1))
        return EncodedStep(asked, features.reshape(*asked.shape, -1), masks)

    def _encode(self, observations: Floats) -> Floats:
        """Turn each row of observations into a row of features, independently of the other rows."""

        def of(name: str, least: int = 0) -> Floats:
            columns = self._columns.get(name, [])
            values = np.zeros((len(observations), max(least, len(columns))), np.float32)
            values[:, : len(columns)] = observations[:, columns]
            return values

        def offsets(kind: str, least: int) -> Any:
            return 2 * (of(f"{kind}.dx", least) + 1j * of(f"{kind}.dy", least))

        rows, most = np.arange(len(observations))[:, None], NEAREST["victim"]
        marks, is_zone = offsets("landmark", most), of("landmark.is_zone", most) > 0
        others = _nearest(offsets("rescuer", most), of("rescuer.seen", most) > 0, "rescuer")
        trees = _nearest(marks, (of("landmark.seen", most) > 0) & ~is_zone, "tree")
        chargers = _nearest(offsets("charger", most), of("charger.seen", most) > 0, "charger")
        victims, is_seen, order = _nearest(offsets("victim", most), of("victim.seen", most) > 0, "victim")

        types = of("victim.type", most)[rows, order, None]
        is_its_zone = (types == of("landmark.type", most)[:, None]) & is_zone[:, None]
        zones, is_known = marks[rows, is_its_zone.argmax(axis=2)], is_its_zone.any(axis=2) & is_seen
        distances, rivals = np.abs(victims), np.where(others[1], others[0], FAR)
        is_mine = is_seen & (distances <= np.abs(victims[:, :, None] - rivals[:, None]).min(axis=2))
        spent = 1 - of("energy", 1) if "energy" in self._columns else np.zeros((len(observations), 1), np.float32)
        return np.concatenate(
            [
                *(10 * of("vx"), 10 * of("vy"), of("x"), of("y"), spent),
                *(each for near, seen, _ in (others, trees, chargers) for each in _bearing(near, seen, FOLLOWING)),
                *_bearing(victims, is_seen, FOLLOWING),
                *_bearing(zones, is_known, 3 * FOLLOWING),
                *(is_seen, is_mine, is_seen & (distances < FOLLOWING)),
            ],
            axis=1,
            dtype=np.float32,
        )


def _nearest(offsets: Offsets, seen: Flags, kind: str) -> tuple[Any, Any, Any]:
    """Select the nearest things of a kind. Returns their offsets, whether each is seen, and their indices."""
    order = np.where(seen, np.abs(offsets), FAR).argsort(axis=1, kind="stable")[:, : NEAREST[kind]]
    rows = np.arange(len(order))[:, None]
    return offsets[rows, order], seen[rows, order], order


def _bearing(offsets: Offsets, seen: Flags, half: float) -> tuple[Any, Any, Any]:
    """Return each offset's x and y direction, and a nearness that is 0.5 at distance `half`. Zeros if it is unseen."""
    distances = np.abs(offsets)
    directions = offsets * (seen / (distances + 0.02))
    return directions.real, directions.imag, seen * half / (distances + half)

"""Flatland's trajectories: episodes on disk, as a saved environment and four tables of tab-separated text."""

import ast
import csv
import io
import os
import re
import uuid
import warnings
from collections.abc import Callable, Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from emurail.errors import EmurailError
from emurail.flatland.compat.actions import RailEnvActions
from emurail.flatland.compat.persistence import RailEnvPersister
from emurail.flatland.compat.rail_env import RailEnv
from emurail.flatland.io.scenario import exact_speed
from emurail.language.atomic_writes import write_file

EVENT_LOGS_SUBDIR, SERIALISED_STATE_SUBDIR, OUTPUTS_SUBDIR = "event_logs", "serialised_state", "outputs"
DISCRETE_ACTION_FNAME = f"{EVENT_LOGS_SUBDIR}/ActionEvents.discrete_action.tsv"
TRAINS_POSITIONS_FNAME = f"{EVENT_LOGS_SUBDIR}/TrainMovementEvents.trains_positions.tsv"
TRAINS_ARRIVED_FNAME = f"{EVENT_LOGS_SUBDIR}/TrainMovementEvents.trains_arrived.tsv"
TRAINS_REWARDS_DONES_INFOS_FNAME = f"{EVENT_LOGS_SUBDIR}/TrainMovementEvents.trains_rewards_dones_infos.tsv"

Row = dict[str, Any]


def _literal(text: str) -> Any:
    """Read a value as Python prints it, without running anything. A state becomes its number."""
    plain = re.sub(r"<\w+\.\w+: (\d+)>", r"\1", re.sub(r"Fraction\((\d+), (\d+)\)", r"'\1/\2'", text))
    if plain == "nan":
        return float(plain)
    return ast.literal_eval(re.sub(r"\binf\b", "1e999", plain)) if plain else None


def _position(text: str) -> Any:
    return position if (position := _literal(text)) and position[0] is not None else None


def _info(text: str) -> Row:
    info: Row = _literal(text)
    speed = info.get("speed", 0)
    return info | {"speed": Fraction(speed) if isinstance(speed, str) else exact_speed(speed)}


_KEYS: dict[str, Callable[[str], Any]] = {"episode_id": str, "env_time": int, "agent_id": int}
# For each table: its file, and how each of its columns is read.
TABLES: dict[str, tuple[str, dict[str, Callable[[str], Any]]]] = {
    "actions": (DISCRETE_ACTION_FNAME, _KEYS | {"action": RailEnvActions.from_value}),
    "trains_positions": (TRAINS_POSITIONS_FNAME, _KEYS | {"position": _position}),
    "trains_arrived": (
        TRAINS_ARRIVED_FNAME,
        {"episode_id": str, "env_time": int, "success_rate": float, "normalized_reward": _literal},
    ),
    "trains_rewards_dones_infos": (
        TRAINS_REWARDS_DONES_INFOS_FNAME,
        _KEYS | {"reward": _literal, "info": _info, "done": _literal},
    ),
}


def _data_frame(rows: Iterable[Row], columns: Iterable[str]) -> Any:
    try:
        import pandas
    except ImportError:
        raise EmurailError("a trajectory's tables are pandas data frames. Install pandas, or use its rows.") from None
    return pandas.DataFrame(list(rows), columns=list(columns))


def _table(name: str) -> property:
    return property(lambda self: _data_frame(self.rows[name], TABLES[name][1]), doc="A pandas data frame.")


class Trajectory:
    """One recorded episode in a folder, which flatland-rl reads too. A folder can hold several.

    `rows` has the tables `actions`, `trains_positions`, `trains_arrived` and `trains_rewards_dones_infos` as lists of
    dicts. The attributes of those names have them as pandas data frames. An action's `env_time` is the number of steps
    before it, and that of what follows from it is one more.
    """

    actions, trains_positions = _table("actions"), _table("trains_positions")
    trains_arrived, trains_rewards_dones_infos = _table("trains_arrived"), _table("trains_rewards_dones_infos")

    def __init__(self, data_dir: str | os.PathLike[str], ep_id: str | None = None) -> None:
        self.data_dir, self.ep_id = Path(data_dir), ep_id or str(uuid.uuid4())
        if re.search(r"[/\\\0]", self.ep_id):
            raise EmurailError(f"an ep_id becomes part of a file's name, so it cannot be {self.ep_id!r}")
        self.rows = {name: self._read(name) for name in TABLES}

    @classmethod
    def load_existing(cls, data_dir: str | os.PathLike[str], ep_id: str) -> "Trajectory":
        return cls(data_dir, ep_id)

    @classmethod
    def create_empty(
        cls, data_dir: str | os.PathLike[str], env: RailEnv | None, ep_id: str | None = None
    ) -> "Trajectory":
        """Begin a trajectory with an environment's present state."""
        trajectory = cls(data_dir, ep_id)
        if any(trajectory.own_rows(name) for name in TABLES):
            raise EmurailError(f"{data_dir} has an episode {ep_id} already")
        if env is not None:
            trajectory.state_file().parent.mkdir(parents=True, exist_ok=True)
            RailEnvPersister.save(env, trajectory.state_file())
        return trajectory

    @property
    def outputs_dir(self) -> Path:
        """The folder for callbacks' output."""
        (folder := self.data_dir / OUTPUTS_SUBDIR).mkdir(parents=True, exist_ok=True)
        return folder

    def state_file(self, step: int | None = None) -> Path:
        """Return the file of the environment at the start, or of its snapshot after a step."""
        return self.data_dir / SERIALISED_STATE_SUBDIR / f"{self.ep_id}{'' if step is None else f'_step{step:04}'}.pkl"

    @staticmethod
    def save_env(env: RailEnv, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        with warnings.catch_warnings():  # What a file cannot hold has been told when the trajectory began.
            warnings.simplefilter("ignore")
            RailEnvPersister.save(env, file)

    def _read(self, name: str) -> list[Row]:
        file, columns = self.data_dir / TABLES[name][0], TABLES[name][1]
        if not file.exists():
            return []
        with file.open(encoding="utf-8-sig", newline="") as lines:
            reader = csv.DictReader(lines, delimiter="\t")
            try:
                return [{key: read(row[key]) for key, read in columns.items() if key in row} for row in reader]
            except (ValueError, SyntaxError, TypeError, AttributeError, csv.Error):
                raise EmurailError(f"{file}, line {reader.line_num}: this is not a row of a trajectory") from None

    def persist(self) -> None:
        """Write the tables. The folder's other episodes are kept."""
        for name, (file, columns) in TABLES.items():
            others = [row for row in self._read(name) if row["episode_id"] != self.ep_id]
            self.rows[name] = others + self.own_rows(name)
            writer = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
            writer.writerow(columns)
            writer.writerows([_plain(row.get(key)) for key in columns] for row in self.rows[name])
            (self.data_dir / file).parent.mkdir(parents=True, exist_ok=True)
            write_file(self.data_dir / file, text.getvalue().encode())

    def own_rows(self, name: str) -> list[Row]:
        """Return this episode's rows of a table."""
        return [row for row in self.rows[name] if row["episode_id"] == self.ep_id]

    def by_step(self, name: str) -> dict[int, dict[int, Row]]:
        """Return this episode's rows of a table, by `env_time` and handle."""
        steps: dict[int, dict[int, Row]] = {}
        for row in self.own_rows(name):
            steps.setdefault(row["env_time"], {})[row["agent_id"]] = row
        return steps

    def _collect(self, name: str, *values: object) -> None:
        self.rows[name].append(dict(zip(TABLES[name][1], (self.ep_id, *values), strict=True)))

    def action_collect(self, env_time: int, agent_id: int, action: Any) -> None:
        self._collect("actions", env_time, agent_id, RailEnvActions.from_value(action))

    def position_collect(self, env_time: int, agent_id: int, position: Any) -> None:
        self._collect("trains_positions", env_time, agent_id, position)

    def arrived_collect(self, env_time: int, success_rate: float, normalized_reward: float | None) -> None:
        self._collect("trains_arrived", env_time, success_rate, normalized_reward)

    def rewards_dones_infos_collect(self, env_time: int, agent_id: int, reward: Any, info: Any, done: bool) -> None:
        self._collect("trains_rewards_dones_infos", env_time, agent_id, reward, info, done)

    def _lookup(self, name: str, env_time: int, agent_id: int) -> Row:
        for row in self.rows[name]:
            if row["env_time"] == env_time and row["agent_id"] == agent_id and row["episode_id"] == self.ep_id:
                return row
        if name == "actions":
            return {"action": RailEnvActions.MOVE_FORWARD}
        raise EmurailError(f"the episode {self.ep_id} has nothing for agent {agent_id} at step {env_time}")

    def action_lookup(self, env_time: int, agent_id: int) -> Any:
        """Return a recorded action. As in Flatland, it is `MOVE_FORWARD` where there is none."""
        return self._lookup("actions", env_time, agent_id)["action"]

    def position_lookup(self, env_time: int, agent_id: int) -> Any:
        return self._lookup("trains_positions", env_time, agent_id)["position"]

    def trains_rewards_dones_infos_lookup(self, env_time: int, agent_id: int) -> tuple[Any, bool, Row]:
        row = self._lookup("trains_rewards_dones_infos", env_time, agent_id)
        return row["reward"], row["done"], row["info"]

    def trains_arrived_lookup(self) -> Row:
        """Return the episode's `success_rate` and `normalized_reward`."""
        if not (rows := self.own_rows("trains_arrived")):
            raise EmurailError(f"the episode {self.ep_id} has not been recorded to its end")
        return rows[-1]

    def _compare(self, other: "Trajectory", name: str, columns: list[str], start: int | None, end: int | None) -> Any:
        steps = range(start or 0, 2**62 if end is None else end)
        own, others = ([row for row in each.own_rows(name) if row["env_time"] in steps] for each in (self, other))
        return _data_frame(own, ["env_time", *columns]).compare(_data_frame(others, ["env_time", *columns]))

    def compare_actions(self, other: "Trajectory", start_step: int | None = None, end_step: int | None = None) -> Any:
        """Return a data frame of the differences, which is empty if there are none. So do the next three."""
        return self._compare(other, "actions", ["agent_id", "action"], start_step, end_step)

    def compare_positions(self, other: "Trajectory", start_step: int | None = None, end_step: int | None = None) -> Any:
        return self._compare(other, "trains_positions", ["agent_id", "position"], start_step, end_step)

    def compare_arrived(self, other: "Trajectory", start_step: int | None = None, end_step: int | None = None) -> Any:
        return self._compare(other, "trains_arrived", ["success_rate"], start_step, end_step)

    def compare_rewards_dones_infos(
        self, other: "Trajectory", start_step: int | None = None, end_step: int | None = None
    ) -> Any:
        columns = ["agent_id", "reward", "info", "done"]
        return self._compare(other, "trains_rewards_dones_infos", columns, start_step, end_step)

    def load_env(
        self, start_step: int | None = None, obs_builder: Any = None, rewards: Any = None, effects_generator: Any = None
    ) -> RailEnv:
        """Return the environment at the start, or after `start_step` steps.

        The steps are played again, which unlike a snapshot also restores the stops that trains have made.
        """
        env, _ = RailEnvPersister.load_new(self.state_file(), None, obs_builder, rewards, effects_generator)
        actions = self.by_step("actions") if start_step else {}
        while env._elapsed_steps < (start_step or 0):
            if env._elapsed_steps not in actions or env.dones["__all__"]:
                raise EmurailError(f"the episode {self.ep_id} ends after {env._elapsed_steps} steps, not {start_step}")
            env.step(recorded_actions(env, actions))
        return env

    def fork(self, data_dir: str | os.PathLike[str], start_step: int, ep_id: str | None = None) -> "Trajectory":
        """Return a new trajectory that has this one's first `start_step` steps."""
        fork = Trajectory.create_empty(data_dir, self.load_env(), ep_id)
        for name in TABLES:
            last = start_step - (name in ("actions", "trains_arrived"))
            kept = (row for row in self.own_rows(name) if row["env_time"] <= last)
            fork.rows[name] += [row | {"episode_id": fork.ep_id} for row in kept]
        fork.persist()
        self.save_env(self.load_env(start_step), fork.state_file(start_step))
        return fork


def recorded_actions(env: RailEnv, actions: dict[int, dict[int, Row]]) -> dict[int, Any]:
    """Return the actions for an environment's next step, from `Trajectory.by_step`."""
    given = {handle: row["action"] for handle, row in actions.get(env._elapsed_steps, {}).items()}
    return dict.fromkeys(env.get_agent_handles(), RailEnvActions.MOVE_FORWARD) | given


def _plain(value: Any) -> Any:
    """Return a value in a form that reads back as it prints."""
    if isinstance(value, dict):
        return {key: each if key == "speed" else _plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list | np.ndarray):
        return tuple(map(_plain, value))
    if isinstance(value, Fraction | np.generic):
        return float(value) if isinstance(value, Fraction) else value.item()
    return int(value) if isinstance(value, RailEnvActions) else value

"""Scoring a controller or a Flatland policy beside the planner, on Flatland's ladder of tests or on given worlds."""

import os
import re
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from emurail import flatland
from emurail.control import controller_registry
from emurail.control.controller import BaseController
from emurail.control.simulation import FilePath, load
from emurail.envs.thread_pool import cores
from emurail.errors import EmurailError
from emurail.failures import describe_failure
from emurail.flatland.compat.observations import attach
from emurail.generator.config import PRESETS, preset_number
from emurail.language.load_context import NO_CONTROL
from emurail.language.source_files import SUFFIX, locate, worlds_in
from emurail.laws.rail.model.timetable import DEFAULT_CONTROL, limit_for
from emurail.sweeps.results import Estimate, estimate
from emurail.sweeps.workers import LostJobs, Processes

USUAL_TESTS = range(5)
MOST_SEEDS = 10_000
METRICS = ("arrived", "reward", "deadlocked", "seconds")
ALL = "all"
BUILDERS: dict[str, Callable[[], Any]] = {
    "env": flatland.FullEnvObservation,
    "tree": lambda: flatland.TreeObsForRailEnv(3, flatland.ShortestPathPredictorForRailEnv(50), mend_conflicts=False),
    "global": flatland.GlobalObsForRailEnv,
    "none": flatland.DummyObservationBuilder,
}


class Case(NamedTuple):
    """One episode to play: a test of the ladder or a world's path, and a seed. A Flatland file has its own."""

    group: str
    world: int | str
    seed: int | None


@dataclass(frozen=True)
class Player:
    """A controller or a Flatland policy, described so that another process can make it."""

    name: str
    reference: Any  # A text, or a class or an object.
    parameters: Mapping[str, object] = field(default_factory=dict)
    learnt: FilePath | None = None
    observation: Any = None


@dataclass(frozen=True)
class Evaluation:
    """The results of `evaluate`.

    Attributes:
        episodes: A dict for each episode and player: `group`, `world`, `seed`, `player`, `trains`, and the metrics.
            `arrived` and `deadlocked` are shares of the trains, `reward` is Flatland's normalised reward, and `seconds`
            is the CPU time of the episode.
    """

    episodes: list[dict[str, Any]]

    @property
    def summary(self) -> list[dict[str, Any]]:
        """A dict for each group and player, with each metric's mean and 95% confidence interval.

        With several groups, the group "all" follows. With two players, "difference" is the first minus the second,
        episode by episode.
        """
        players = list(dict.fromkeys(row["player"] for row in self.episodes))
        groups = list(dict.fromkeys(row["group"] for row in self.episodes))
        rows = []
        for group in [*groups, ALL] if len(groups) > 1 else groups:
            own = [row for row in self.episodes if group in (row["group"], ALL)]
            values = {
                player: {name: [row[name] for row in own if row["player"] == player] for name in METRICS}
                for player in players
            }
            if len(players) == 2:
                first, second = values.values()
                values["difference"] = {name: [*map(float.__sub__, first[name], second[name])] for name in METRICS}
            for player, columns in values.items():
                figures: dict[str, Estimate] = {name: estimate(column) for name, column in columns.items()}
                rows.append({"group": group, "player": player, "episodes": len(own) // len(players), **figures})
        return rows

    def mean(self, metric: str = "arrived") -> float:
        """Return the first player's mean over all episodes."""
        return statistics.fmean(row[metric] for row in self.episodes if row["player"] == self.episodes[0]["player"])


def evaluate(
    controller: Any,
    worlds: FilePath | Iterable[FilePath] = (),
    *,
    tests: Iterable[int | str] | int | str | None = None,
    seeds: int = 10,
    first_seed: int = 1,
    parameters: Mapping[str, object] | None = None,
    learnt: FilePath | None = None,
    observation: Any = None,
    planner: bool = True,
    workers: int | None = 1,
    progress: Callable[[int, int], None] | None = None,
) -> Evaluation:
    """Score a controller or a Flatland policy, and the planner on the same episodes with the same breakdowns.

    Args:
        controller: A controller as for `emurail.load`. Or a Flatland policy, which has `act_many`: an object, a class,
            `"FILE.py:Class"` or `"module:Class"`. A class is made anew for each episode.
        worlds: Flatland files, folders of them, or other railways. Each Flatland file is played once, with its own
            breakdowns. Without any, the ladder is played.
        tests: The tests of the ladder, from 0 to 14. By default, 0 to 4.
        seeds: The episodes for each test, and for each world that is no Flatland file.
        first_seed: The number of the first. Episode `n` of test `t` is Flatland's for the seed `100 * n + t`.
        parameters: Arguments for the constructor of the controller or the policy.
        learnt: What a controller starts from, as for `emurail.load`.
        observation: What a policy observes: "env" (the default), "tree", "global", "none", or an observation builder,
            given like the policy.
        planner: Whether the planner plays too.
        workers: How many processes play, or None for one for each core. With several, give the player as a text.
        progress: Called with the number of episodes that are done, and their total.

    Raises:
        EmurailError: An argument is invalid, or the controller or the policy fails.
    """
    if not (workers is None or (isinstance(workers, int) and workers > 0)):
        raise EmurailError(f"workers is a whole number from 1 up, or None, not {workers!r}")
    if isinstance(tests, int | str):
        tests = [tests]
    name = controller if isinstance(controller, str) else getattr(controller, "__name__", type(controller).__name__)
    players = [Player(name, controller, parameters or {}, learnt, observation)]
    if planner and not (name == DEFAULT_CONTROL and not parameters):
        players.append(Player("default planner" if name == DEFAULT_CONTROL else DEFAULT_CONTROL, DEFAULT_CONTROL))
    cases = _cases([worlds] if isinstance(worlds, str | os.PathLike) else list(worlds), tests, seeds, first_seed)
    _policy_of(players[0])  # A mistake in its name should be told at once.
    jobs, found = [(player, case) for player in players for case in cases], {}
    for index, row in _results(jobs, min(workers or cores(), len(jobs))):
        found[index] = row
        if progress:
            progress(len(found), len(jobs))
    return Evaluation([found[index] for index in range(len(jobs))])


def _cases(worlds: Sequence[FilePath], tests: Iterable[int | str] | None, seeds: int, first_seed: int) -> list[Case]:
    if not (isinstance(seeds, int) and 0 < seeds <= MOST_SEEDS and isinstance(first_seed, int) and first_seed >= 0):
        raise EmurailError(f"seeds is from 1 to {MOST_SEEDS:,} and the first seed from 0, not {seeds} and {first_seed}")
    numbers, cases = range(first_seed, first_seed + seeds), []
    for test in dict.fromkeys(map(preset_number, ([] if worlds else USUAL_TESTS) if tests is None else tests)):
        cases += [Case(f"test{test}", test, 100 * number + test) for number in numbers]
    for given in worlds:
        for world in worlds_in(given):
            path = locate(world)
            if path.is_file() and path.suffix.lower() != SUFFIX:
                cases.append(Case(_group_of(path, locate(given)), str(path), None))
            else:
                cases += [
                    Case(f"./{ALL}" if os.fspath(given) == ALL else os.fspath(given), str(path), number)
                    for number in numbers
                ]
    if not cases:
        raise EmurailError("there is nothing to play. Give some tests, or some worlds.")
    return cases


def _group_of(file: Path, given: Path) -> str:
    """Files are summarised by their folder, as the competitions have one for each test."""
    name = file.name if file == given else Path(given.resolve().name, file.parent.relative_to(given)).as_posix()
    return f"./{name}" if name == ALL else name


Job = tuple[int, Player, Case]


def _results(jobs: Sequence[tuple[Player, Case]], workers: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """Play the episodes, and yield each one's index and row as it ends."""
    if workers == 1:
        yield from enumerate(_play(*job) for job in jobs)
        return
    waiting, busy = deque((index, *job) for index, job in enumerate(jobs)), 0
    with closing(Processes(workers, _work)) as pool:
        while waiting or busy:
            while waiting and busy < workers:
                pool.submit([waiting.popleft()])
                busy += 1
            for ((index, player, case),), answer in pool.collect():
                busy -= 1
                if isinstance(answer, LostJobs):
                    raise EmurailError(f"{player.name} on {_title(case)}: {answer.reason}")
                if isinstance(answer[0], str):
                    raise EmurailError(answer[0])
                yield index, answer[0]


def _work(batch: Sequence[Job]) -> list[dict[str, Any] | str]:
    """Play in a worker process. An error comes back as its message."""
    try:
        return [_play(player, case) for _, player, case in batch]
    except EmurailError as error:
        return [str(error)]


def _title(case: Case) -> str:
    return str(case.world) if case.seed is None else f"{case.group} with the seed {case.seed}"


def _play(player: Player, case: Case) -> dict[str, Any]:
    env, policy = _environment(case), _policy_of(player)
    start = time.process_time()
    try:
        if policy:
            metrics = _play_policy(policy, player, env)
        else:
            world = flatland.world_of(env, random_breakdowns=False) if env else str(case.world)
            options: dict[str, Any] = {"parameters": player.parameters, "learnt": player.learnt}
            if not env and not _is_railway_with_limit(str(case.world)):
                raise EmurailError("only railways with a LIMIT can be evaluated. For other worlds, use emurail sweep.")
            simulation = load(world, case.seed, controller=player.reference, settings={"repeat": False}, **options)
            while not simulation.ended:
                simulation.step()
            metrics = simulation.metrics()
    except EmurailError as error:
        raise EmurailError(f"{player.name} on {_title(case)}: {error}") from error
    trains = metrics["trains"]
    return {
        "group": case.group,
        "world": case.group if isinstance(case.world, int) else case.world,
        "seed": case.seed,
        "player": player.name,
        "trains": trains,
        "arrived": metrics["arrived"] / trains,
        "reward": float(metrics["normalized_reward"]),
        "deadlocked": metrics["deadlocked"] / trains,
        "seconds": time.process_time() - start,
    }


def _is_railway_with_limit(world: str) -> bool:
    simulation = load(world, controller=NO_CONTROL)
    return "deadlocked" in simulation.metrics() and simulation.world.limit is not None


def _environment(case: Case) -> flatland.RailEnv | None:
    """Return a case as Flatland would play it, or None if it is a world of emurail's own."""
    if isinstance(case.world, str):
        return flatland.RailEnv.load(case.world) if case.seed is None else None
    test = PRESETS[case.world]
    sizes = test.trains, test.width, test.height, test.cities, test.platforms // 2
    builder, interval = flatland.DummyObservationBuilder(), test.breakdown_interval
    return flatland.env_generator(*sizes, malfunction_interval=interval, seed=case.seed, obs_builder_object=builder)[0]


def named_class(reference: str) -> Any:
    """Import what `FILE.py:Class` or `module.Class` names. Flatland's own modules stand for emurail's."""
    is_flatlands = reference.startswith("flatland.") and not reference.startswith("flatland.py:")
    return controller_registry.imported(f"emurail.{reference}" if is_flatlands else reference)


def _policy_of(player: Player) -> Any:
    """Return the class or the object of a Flatland policy, or None if the player is a controller."""
    found = player.reference
    if isinstance(found, str) and re.search("[:.]", found) and not found.endswith(":get_path"):
        found = named_class(found)
    is_controller = isinstance(found, str | BaseController) or (
        isinstance(found, type) and issubclass(found, BaseController)
    )
    if is_controller:
        controller_registry.find(player.reference)
        if player.observation:
            raise EmurailError(f"an observation is for a Flatland policy, and {player.name} is a controller")
        return None
    if not hasattr(found, "act_many"):
        raise EmurailError(f"{player.name} is neither a controller of emurail's nor a Flatland policy with act_many")
    if player.parameters and not isinstance(found, type):
        raise EmurailError(f"parameters go to a constructor, so give the class of {player.name} and not an object")
    if player.learnt:
        raise EmurailError(f"{player.name} is a Flatland policy, so give it its weights as a parameter")
    return found


def _play_policy(policy: Any, player: Player, env: flatland.RailEnv | None) -> dict[str, float]:
    if env is None:
        raise EmurailError("a Flatland policy plays Flatland files. Make one with emurail export.")
    builder = player.observation or "env"
    if isinstance(builder, str):
        builder = BUILDERS.get(builder.casefold()) or _builder_named(builder)
    try:
        policy = policy(**player.parameters) if isinstance(policy, type) else policy
        env.obs_builder = builder() if callable(builder) else builder
        attach(env.obs_builder, env)
        observations = env._get_observations()
        env._max_episode_steps = env._max_episode_steps or limit_for((env.height, env.width))
        while not env.dones["__all__"]:
            actions = policy.act_many(env.get_agent_handles(), observations=list(observations.values()))
            observations, *_ = env.step(actions)
    except Exception as error:
        hint = "" if player.observation else " It was given the environment to observe: --observation changes that."
        raise EmurailError(f"at step {env._elapsed_steps}: {describe_failure(error).rstrip('.')}.{hint}") from error
    return env.apply_edits().metrics()


def _builder_named(reference: str) -> Any:
    if not re.search("[:.]", reference):
        raise EmurailError(f"the observation is {', '.join(BUILDERS)} or FILE.py:Class, not {reference}")
    return named_class(reference)

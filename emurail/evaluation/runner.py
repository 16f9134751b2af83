"""`evaluate`, which plays all the episodes, in one process or in several."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from emurail.control.simulation import FilePath
from emurail.envs.thread_pool import cores
from emurail.errors import EmurailError
from emurail.evaluation.cases import Case, GivenWorld, cases_of, title_of
from emurail.evaluation.players import Player, play, policy_of
from emurail.evaluation.results import Evaluation
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.model.timetable import DEFAULT_CONTROL
from emurail.sweeps.workers import LostJobs, Processes


def evaluate(
    controller: Any,
    worlds: GivenWorld | Iterable[GivenWorld] = (),
    *,
    tests: Iterable[int | str] | int | str | None = None,
    seeds: int = 10,
    first_seed: int = 1,
    parameters: Mapping[str, object] | None = None,
    learnt: FilePath | None = None,
    observation: Any = None,
    settings: Mapping[str, object] | None = None,
    planner: bool = True,
    workers: int | None = 1,
    progress: Callable[[int, int], None] | None = None,
) -> Evaluation:
    """Score a controller or a Flatland policy, and the planner on the same episodes with the same breakdowns.

    Args:
        controller: A controller as for `emurail.load`. Or a Flatland policy, which has `act_many`: an object, a class,
            `"FILE.py:Class"` or `"module:Class"`. A class is made anew for each episode, and an object plays them all.
        worlds: Flatland files, folders of them, or other railways. Each Flatland file is played once, with its own
            breakdowns. Without any, the ladder is played.
        tests: The tests of the ladder, from 0 to 14. By default, 0 to 4.
        seeds: The episodes for each test, and for each world that is no Flatland file.
        first_seed: The number of the first. Episode `n` of test `t` is Flatland's for the seed `100 * n + t`.
        parameters: Arguments for the constructor of the controller or the policy.
        learnt: What a controller starts from, as for `emurail.load`.
        observation: What a policy observes: "env" (the default), "tree", "global", "none", or an observation builder,
            given like the policy.
        settings: Values that replace the worlds' own, as for `--set`. A Flatland policy takes only `scoring`.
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
    players = [Player(name, controller, parameters or {}, learnt, observation, settings or {})]
    if planner and not (name == DEFAULT_CONTROL and not parameters):
        title = "default planner" if name == DEFAULT_CONTROL else DEFAULT_CONTROL
        players.append(Player(title, DEFAULT_CONTROL, settings=settings or {}))
    cases = cases_of(
        [worlds] if isinstance(worlds, str | os.PathLike | Blueprint) else list(worlds), tests, seeds, first_seed
    )
    policy_of(players[0])  # A mistake in its name should be told at once.
    jobs, found = [(player, case) for player in players for case in cases], {}
    for index, row in _results(jobs, min(workers or cores(), len(jobs))):
        found[index] = row
        if progress:
            progress(len(found), len(jobs))
    return Evaluation([found[index] for index in range(len(jobs))])


Job = tuple[int, Player, Case]


def _results(jobs: Sequence[tuple[Player, Case]], workers: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """Play the episodes, and yield each one's index and row as it ends."""
    if workers == 1:
        yield from enumerate(play(*job) for job in jobs)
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
                    raise EmurailError(f"{player.name} on {title_of(case)}: {answer.reason}")
                if isinstance(answer[0], str):
                    raise EmurailError(answer[0])
                yield index, answer[0]


def _work(batch: Sequence[Job]) -> list[dict[str, Any] | str]:
    """Play in a worker process. An error comes back as its message."""
    try:
        return [play(player, case) for _, player, case in batch]
    except EmurailError as error:
        return [str(error)]

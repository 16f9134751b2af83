"""`evaluate_model`, which has a chat model play the set of tasks."""

import math
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from emurail.control.simulation import FilePath
from emurail.errors import EmurailError
from emurail.evaluation.chat_client import ChatClient, ServerError
from emurail.evaluation.endpoint import Endpoint
from emurail.evaluation.model_episode import Budget, BudgetSpent, ModelEpisode, check_first_turns
from emurail.evaluation.model_folder import RESULTS, open_folder, tokens_paid, write_json
from emurail.evaluation.model_results import EvaluationStopped, ModelEvaluation
from emurail.evaluation.tasks import VERSION, Limits, tasks_named

FOLDER = Path("evaluations")
LONGEST_TIMEOUT = 86_400


def evaluate_model(
    model: str,
    base_url: str | None = None,
    *,
    out: FilePath | None = None,
    tasks: Iterable[str] | str | None = None,
    seeds: int | None = None,
    max_turns: int | None = None,
    max_reply_tokens: int = Limits.reply_tokens,
    max_prompt_tokens: int = Limits.prompt_tokens,
    max_episode_tokens: int = Limits.episode_tokens,
    max_tokens: int = 5_000_000,
    temperature: float = 0.0,
    timeout: float = 600.0,
    retries: int = 6,
    key_variable: str | None = None,
    insecure: bool = False,
    progress: Callable[[float], None] = lambda share: None,
    report: Callable[[str], None] = lambda line: None,
) -> ModelEvaluation:
    """Score a chat model on a fixed set of tasks, between `random` and the best bundled player of each.

    Every turn is kept in `out` as soon as it is played. The same call resumes there, and asks for no turn twice.

    Args:
        model: The model's name on the server.
        base_url: The server's OpenAI-compatible address. By default `OPENAI_BASE_URL`, and without that an error.
        out: The folder for turns, transcripts, recordings and results. By default `evaluations/MODEL`.
        tasks: The names of some tasks. By default, all.
        seeds: Play only this many of each task's fixed seeds.
        max_turns: The turns of an episode. By default, each task's own limit.
        max_reply_tokens: The tokens of one reply, reasoning included.
        max_prompt_tokens: The size above which the oldest turns are left out of the prompt.
        max_episode_tokens: The tokens of one episode, prompts included.
        max_tokens: The tokens of everything in `out`. Reaching it stops the evaluation, and it may then be raised.
        temperature: The sampling temperature. It is left out if the server rejects it.
        timeout: The seconds to wait for a reply.
        retries: How often a failed request is repeated.
        key_variable: The environment variable that holds the key. By default `OPENAI_API_KEY`, which may be unset.
        insecure: Whether the key may go over plain HTTP to a host that is not loopback.
        progress: Called with the share of the work that is done.
        report: Called with a line of text at the start, and about each finished episode and each retry.

    Raises:
        EvaluationStopped: The server has failed, or `max_tokens` is reached. It holds the results so far.
        EmurailError: An argument is invalid, or `out` holds something else.
    """
    if not (isinstance(model, str) and model.strip()):
        raise EmurailError(f"the model is given by its name on the server, not {model!r}")
    _check_counts(1, seeds=1 if seeds is None else seeds, max_turns=1 if max_turns is None else max_turns)
    _check_counts(1, max_reply_tokens=max_reply_tokens, max_prompt_tokens=max_prompt_tokens)
    _check_counts(1, max_episode_tokens=max_episode_tokens, max_tokens=max_tokens)
    _check_counts(0, retries=retries)
    if not (isinstance(temperature, int | float) and 0 <= temperature <= 2):
        raise EmurailError(f"temperature is a number from 0 to 2, not {temperature!r}")
    if not (isinstance(timeout, int | float) and math.isfinite(timeout) and 0 < timeout <= LONGEST_TIMEOUT):
        raise EmurailError(f"timeout is a number of seconds above 0 and up to {LONGEST_TIMEOUT:,}, not {timeout!r}")

    chosen = tasks_named(tasks)
    episodes = [(task, seed) for task in chosen for seed in task.seeds[:seeds]]
    limits = Limits(max_turns, max_reply_tokens, max_prompt_tokens, max_episode_tokens)
    client = ChatClient(
        Endpoint(base_url, key_variable, insecure),
        model,
        reply_tokens=max_reply_tokens,
        temperature=temperature,
        timeout=timeout,
        retries=retries,
        report=report,
    )
    settings = {
        "model": model,
        "task_version": VERSION,
        "temperature": temperature,
        "max_turns": max_turns,
        "max_reply_tokens": max_reply_tokens,
        "max_prompt_tokens": max_prompt_tokens,
        "max_episode_tokens": max_episode_tokens,
    }
    folder = default_folder(model) if out is None else Path(out)
    results = ModelEvaluation(folder, settings, [], len(episodes))
    for task in chosen:  # Before anything is paid for, since a limit cannot be changed on resuming.
        check_first_turns(task, task.seeds[:seeds], limits)
    with open_folder(folder, settings):
        report(f"Each turn is kept in {folder}. An evaluation that is interrupted resumes there.")
        budget = Budget(max_tokens, tokens_paid(folder))
        for task, seed in episodes:
            try:
                episode = ModelEpisode(task, seed, limits, client, budget, folder)
                row = episode.play(lambda share: progress((len(results.episodes) + share) / len(episodes)))
            except (ServerError, BudgetSpent) as error:
                write_json(folder / RESULTS, results.as_dict())
                raise EvaluationStopped(
                    f"{error}\nStopped in {task.name}, seed {seed}, which is not scored. "
                    f"The turns so far are kept in {folder}, and the evaluation resumes there.",
                    results,
                ) from None
            results.episodes.append(
                {"task": task.name, "seed": seed, "score": row["score"]} | task.baselines(seed) | row
            )
            write_json(folder / RESULTS, results.as_dict())
            report(f"{task.name}, seed {seed}: {row['score']:g} after {row['turns']} turns ({row['ended']}).")
            progress(len(results.episodes) / len(episodes))
    return results


def default_folder(model: str) -> Path:
    """Return the folder of a model's evaluation. The name may hold slashes and colons, which a folder's cannot."""
    return FOLDER / (re.sub(r"[^\w.-]+", "-", model, flags=re.ASCII).strip(".-")[:100] or "model")


def _check_counts(least: int, **counts: object) -> None:
    for name, count in counts.items():
        if type(count) is not int or count < least:
            raise EmurailError(f"{name} is a whole number from {least} up, not {count!r}")

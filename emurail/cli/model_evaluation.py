"""`emurail evaluate --model`: its options, and its table of results."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from emurail.cli.console import progress_bar, show, tell

if TYPE_CHECKING:
    from emurail.evaluation import ModelEvaluation


def _count(text: str) -> Any:
    return typer.Option(metavar="N", min=1, help=text)


Model = Annotated[str | None, typer.Option(metavar="NAME", help="A chat model. The options below go with this one.")]
BaseUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Its OpenAI-compatible address, usually ending in /v1. Or set OPENAI_BASE_URL."),
]
KeyVariable = Annotated[
    str | None, typer.Option(metavar="NAME", help="The environment variable with the key. Default: OPENAI_API_KEY.")
]
Insecure = Annotated[
    bool | None, typer.Option("--insecure", help="Let the key go over plain HTTP to a host that is not loopback.")
]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where to keep the turns, and resume. Default: evaluations/MODEL.")
]
Tasks = Annotated[
    str | None, typer.Option(metavar="LIST", help="The tasks to play, such as sokoban,drive. Default: all.")
]
MaxTurns = Annotated[int | None, _count("Turns of an episode. Default: each task's own limit.")]
MaxReplyTokens = Annotated[int | None, _count("Tokens of a reply, with its reasoning. Default: 4096.")]
MaxPromptTokens = Annotated[int | None, _count("Leave the oldest turns out of a longer prompt. Default: 8000.")]
MaxEpisodeTokens = Annotated[int | None, _count("Tokens of an episode, with its prompts. Default: 1000000.")]
MaxTokens = Annotated[int | None, _count("Stop before this many tokens in all. Default: 5000000.")]
Temperature = Annotated[float | None, typer.Option(metavar="T", help="The sampling temperature. Default: 0.")]
Timeout = Annotated[float | None, typer.Option(metavar="SECONDS", help="The wait for a reply. Default: 600.")]
Retries = Annotated[int | None, typer.Option(metavar="N", min=0, help="Repeats of a failed request. Default: 6.")]


def evaluate_and_show(model: str, flags: dict[str, Any], csv: Path | None, as_json: bool) -> None:
    """Evaluate a model, and print the results, also those of an evaluation that stops early."""
    from emurail.control.csv_files import check_table_file
    from emurail.evaluation import EvaluationStopped, evaluate_model

    if csv:
        check_table_file(csv, "table of episodes", ("task", "seed", "score"), ())
    given = {name: value for name, value in flags.items() if value is not None}
    if "tasks" in given:
        given["tasks"] = re.findall("[^,; ]+", given["tasks"])
    try:
        with progress_bar("Playing", 1) as advance:
            results = evaluate_model(model, **given, progress=advance, report=tell)
    except EvaluationStopped as stop:
        _show(stop.results, csv, as_json)
        raise
    _show(results, csv, as_json)
    tell(f"The transcripts and recordings are in {results.folder}.")


def _show(results: "ModelEvaluation", csv: Path | None, as_json: bool) -> None:
    from emurail.control.csv_files import csv_of
    from emurail.language.atomic_writes import write_file

    if as_json:
        print(json.dumps(results.as_dict(), indent=1))
    elif results.episodes:
        show(_table(results))
    if csv and results.episodes:
        write_file(csv, csv_of(results.episodes))
        tell(f"Wrote the episodes to {csv}.")


def _table(results: "ModelEvaluation") -> str:
    from emurail.laws.text import table
    from emurail.world.perception import printable

    rows = [
        ["task", "episodes", "score", "random", "best", "normalised", "idle", "at limit", "turns", "invalid", "tokens"]
    ]
    for row in results.summary:
        normalised = idle = "-"
        if figures := row["normalised"]:
            margin = "" if figures["high"] is None else f" ± {figures['high'] - figures['mean']:.2f}"
            normalised, idle = f"{figures['mean']:z.2f}{margin}", f"{row['idle_normalised']:z.2f}"
        scores = [f"{row['score']:z.0f}", f"{row['random']:z.0f}", f"{row['best']:z.0f} ({row['best_player']})"]
        counts = (row["hit_limit"], row["turns"], row["invalid"], row["prompt_tokens"] + row["reply_tokens"])
        rows.append([row["task"], str(row["episodes"]), *scores, normalised, idle, *(f"{each:,}" for each in counts)])

    model, version = printable(results.settings["model"]), results.settings["task_version"]
    outcome = f"{len(results.episodes)} of {results.planned} episodes finished"
    if results.score is not None:
        outcome = f"mean normalised score {results.score:z.2f}"
    notes = [
        f"{model} on version {version} of the tasks: {outcome}.",
        "Scores are means. Normalised, random has 0 and the best player 1, and doing nothing has what idle shows.",
    ]
    if any(row["tokens_estimated"] for row in results.episodes):
        notes.append("The server did not count all tokens, so some are estimated.")
    if any(row["temperature"] is None for row in results.episodes):
        notes.append("The server rejected the temperature, and used its own.")
    return "\n".join([*table(rows), "", *notes])

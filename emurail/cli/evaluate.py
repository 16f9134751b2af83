"""`emurail evaluate`."""

import json
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from emurail.cli import model_evaluation, options
from emurail.cli.console import announce_compiling, progress_bar, show, tell

if TYPE_CHECKING:
    from emurail.sweeps.results import Estimate


def evaluate(
    controller: Annotated[
        str | None,
        typer.Argument(metavar="[CONTROLLER]", help="A registered name, or FILE.py:Class: a controller or a policy."),
    ] = None,
    worlds: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORLD]...", help="Flatland files, folders of them, or railways. Default: the ladder."),
    ] = None,
    tests: Annotated[
        str | None, typer.Option(metavar="LIST", help="Tests of the ladder, such as 0-4 (the default), 3,8 or all.")
    ] = None,
    seeds: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Episodes for each test. Default: 10, or with --model all of a task's."),
    ] = None,
    first_seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="The number of the first episode. Default: 1.")
    ] = None,
    parameters: options.Parameters = None,
    learnt: options.Learnt = None,
    settings: options.Settings = None,
    observation: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For a Flatland policy: env (default), tree, global, none or FILE.py:Class."),
    ] = None,
    planner: Annotated[bool, typer.Option("--planner/--no-planner", help="Have the planner play too.")] = True,
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Processes. Default: one for each core.")
    ] = None,
    csv: Annotated[Path | None, typer.Option("--csv", metavar="FILE", help="Write a row for each episode.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON, and nothing else.")] = False,
    model: model_evaluation.Model = None,
    base_url: model_evaluation.BaseUrl = None,
    key_variable: model_evaluation.KeyVariable = None,
    insecure: model_evaluation.Insecure = None,
    out: model_evaluation.Out = None,
    tasks: model_evaluation.Tasks = None,
    max_turns: model_evaluation.MaxTurns = None,
    max_reply_tokens: model_evaluation.MaxReplyTokens = None,
    max_prompt_tokens: model_evaluation.MaxPromptTokens = None,
    max_episode_tokens: model_evaluation.MaxEpisodeTokens = None,
    max_tokens: model_evaluation.MaxTokens = None,
    temperature: model_evaluation.Temperature = None,
    timeout: model_evaluation.Timeout = None,
    retries: model_evaluation.Retries = None,
) -> None:
    """Score a controller or a Flatland policy beside the planner, or a language model on a fixed set of tasks.

    A controller plays Flatland's tests, or your own railways. With --model, a chat model plays in text instead.
    """
    for_model: dict[str, Any] = {
        "base_url": base_url,
        "key_variable": key_variable,
        "insecure": insecure,
        "out": out,
        "tasks": tasks,
        "max_turns": max_turns,
        "max_reply_tokens": max_reply_tokens,
        "max_prompt_tokens": max_prompt_tokens,
        "max_episode_tokens": max_episode_tokens,
        "max_tokens": max_tokens,
        "temperature": temperature,
        "timeout": timeout,
        "retries": retries,
    }
    options.only_with("--model", model is not None, **for_model)
    if (controller is None) == (model is None):
        raise typer.BadParameter("give either a CONTROLLER, or --model and the name of a language model")
    if csv and (csv.is_dir() or not csv.parent.is_dir()):
        raise typer.BadParameter(f"{csv} cannot be written", param_hint="--csv")
    announce_compiling()
    if model is not None:
        options.refuse(
            "is for a controller, and not for --model",
            tests=tests,
            first_seed=first_seed is not None,
            param=parameters,
            load_learning=learnt,
            set=settings,
            observation=observation,
            no_planner=not planner,
            workers=workers,
        )
        model_evaluation.evaluate_and_show(model, {**for_model, "seeds": seeds}, csv, as_json)
        return

    from emurail import evaluation
    from emurail.control.csv_files import csv_of
    from emurail.language.atomic_writes import write_file
    from emurail.laws.text import table
    from emurail.sweeps.results import with_margin
    from emurail.world.perception import printable

    with progress_bar("Playing", 1) as advance, redirect_stdout(sys.stderr):  # Policies print.
        results = evaluation.evaluate(
            controller,
            worlds or (),
            tests=None if tests is None else _tests(tests),
            seeds=seeds or 10,
            first_seed=1 if first_seed is None else first_seed,
            parameters=options.settings_of(parameters, "--param"),
            learnt=learnt,
            observation=observation,
            settings=options.settings_of(settings),
            planner=planner,
            workers=workers,
            progress=lambda done, total: advance(done / total),
        )
    if as_json:
        print(json.dumps({"summary": results.summary, "episodes": results.episodes}, indent=1))
    else:
        rows = [["", "", "episodes", "arrived %", "reward", "deadlocked %", "CPU-seconds"]]
        for row in results.summary:
            figures = map(with_margin, (_percent(row["arrived"]), row["reward"], _percent(row["deadlocked"])))
            names = map(printable, (row["group"], row["player"]))
            rows.append([*names, str(row["episodes"]), *figures, f"{row['seconds']['mean']:.2f}"])
        show("\n".join(table(rows)))
        show("\nMeans over the episodes, ± the margin of their 95% confidence interval. The reward is normalised.")
    if csv:
        write_file(csv, csv_of(results.episodes))
        tell(f"Wrote the episodes to {csv}.")


def _percent(share: "Estimate") -> Any:
    return {name: value * 100 if isinstance(value, float) else value for name, value in share.items()}


def _tests(text: str) -> list[str | int]:
    from emurail.generator.config import PRESETS, preset_number

    tests: list[str | int] = []
    for part in re.split("[,; ]+", f"0-{len(PRESETS) - 1}" if text.casefold() == "all" else text.strip()):
        if found := re.fullmatch(r"(\w*\d)(?:-|\.\.)(\w+)", part):
            first, last = sorted(map(preset_number, found.groups()))
            tests += range(first, last + 1)
        elif part:
            tests.append(part)
    return tests

"""The results of trials, for people to read."""

from collections.abc import Sequence

from emurail.control.trials import Summary, TrialResult, summarise
from emurail.laws.text import figure, table
from emurail.world.view import Board, Row
from emurail.world.world import World

MOST_ROWS = 20  # Past this many trials, only their statistics are shown.
MOST_SCORES = 50  # Past this many elements, their scores are left to --json and --csv.
LEARNING_TRIALS = 100  # From this many on, the last tenth has a mean of its own, to show what has been learnt.
STATISTICS = ("mean", "std", "min", "max")


def report(name: str, results: Sequence[TrialResult], world: World) -> list[str]:
    """The lines of a run's report. `world` is as the last trial left it."""
    first, (metrics, scores) = results[0], _summaries(results)
    if len(results) == 1:
        rows = _figures(first, scores)
        heading = f"{name}, seed {first['seed']}: ended at {world.when(first['tick'])}, as {first['ended']}."
        figures = [f"  {line}" for line in table([*rows, ["digest", first["digest"]]])]
        return [heading, *figures, *(alarm["text"] for alarm in first["alarms"]), *world.findings()]
    lines = [f"{name}: {len(results)} trials, with seeds {first['seed']} to {results[-1]['seed']}."]
    if len(results) <= MOST_ROWS:
        lines += [
            "",
            *table(
                [
                    ["seed", "time" if world.clock else "tick", *metrics],
                    *(_row(each, metrics, world) for each in results),
                ]
            ),
        ]
        lines += [f"Seed {each['seed']}. {alarm['text']}" for each in results for alarm in each["alarms"]][:MOST_ROWS]
    late = results[-(len(results) // 10) :] if len(results) >= LEARNING_TRIALS else []
    lines += _statistics("metric", metrics, summarise(late), len(late))
    return lines + _statistics("score of", scores, summarise(late, "scores"), len(late))


def report_boards(results: Sequence[TrialResult], world: World) -> list[Board]:
    """The figures of `report` as tables for the page."""
    first, (metrics, scores) = results[0], _summaries(results)
    if len(results) == 1:
        figures = Board(f"Results, seed {first['seed']}", (), [Row(cells) for cells in _figures(first, scores)])
        notes = [Row([line]) for line in (*(alarm["text"] for alarm in first["alarms"]), *world.findings()) if line]
        return [figures, Board("Findings", (), notes, is_alarm=bool(first["alarms"]))] if notes else [figures]
    titles = {f"Results of {len(results):,} trials": metrics, "Scores": scores}
    return [
        Board(title, ("", *STATISTICS), [Row([name, *map(figure, each.values())]) for name, each in summary.items()])
        for title, summary in titles.items()
        if summary
    ]


def _summaries(results: Sequence[TrialResult]) -> tuple[Summary, Summary]:
    """The statistics of the metrics, and of those elements' scores that are worth listing."""
    metrics, scores = summarise(results), summarise(results, "scores")
    is_a_metric = [*scores.values()] == [metrics.get("score")]  # The only agent has its row already.
    return metrics, {} if is_a_metric or len(scores) > MOST_SCORES else scores


def _figures(trial: TrialResult, scores: Summary) -> list[list[str]]:
    rows = [[metric, figure(value)] for metric, value in trial["metrics"].items()]
    return rows + [[f"score of {element}", figure(trial["scores"][element])] for element in scores]


def _row(trial: TrialResult, metrics: Summary, world: World) -> list[str]:
    figures = (figure(trial["metrics"][name]) if name in trial["metrics"] else "" for name in metrics)
    return [str(trial["seed"]), world.timestamp(trial["tick"]), *figures]


def _statistics(heading: str, summary: Summary, lately: Summary, late_trials: int) -> list[str]:
    rows = [
        [name, *map(figure, figures.values()), figure(lately[name]["mean"]) if name in lately else ""]
        for name, figures in summary.items()
    ]
    return ["", *table([[heading, *STATISTICS, f"mean of last {late_trials}"], *rows])] if rows else []

"""`emurail replay`."""

import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext, redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emurail.cli import options
from emurail.cli.console import announce_compiling, show, show_trace, tell
from emurail.errors import EmurailError

if TYPE_CHECKING:
    from emurail.cli.replay_output import DiagramWriter, ReplayWriter
    from emurail.control.persistence.journal import Entry
    from emurail.control.persistence.replay import Replay
    from emurail.control.runtime import Trace
    from emurail.world.world import World


def _open_recording(file: Path, trace: "Trace | None") -> tuple["Replay", Iterator["Entry"], bool]:
    """Return a replay, the entries for it, and whether the file is a server's journal.

    A journal starts from the save with the same number, and continues in the next journal.
    """
    from emurail.control.persistence.journal import is_recording, read_entries
    from emurail.control.persistence.replay import Replay, uncontrolled
    from emurail.language.blueprint import Blueprint
    from emurail.server.storage.state_folder import StateFolder

    if not (file.is_file() and is_recording(file)):
        hint = (
            "emurail run --record FILE makes one, and a server has one for each save, in journal/ of its state folder."
        )
        raise EmurailError(f"{file}: {'this is no recording' if file.exists() else 'there is no such file'}. {hint}")
    first = next(read_entries(file), None)
    if first is None:
        raise EmurailError(f"{file}:1: the recording is cut short in its first line")
    load = partial(uncontrolled, trace=trace)
    if "save" not in first.fields:
        return Replay(load), read_entries(file), False
    state, number = StateFolder(file.resolve().parent.parent), int(file.stem) if file.stem.isdecimal() else -1
    is_in_state_folder = file.resolve() == state.journal(number)
    if "world" in first.fields:
        replay = Replay(load)
    elif is_in_state_folder and number in state.saves():
        replay = Replay(load, load(Blueprint.read(state.saves()[number])))
    else:
        raise EmurailError(f"{file} is a server's journal. It replays only within its state folder, beside its save.")

    def on_break(entry: "Entry") -> None:
        tell(f"{entry.place}: the journal before this one has been thinned out. Replay this file for the rest.")

    return (
        replay,
        replay.unbroken(state.entries_since(number) if is_in_state_folder else read_entries(file), on_break),
        True,
    )


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording, or a journal in a server's state folder.")],
    tick: Annotated[int | None, typer.Option("--tick", "--ticks", metavar="N", min=0, help="Stop at tick N.")] = None,
    trial: Annotated[int | None, typer.Option(metavar="N", min=1, help="Stop in the Nth trial, or at its end.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Save the world where the replay stops.")] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Tell what happens, tick by tick.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON, and nothing else.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="OUT", help="Write a page that plays it, as one file.")] = None,
    gif: Annotated[Path | None, typer.Option(metavar="OUT", help="Write an animation of it.")] = None,
    diagram: Annotated[Path | None, typer.Option(metavar="OUT", help="Write a time-distance diagram, as SVG.")] = None,
    between: Annotated[
        tuple[str, str] | None, typer.Option(metavar="FROM TO", help="The stations at the ends of the diagram's line.")
    ] = None,
    first: Annotated[
        int | None, typer.Option("--from", metavar="N", min=0, help="Start the page, animation or diagram at tick N.")
    ] = None,
    view: options.View = None,
    speech: Annotated[bool, typer.Option("--speech", help="Let the page show what was said.")] = False,
) -> None:
    """Run a recording again without its controllers, and check every digest."""
    from emurail.language.atomic_writes import check_save_folder
    from emurail.laws.text import counted, figure, table

    opened: list[Replay] = []

    def traced(tick: int, line: str) -> None:
        show_trace(opened[0].clock if opened else None, tick, line)

    options.only_with("--html, --gif or --diagram", html or gif or diagram, from_=first)
    options.only_with("--diagram", diagram, between=between)
    options.only_with("--gif", gif, view=view)
    options.only_with("--html", html, speech=speech or None)
    if first and tick is not None and first > tick:
        raise typer.BadParameter(f"tick {first} comes after --tick {tick}, where the replay stops", param_hint="--from")
    if save:
        check_save_folder(save)
    writers: list[ReplayWriter | DiagramWriter] = []
    if html or gif or diagram:
        from emurail.cli import replay_output

        writers += [replay_output.ReplayWriter(html, gif, first or 0, view, speech)] if html or gif else []
        writers += [replay_output.DiagramWriter(diagram, between, first or 0)] if diagram else []

    def watch(world: "World", trial: int) -> None:
        for writer in writers:
            writer.take(world, trial)

    announce_compiling()
    with redirect_stdout(sys.stderr) if as_json else nullcontext():
        run, entries, is_journal = _open_recording(file, traced if trace else None)
        opened.append(run)
        has_stopped = run.run_to(entries, tick, trial, watch if writers else None)
    simulation = run.simulation
    if not has_stopped and (tick is not None or run.trial < (trial or 0)):
        where = simulation.world.when()
        if run.trial > 1:
            where += f" of trial {run.trial}"
        raise EmurailError(f"{file} does not come to the moment that was asked for. It ends at {where}.")
    for writer in writers:
        writer.write()
    metrics = simulation.metrics()
    if as_json:
        outcome = {"seed": simulation.world.seed, "tick": simulation.tick, "digest": simulation.digest()}
        print(json.dumps({**outcome, "metrics": metrics, "ticks": run.ticks, "checked": run.checked}, indent=1))
    else:
        rows = [*([name, figure(value)] for name, value in metrics.items()), ["digest", simulation.digest()]]
        show(f"Replayed {counted(run.ticks, 'tick')}, to {simulation.world.when()}. All {run.checked:,} digests match.")
        show("\n".join(f"  {line}" for line in table(rows)))
    if save:
        simulation.save(save)
        tell(f"Saved {simulation.world.when()} in {save}.")
    if not (has_stopped or run.is_ended):
        unchecked = f"{file} is cut short, or is still being written, so tick {simulation.tick} is not checked."
        if not is_journal:
            raise EmurailError(unchecked)
        tell(unchecked)

"""`emurail train`."""

import json
import shlex
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emurail.cli.console import announce_compiling, progress_bar, show, tell
from emurail.errors import EmurailError

if TYPE_CHECKING:
    from emurail.learn import Training
    from emurail.learn.training_run import ProgressUpdate


def train(
    config: Annotated[str, typer.Argument(metavar="CONFIG", help="A YAML file, or the name of a bundled training.")],
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as frames=1e6 or set.vision=0.2.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write, and to resume from. trainings/NAME by default.")
    ] = None,
    reward: Annotated[
        str | None, typer.Option(metavar="FILE.py:NAME", help="A reward function, in place of the usual rewards.")
    ] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Start over, in place of the training in that folder.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON, and nothing else.")] = False,
) -> None:
    """Train a policy by MAPPO. Ctrl-C stops it, and the same command goes on."""
    from emurail import learn
    from emurail.control.persistence.learned_state import POLICY
    from emurail.laws.text import figure
    from emurail.learn.checkpoints import CHECKPOINT, CURVE, RESULTS

    _refuse_a_world(config)
    overrides = [*(overrides or ()), *([f"reward={json.dumps(reward)}"] if reward else ())]
    out = out or Path("trainings", Path(config).stem)
    training, usual_handler = learn.read_training(config, overrides), signal.getsignal(signal.SIGINT)
    stops: list[int] = []

    def stop_soon(number: int, frame: object) -> None:
        stops.append(number)
        signal.signal(signal.SIGINT, usual_handler)

    def on_progress(update: "ProgressUpdate") -> None:
        if stops:
            raise KeyboardInterrupt
        # Until the first round there is nothing to lose, and after the last there is no round to wait for.
        signal.signal(signal.SIGINT, stop_soon if update.done < 1 else usual_handler)
        advance(update.done)
        if update.is_exam:
            tell(f"{update.frames:>13,} frames: {update.headline} {figure(update.value)} on unseen seeds")

    announce_compiling()
    if (out / CHECKPOINT).exists() and not fresh:
        tell(f"Resuming from {out / CHECKPOINT}.")
    try:
        with progress_bar("Training", 1) as advance:
            metrics = learn.train(config, overrides, out, on_progress, fresh=fresh)
    except KeyboardInterrupt:
        caveat = ", without --fresh," if fresh else ""
        tell(f"Stopped, and saved in {out}. The same command{caveat} goes on from there.")
        raise typer.Exit(128 + signal.SIGINT) from None
    results = json.loads((out / RESULTS).read_bytes())
    if as_json:
        print(json.dumps(results, indent=1))
    else:
        show(f"{results['frames']:,} frames in {results['cpu_seconds']:,.0f} CPU-seconds, on {results['device']}.")
        show(f"Means over {training.episodes} unseen seeds:")
        show("\n".join(f"  {name:{max(map(len, metrics))}}  {figure(value)}" for name, value in metrics.items()))
    tell(f"The learning curve is {out / CURVE}. To use the policy:\n  {_run_command(training, out / POLICY)}")


def _refuse_a_world(config: str) -> None:
    from emurail.configs.loader import bundled_configs
    from emurail.language.source_files import SUFFIX, bundled_worlds, world_files

    path, name = Path(config), config.casefold()
    is_world = name in bundled_worlds() or (path.is_dir() and world_files(path))
    if name.endswith(SUFFIX) or (is_world and not path.is_file() and name not in bundled_configs("trainings")):
        raise EmurailError(
            f"{config} is a world, and train takes a YAML file of settings for MAPPO. Other controllers learn as they "
            f"run: emurail run {shlex.quote(config)} --controller qlearning --trials 300 --export-learning FILE"
        )


def _run_command(training: "Training", policy: Path) -> str:
    from emurail.language.source_files import worlds_in
    from emurail.language.value_formatting import value_text

    if training.world and len(worlds_in(training.world)) > 1:
        return shlex.join(["emurail", "evaluate", "mappo", training.world, "--load-learning", str(policy)])
    words = ["emurail", "run", training.world or "WORLD"]
    for choice in [f"{agent}=mappo" for agent in training.agents] or ["mappo"]:
        words += ["--controller", choice]
    last_stage = training.stages[-1] if training.world else {}  # That of generated maps may suit no other.
    for key, value in {**training.set, **last_stage}.items():
        if not key.casefold().startswith("rewards."):  # They change nothing that it does.
            words += ["--set", f"{key}={value_text(value)}"]
    return shlex.join([*words, "--load-learning", str(policy)])

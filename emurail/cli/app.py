"""The list of commands. Each has a module of its name, with a trailing `_` where Python has taken the name.

A command imports what it needs when it runs, so that --help answers at once.
"""

from typing import Annotated

import typer

from emurail.cli import (
    accounts,
    check,
    console,
    course,
    evaluate,
    export,
    generate,
    import_,
    learnt,
    list_,
    mcp,
    new,
    replay,
    results,
    run,
    serve,
    show,
    sweep,
    train,
    trajectory,
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        console.show(f"emurail {version('emurail')}")
        raise typer.Exit


@app.callback()
def emurail(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """A world server: railways and rooms written as text, driven by programs or by telnet."""


app.command()(serve.serve)
app.command()(mcp.mcp)
app.command()(run.run)
app.command()(replay.replay)
app.command()(learnt.learnt)
app.command()(sweep.sweep)
app.add_typer(accounts.app, name="accounts")
app.command()(results.results)
app.command()(check.check)
app.command("show")(show.draw)
app.command()(new.new)
app.command("list")(list_.list_)
app.command()(generate.generate)
app.command("import")(import_.import_)
app.command()(export.export)
app.command()(course.course)
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(trajectory.trajectory)

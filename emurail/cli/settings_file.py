"""A YAML file that stands in for a command's flags."""

from pathlib import Path

import typer

from emurail.configs.yaml_nodes import ConfigNode, by_name, read_file
from emurail.errors import EmurailError, suggestion
from emurail.language.source_files import as_found, bundled_worlds, exists, typed_path

PATHS = ("world", "state", "tls-cert", "tls-key", "record", "load-learning")  # Relative to the file's folder.
INPUTS = ("world", "tls-cert", "tls-key", "load-learning")
PAIRS = ("set", "param", "controller")  # They take a mapping too.
LISTS = ("web-name",)


def _value(name: str, given: ConfigNode) -> object:
    """Convert a setting to the text, or list of texts, that its flag would be given."""
    if name in PAIRS and given.pairs is not None:
        return [f"{key}={each.text.strip()}" for key, each in given.pairs]
    if name in (*PAIRS, *LISTS) and given.is_nothing:
        return []
    if name in (*PAIRS, *LISTS):
        return [each.text.strip() for each in ([given] if given.items is None else given.items)]
    if not (text := given.text.strip()) or given.is_nothing:
        raise given.error(f"{name} has no value")
    if name not in PATHS:
        return text
    try:
        beside = typed_path(text, given.folder)
    except EmurailError as error:
        raise given.error(f"{name}: {error}") from None
    if name in INPUTS and text.casefold() not in bundled_worlds():
        beside = as_found(beside)
    return str(beside) if name != "world" or exists(beside) else text


def read_settings(path: Path, context: typer.Context) -> dict[str, object]:
    """The default of each of the command's parameters that the file gives."""
    known = {each.opts[0].removeprefix("--"): each for each in context.command.params if each.name != "config"}
    defaults = {}
    for name, given in by_name(read_file(as_found(path), "port: 4000")).items():
        if name not in known:
            raise given.error(f"there is no setting called {name[:40]}. {suggestion(name, known, most=30)}")
        parameter, value = known[name], _value(name, given)
        try:
            defaults[parameter.name or name] = parameter.process_value(context, value)
        except typer.BadParameter as error:
            raise given.error(f"{name}: {error.message}") from None
    return defaults

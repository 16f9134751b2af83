"""Writes settings as plain data or as YAML. `read_config` reads either back to equal settings."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emurail.configs.field_conversion import free_scalar
from emurail.configs.yaml_nodes import BULLETS, spelt
from emurail.language.lookalike_characters import OTHER_QUOTES

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


def config_values(config: "DataclassInstance") -> dict[str, Any]:
    return {spelt(each.name): _plain(getattr(config, each.name)) for each in fields(config) if each.init}


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return str(value) if isinstance(value, Path) else value


def config_text(config: "DataclassInstance") -> str:
    import yaml

    class Writer(yaml.SafeDumper):
        def write_text(self, text: str) -> yaml.Node:
            is_plain = free_scalar(text) == text and text.casefold() != "null" and text.isprintable()
            style = None if is_plain and not text.startswith((*OTHER_QUOTES, *BULLETS)) else '"'
            return self.represent_scalar("tag:yaml.org,2002:str", text, style)

        def write_list(self, items: list[object]) -> yaml.Node:
            return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)

    Writer.add_representer(str, Writer.write_text)
    Writer.add_representer(list, Writer.write_list)
    return yaml.dump(config_values(config), Dumper=Writer, sort_keys=False, allow_unicode=True, width=120)

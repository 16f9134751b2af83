"""Reads YAML settings files, such as those of trainings and sweeps, into frozen dataclasses. See `read_config`.

A field's type may be an int, float, bool, str, Path or Literal; `X | None`; `tuple[X, ...]`, for which a single value
counts as a list of one; `X | tuple[X, ...]`; or `Mapping[str, X]`. `Mapping[str, object]` holds scalars and lists, and
its nested keys are joined with dots. A field's metadata may give the bounds `least` and `most`, or be `WORLD` for a
field that names a world. Paths are made absolute.
"""

from emurail.configs.field_conversion import WORLD
from emurail.configs.loader import Overrides, Source, bundled_configs, description_of, locate_config, read_config
from emurail.configs.serializer import config_text, config_values

__all__ = [
    "WORLD",
    "Overrides",
    "Source",
    "bundled_configs",
    "config_text",
    "config_values",
    "description_of",
    "locate_config",
    "read_config",
]

"""Settings in YAML, read into frozen dataclasses.

A field is an int, float, bool, str, Path or Literal; `X | None`; `tuple[X, ...]`, for which a lone value is a list of
one; `X | tuple[X, ...]`; or `Mapping[str, X]`. `Mapping[str, object]` holds scalars and lists, and its nested keys are
joined with dots. A field's metadata may give `least` and `most`, or be `WORLD`. Paths come out absolute.
"""

from emurail.configs.loader import Overrides, Source, bundled_configs, description_of, locate_config, read_config
from emurail.configs.serializer import config_text, config_values
from emurail.configs.values import WORLD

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

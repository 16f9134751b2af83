"""The generator's options, their validation, and the presets."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Real
from typing import Any

from emurail.errors import EmurailError, suggestion
from emurail.language.world_fields import LARGEST_SEED
from emurail.laws.rail.model.grid_layout import LARGEST_SIDE

RANGES = {
    "width": (1, LARGEST_SIDE),
    "height": (1, LARGEST_SIDE),
    "cities": (2, 2_000),
    "trains": (1, 100_000),
    "platforms": (2, 16),
    "rails": (1, 16),
    "stops": (0, 100),
    "breakdown_interval": (0, 10**9),
    "seed": (0, LARGEST_SEED),
}
RING, FLATLAND = LAYOUTS = ("ring", "flatland")


@dataclass(frozen=True)
class GeneratorConfig:
    """The options of one generated railway. `generate` describes them."""

    width: int = 40
    height: int = 30
    cities: int = 4
    trains: int = 12
    platforms: int = 4  # At most, in one city.
    rails: int = 2  # Between two cities.
    speeds: Sequence[Any] = ("1", "1/2", "1/3", "1/4")  # Equally likely.
    stops: int = 0  # At most, on one journey.
    exact_platforms: bool = False
    bridges: float = 0  # The share of crossings that are level-free.
    breakdown_interval: int = 0  # Mean ticks between one train's breakdowns; 0 for none.
    seed: int = 0
    single_track: float = 0  # The share of lines that have one rail, where the others have two.
    layout: str = RING


# Flatland 3's second round: trains, width, height, cities and the interval of breakdowns.
_TESTS = [
    *[(7, 30, 30, 2, 540), (10, 30, 30, 2, 900), (20, 30, 30, 3, 1800), (50, 30, 35, 3, 4500), (80, 35, 30, 5, 7200)],
    *[(80, 45, 35, 7, 7200), (80, 40, 60, 9, 7200), (80, 60, 40, 13, 7200), (80, 60, 60, 17, 7200)],
    *[(100, 80, 120, 21, 9000), (100, 100, 80, 25, 9000), (200, 100, 100, 29, 18000), (200, 150, 150, 33, 18000)],
    *[(400, 150, 150, 37, 36000), (425, 158, 158, 41, 36000)],
]
PRESETS = [
    GeneratorConfig(width, height, cities, trains, breakdown_interval=interval, layout=FLATLAND)
    for trains, width, height, cities, interval in _TESTS
]


def make_config(preset: int | str | None, given: dict[str, Any]) -> GeneratorConfig:
    """Return the validated options: those of a preset, or the defaults, overridden by `given`."""
    for name in given.keys() - vars(GeneratorConfig()).keys():
        raise EmurailError(f"a railway has no {name} to choose. {suggestion(name, vars(GeneratorConfig()), most=20)}")
    given = {name: value for name, value in given.items() if value is not None}
    config = replace(GeneratorConfig() if preset is None else PRESETS[preset_number(preset)], **given)
    wholes: dict[str, Any] = {name: _whole(name, getattr(config, name)) for name in RANGES}
    config = replace(config, **wholes)
    if preset is None and "cities" not in given:
        config = replace(config, cities=max(2, int((config.width * config.height) ** 0.5 / 7)))
    if config.platforms % 2:
        raise EmurailError(f"platforms come in pairs, so there cannot be {config.platforms}")
    if config.exact_platforms not in (True, False):  # Any text would count as yes.
        raise EmurailError(f"exact platforms is yes or no, not {config.exact_platforms!r}")
    for name, share in {"bridges": config.bridges, "single track": config.single_track}.items():
        if not (isinstance(share, Real) and 0 <= float(share) <= 1):
            raise EmurailError(f"{name} is a share from 0 to 1, not {share!r}")
    return replace(config, speeds=_speeds(config.speeds), layout=_layout(config, "layout" in given))


def _layout(config: GeneratorConfig, is_given: bool) -> str:
    layout = RING if config.single_track and not is_given else str(config.layout).strip().casefold()
    if layout not in LAYOUTS:
        raise EmurailError(f"the layout is {RING} or {FLATLAND}, not {config.layout!r}")
    if layout == FLATLAND and config.single_track:
        raise EmurailError(f"single track goes with the layout {RING}. Flatland draws each city's rails at random.")
    if layout == RING and config.rails > 2:
        raise EmurailError(f"a {RING} has 1 or 2 rails, not {config.rails}. The layout {FLATLAND} can have more.")
    return layout


def preset_number(name: int | str) -> int:
    """Return the number of a test, given as that or by a name such as "test3"."""
    number = str(name).casefold().removeprefix("test").lstrip("-_ ")
    if not (number.isdecimal() and len(number) <= 2 and int(number) < len(PRESETS)):
        raise EmurailError(f"there is no preset {name}. They are test0 to test{len(PRESETS) - 1}.")
    return int(number)


def _whole(name: str, value: Any) -> int:
    least, most = RANGES[name]
    if not (hasattr(value, "__index__") and least <= operator.index(value) <= most):
        raise EmurailError(f"{name.replace('_', ' ')} must be a whole number from {least} to {most:,}, not {value!r}")
    return operator.index(value)


def _speeds(given: Any) -> list[Fraction]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = str(given).split(",")
    texts = [str(each).strip() for each in given]
    try:
        speeds = [Fraction(text).limit_denominator(10**6) if "e" not in text.lower() else Fraction() for text in texts]
    except (ValueError, ZeroDivisionError):
        speeds = []
    if not speeds or not all(Fraction(1, 1000) <= speed <= 1 for speed in speeds):
        raise EmurailError(f"speeds are numbers from 1/1000 to 1, such as 1,1/2,0.25, not {','.join(texts)[:60]!r}")
    return speeds

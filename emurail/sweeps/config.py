"""A sweep's settings, and their expansion into one combination of values for each condition."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from emurail.configs.field_conversion import free_value, path_from
from emurail.configs.yaml_nodes import ConfigNode, spelt
from emurail.errors import EmurailError
from emurail.language.source_files import exists, worlds_in
from emurail.language.value_formatting import value_text

SHELF = "sweeps"
MOST_JOBS = 100_000
VARIANT = "variant"
NAMED = ("train", "world", "controller")  # These get a column in the results even if they do not vary.

Label = str | int | float
Changes = Mapping[str, ConfigNode]


@dataclass(frozen=True)
class Sweep:
    """The settings of a sweep, as in its YAML file. The manual's page on sweeps describes each key.

    Values of type `ConfigNode` are parsed later, as settings of a run or a training. They keep their line and folder,
    for error messages and relative paths.
    """

    worlds: tuple[ConfigNode, ...] = ()
    controllers: tuple[ConfigNode, ...] = ()
    train: tuple[ConfigNode, ...] = ()
    set: Changes = field(default_factory=dict)
    param: Changes = field(default_factory=dict)
    overrides: Changes = field(default_factory=dict)
    variants: Mapping[str, Changes] = field(default_factory=dict)
    seeds: int | tuple[int, ...] = field(default=5, metadata={"least": 0, "most": 2**62})
    trials: tuple[ConfigNode, ...] = ()
    last: tuple[ConfigNode, ...] = ()
    ticks: tuple[ConfigNode, ...] = ()
    load_learning: tuple[ConfigNode, ...] = ()
    freeze: tuple[ConfigNode, ...] = ()
    files: tuple[Path, ...] = ()
    metrics: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.seeds:
            raise EmurailError("there are no seeds. Give their number, or a list of them.")
        if isinstance(self.seeds, tuple) and len({*self.seeds}) < len(self.seeds):
            raise EmurailError("a seed is listed twice")
        seeds = self.seeds if isinstance(self.seeds, int) else len(self.seeds)
        jobs = math.prod(map(len, self.axes().values())) * max(1, len(self.variants)) * seeds
        if jobs > MOST_JOBS:
            count = f"{jobs:,}" if jobs < 10**15 else "far too many"
            raise EmurailError(f"this makes {count} jobs, and a sweep has at most {MOST_JOBS:,}. Split it.")

    @property
    def seed_list(self) -> Sequence[int]:
        return range(self.seeds) if isinstance(self.seeds, int) else self.seeds

    def axes(self) -> dict[str, Sequence[ConfigNode]]:
        """Return the values to try for each setting, under the key that a run or a training uses for it."""
        own = {"train": self.train, "world": _with_folders_opened(self.worlds), "controller": self.controllers}
        own |= {spelt(name): getattr(self, name) for name in ("trials", "last", "ticks", "load_learning", "freeze")}
        axes: dict[str, Sequence[ConfigNode]] = {key: values for key, values in own.items() if values}
        for prefix, changes in (("set.", self.set), ("param.", self.param), ("", self.overrides)):
            for key, given in changes.items():
                if given.items == []:
                    raise given.error(f"{key} has no values to try. An empty list is written [[]].")
                if spelt(prefix + key) in map(spelt, axes):
                    raise given.error(f"{prefix}{key} is given twice")
                axes[_normalised(prefix + key)] = given.items or [given]
        return axes


def _with_folders_opened(worlds: Sequence[ConfigNode]) -> tuple[ConfigNode, ...]:
    """Replace each folder of Flatland files by those files."""
    opened = []
    for given in worlds:
        folder = path_from(given.scalar, given.folder) if given.is_scalar and given.scalar else None
        files = worlds_in(folder) if folder and exists(folder) and folder.is_dir() else []
        names = [Path(given.scalar, Path(file).relative_to(folder)) for file in files if folder and file != folder]
        opened += [replace(given, scalar=name.as_posix(), is_quoted=True) for name in names] or [given]
    return tuple(opened)


def _normalised(key: str) -> str:
    """Normalise a key up to its first dot. The rest may hold a label, in which - and _ differ."""
    name, dot, rest = key.partition(".")
    return f"{spelt(name)}{dot}{rest}"


class Combination(NamedTuple):
    """One point in the sweep's grid: its labels in the results, and the settings that it changes."""

    labels: dict[str, Label]  # By column.
    changes: dict[str, ConfigNode]


def combinations(sweep: Sweep) -> Iterator[Combination]:
    """Yield every combination of the axes and variants, in the order of the result table's rows."""
    axes = sweep.axes()
    varied = [key for key, values in axes.items() if len(values) > 1]
    _check_for_repeats(axes)
    _check_for_clashes(sweep.variants, varied)
    for values, variant in itertools.product(itertools.product(*axes.values()), sweep.variants or [""]):
        changes = dict(zip(axes, values, strict=True))
        for key, given in sweep.variants.get(variant, {}).items():
            key = _normalised(key)
            changes.pop(key, None)  # The later of two changes wins.
            changes[key] = given
        labels = {key: label_of(changes[key]) for key in (*NAMED, *varied) if key in changes}
        yield Combination(labels | ({VARIANT: variant} if sweep.variants else {}), changes)


def _check_for_repeats(axes: Mapping[str, Sequence[ConfigNode]]) -> None:
    for key, values in axes.items():
        seen = set[Label]()
        for given in values:
            if (label := label_of(given)) in seen:
                raise given.error(f"{label} is listed twice for {key}")
            seen.add(label)


def _check_for_clashes(variants: Mapping[str, Changes], varied: Sequence[str]) -> None:
    """Reject a variant that overrides a varied key, because that key's column would show a value that was not used."""
    for name, changes in variants.items():
        for key, given in changes.items():
            if any(f"{spelt(other)}.".startswith(f"{spelt(key)}.") for other in varied):
                raise given.error(f"the variant {name} sets {key}, for which the sweep has a list of values too")


def label_of(given: ConfigNode) -> Label:
    """Return a value as the results show it."""
    if given.pairs:
        return " ".join(f"{key}={label_of(each)}" for key, each in given.pairs)
    if given.items is not None:
        return f"[{', '.join(str(label_of(each)) for each in given.items)}]"
    value = free_value(given)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return "none" if value is None else value_text(value)


def title_of(labels: Mapping[str, Label]) -> str:
    """Return a condition's name for messages."""
    return ", ".join(str(label) if key in (*NAMED, VARIANT) else f"{key}={label}" for key, label in labels.items())

"""A settings class with a field of every kind, and reading a file into it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from helpers import write

from emurail.configs import WORLD, read_config


@dataclass(frozen=True)
class Study:
    world: str = field(metadata=WORLD)
    frames: int = field(default=10, metadata={"least": 1, "most": 10**9})
    learning_rate: float = 0.1
    anneal: bool = False
    note: str = ""
    out: Path | None = None
    device: Literal["auto", "cpu"] = "auto"
    hidden: tuple[int, ...] = (8,)
    set: Mapping[str, object] = field(default_factory=dict)
    variants: Mapping[str, Mapping[str, object]] = field(default_factory=dict)


def read(text, *overrides):
    return read_config(Study, write("s/study.yaml", text), overrides, shelf="trainings")

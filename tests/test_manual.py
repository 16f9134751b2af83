"""The manual's whole examples work as they are printed."""

import re
from pathlib import Path

import pytest
from conftest import load_text, step

PAGES = sorted((Path(__file__).parents[1] / "docs").glob("*.md"))


def examples(language):
    found = ((page, re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)) for page in PAGES)
    return [pytest.param(text, id=page.stem) for page, texts in found for text in texts]


@pytest.mark.parametrize("text", examples("emud"))
def test_a_world_loads_without_warnings_and_runs(text):
    simulation = load_text(text)
    assert simulation.blueprint.warnings == []
    assert step(simulation, 25).tick == 25


@pytest.mark.parametrize("text", examples("python"))
def test_a_program_runs_its_world_to_the_end(text):
    names = {"__name__": "example"}
    exec(text, names)
    assert names["world"].ended

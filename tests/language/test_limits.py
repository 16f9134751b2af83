"""Past each limit that the manual states there is a refusal that names it, and up to it there is none."""

from pathlib import Path

import msgpack
import pytest
from helpers import ROOT, load_text

import emurail
from emurail.flatland import world_of
from emurail.world.actions import Screen

MANUAL = (ROOT / "docs/worlds.md").read_text("utf-8")


def railway(*rows, more=""):
    drawing = "\n".join(rows)
    return f'WORLD {{ LAWS rail }} ZONE z {{ MAP """\n{drawing}\n""" {more} }}'


def nested_blocks(depth):
    return "WORLD { } SETUP { " + "IF { THAT yes " * (depth - 1) + "LET (a = 1)" + " }" * depth


def metric(expression):
    return f"WORLD {{ }} METRIC m {{ VALUE {expression} }}"


def many_targets(count):
    trains = " ".join(f"TRAIN {{ START 0,1  TARGET {each // 2000},{each % 2000} }}" for each in range(count))
    return railway(*["-" * 2000] * 50, more=trains)


# The limit, and a world of any size in that respect.
SHAPES = {
    "columns": (2500, lambda size: railway("-" * size)),
    "rows": (2500, lambda size: railway(*"|" * size)),
    "blocks": (30, nested_blocks),
    "brackets": (16, lambda size: metric("(" * size + "1" + ")" * size)),
    "operations": (60, lambda size: metric(f"({' + '.join('1' * size)})")),
    "expression": (100_000, lambda size: metric(f"({'1':<{size}})")),
    "label": (100, lambda size: f"WORLD {{ }} ROOM {'a' * size} {{ }}"),
}


@pytest.mark.parametrize(("limit", "world"), SHAPES.values(), ids=SHAPES)
def test_a_world_may_reach_a_limit_but_not_pass_it(limit, world):
    assert f"{limit:,}" in MANUAL
    load_text(world(limit))
    for size in (limit + 1, 20 * limit):
        with pytest.raises(emurail.WorldError, match=rf"(most|than|up to) ({limit}|{limit:,})\b"):
            load_text(world(size))


TOO_LARGE = {
    "2,097,152": lambda: railway(*["-" * 2500] * 839),
    "134,217,728": lambda: many_targets(1343),
    "250,000": lambda: "WORLD { } GRID { ROWS 501  COLUMNS 500 }",
}


@pytest.mark.parametrize("limit", TOO_LARGE)
def test_too_large_a_map_is_refused(limit):
    assert limit in MANUAL
    with pytest.raises(emurail.WorldError, match=f"at most {limit}"):
        load_text(TOO_LARGE[limit]())


@pytest.mark.parametrize(("name", "read", "size"), [("big.emud", emurail.load, 64), ("big.pkl", world_of, 256)])
def test_too_large_a_file_is_refused_unread(name, read, size, monkeypatch):
    assert f"{size} MB" in MANUAL
    with Path(name).open("wb") as file:
        file.truncate(size * 2**20 + 1)
    monkeypatch.setattr(Path, "read_text", None)
    monkeypatch.setattr(Path, "read_bytes", None)
    with pytest.raises(emurail.EmurailError, match=f"{size} MB"):
        read(name)


def test_too_wide_a_flatland_grid_is_refused():
    Path("wide.mpk").write_bytes(msgpack.packb({"grid": [[0] * 2501], "agents": []}))
    with pytest.raises(emurail.EmurailError, match="longer than 2500"):
        world_of("wide.mpk")


def test_containers_nest_without_a_limit():
    boxes = (f"ELEMENT b{each + 1} {{ LOCATION b{each}  CAPACITY 1 }}" for each in range(1100))
    simulation = load_text(f"WORLD {{ }} ROOM b0 {{ }} {' '.join(boxes)}")
    assert simulation.world.picture(Screen())
    assert simulation.copy().digest() == simulation.digest()

"""A quick share of the fuzzers' inputs, and a case of each fault that has been found. benchmarks/fuzz.py goes on."""

import pickle
from pathlib import Path

import fuzzers
import msgpack
import pytest
from helpers import line, load_text, resumes_alike, step, train

import emurail
from emurail.flatland import world_of

SHARES = {"worlds": 25, "expressions": 60, "commands": 3, "flatland_files": 25}
LAST = 10**12


@pytest.mark.parametrize("name", fuzzers.FUZZERS)
def test_every_input_is_accepted_or_refused_with_a_message(name):
    accepted, refused = map(sum, zip(*(fuzzers.attempt(name, seed) for seed in range(SHARES[name])), strict=True))
    assert accepted and refused


def test_a_save_loads_while_someone_stands_beside_the_line():
    simulation = emurail.load("junction")
    world, gang = simulation.world, simulation.part("gang")
    world.schedule(world.read(gang, "attend vale.5,50"))
    assert step(simulation, 5).part("gang").held_by.position == (5, 50)
    assert resumes_alike(simulation, 5)


def test_an_exit_that_is_walked_cannot_end_at_a_cell():
    with pytest.raises(emurail.WorldError, match="cannot start or end at a cell"):
        load_text(line('ROOM hut { }  EXIT { FROM hut  TO "z.0,2" }'))


def test_a_closed_cell_that_is_off_the_map_is_refused():
    with pytest.raises(emurail.WorldError, match="9,9 is off the map"):
        load_text(line("CELL { AT 9,9  ATTRIBUTES { closed yes } }"))


def test_a_mistake_in_the_start_of_a_save_is_refused_at_once():
    emurail.load("wumpus").save("save")
    start = Path("save/start/world.emud")
    start.write_text(start.read_text().replace("SEED", "SEAD"))
    with pytest.raises(emurail.WorldError, match="unknown name SEAD"):
        emurail.load("save")


def running(more="", world="", control="greedy"):
    return line(train("t", "0,1  HEADING east", "0,6", more, control), world=f"REPEAT yes  {world}")


EDGES = {
    "the last tick": running(world=f"TICK {LAST - 3}  BREAKDOWNS {{ RATE 100  SHORTEST 100 }}"),
    "a late repair": running(f"NOW {{ BROKEN-UNTIL {2 * LAST} }}"),
    "many journeys": running(f"NOW {{ JOURNEYS {LAST}  ON-TIME {LAST} }}"),
    "a long wait": running(f"NOW {{ STATE stopped  CELL 0,2  HEADING east  WAITED {LAST} }}", control="none"),
    "a long walk": f"""
      WORLD {{ }}  ROOM a {{ }}  EXIT way {{ FROM a  TO a  LENGTH {LAST} }}
      ELEMENT e {{ LOCATION a }}  SCHEDULE {{ AT 3  DO go  BY e  ON way }}""",
    "a grid beside a railway": line("STATION halt { PLATFORM 0,3 }")
    + 'ZONE maze { GRID { ROWS 2  COLUMNS 2 }  EXIT { FROM "1,1"  TO halt  NAME out  BACK in } }',
}


@pytest.mark.parametrize("text", EDGES.values(), ids=EDGES)
def test_a_world_at_an_edge_comes_back_from_its_save(text):
    fuzzers.exercise(load_text(text), ticks=12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"WORLD {{ }} ZONE a {{ ID {10**15} }}", "number may be at most 999,999"),
        (f"WORLD {{ }} ZONE a {{ ID {10**15 - 10**9} }} ZONE b {{ }}", "number may be at most 999,999"),
        (running(f"NOW {{ JOURNEYS {LAST + 1} }}"), "JOURNEYS must be at most"),
    ],
)
def test_a_world_that_would_outgrow_its_save_is_refused(text, message):
    with pytest.raises(emurail.WorldError, match=message):
        load_text(text)


@pytest.mark.parametrize("pack", [pickle.dumps, msgpack.packb])
@pytest.mark.parametrize("steps", [0.5, "a", -1.0, [1], float("nan")])
def test_a_flatland_file_with_no_whole_number_of_steps_is_refused(pack, steps):
    Path("odd.pkl").write_bytes(pack({"grid": [[4, 256]], "agents": [], "elapsed_steps": steps}))
    with pytest.raises(emurail.EmurailError, match="damaged"):
        world_of("odd.pkl")

"""What holds for any railway, tried on random ones."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import load_text, step
from hypothesis import given
from hypothesis import strategies as st

import emurail
from emurail.laws.rail.laws import railway_of

# Loads each save that it is given, and answers with the digests of the ticks that follow.
RESUMER = """
import json, sys, emurail
for line in sys.stdin:
    folder, ticks = json.loads(line)
    simulation = emurail.load(folder)
    digests = [simulation.digest()]
    for _ in range(ticks):
        simulation.step()
        digests.append(simulation.digest())
    print(json.dumps(digests), flush=True)
"""
SPEEDS = st.sampled_from(["1", "1", "1/2", "1/3", "0.7"])


@st.composite
def railways(draw, controls=("planner", "planner", "planner", "greedy", "random"), brakes=True):
    """A lattice of lines with some left out, trains on it, and someone who walks about with a lamp."""
    height, width = 3 * draw(st.integers(1, 3)) + 1, 4 * draw(st.integers(2, 4)) + 1
    rows = {0, height - 1} | draw(st.sets(st.sampled_from(range(0, height, 3))))
    columns = {0, width - 1} | draw(st.sets(st.sampled_from(range(0, width, 4)), min_size=2))
    grid = ["".join(".|-+"[2 * (r in rows) + (c in columns)] for c in range(width)) for r in range(height)]
    cells = st.sampled_from([f"{r},{c}" for r in sorted(rows) for c in range(width) if c not in columns])
    trains = []
    for number in range(draw(st.integers(1, 6))):
        extras = [f"STOP {{ AT {draw(cells)}  DEADLINE 20  DEPART 15 }}", "PERIOD 50", "RETURN { DEPART 25 }"]
        trains.append(f"""
          TRAIN t{number} {{
            START {draw(cells)}  HEADING {draw(st.sampled_from(["east", "west"]))}  TARGET {draw(cells)}
            SPEED {draw(SPEEDS)}  DEPART {draw(st.integers(0, 10))}  DEADLINE {draw(st.integers(10, 60))}
            CONTROL {draw(st.sampled_from(controls))}  {"  ".join(each for each in extras if draw(st.booleans()))}
          }}""")
    drawing = "\n".join(grid)
    return f'''
      WORLD {{
        LAWS rail  SEED {draw(st.integers(0, 999))}  LIMIT 150  ALLOW unreachable-targets  PATIENCE 20
        REPEAT {draw(st.sampled_from(["yes", "no"]))}
        {draw(st.sampled_from(["", "", "ACCELERATION 1/4  BRAKING 1/2"])) if brakes else ""}
        BREAKDOWNS {{ RATE 1/25  SHORTEST 2  LONGEST 9 }}
      }}
      ZONE town {{
        MAP """\n{drawing}\n"""
        {"".join(trains)}
        SCHEDULE {{ AT {draw(st.integers(1, 70))}  DO breakdown  ON t0  FOR 7 }}
        ROOM shed {{ }}  ROOM yard {{ }}
        EXIT {{ FROM shed  TO yard  NAME out  BACK in  LENGTH 4 }}
        ELEMENT lamp {{ LOCATION shed }}
        ELEMENT porter {{ LOCATION shed  CAPACITY 1  PERCEIVES sight  CONTROL random }}
      }}'''


@pytest.fixture(scope="module")
def resume_elsewhere():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", RESUMER], **pipes) as process:

        def resume(folder, ticks):
            print(json.dumps([str(folder), ticks]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield resume


def digests(simulation, ticks):
    return [simulation.digest(), *(step(simulation, 1).digest() for _ in range(ticks))]


@pytest.mark.slow
@given(railways(), st.integers(0, 70))
def test_a_save_resumed_in_another_process_goes_on_as_the_unbroken_run(resume_elsewhere, text, tick):
    simulation = step(load_text(text), tick)
    with tempfile.TemporaryDirectory() as folder:
        simulation.save(folder)
        assert resume_elsewhere(folder, 60) == digests(simulation, 60)


@pytest.mark.slow
@pytest.mark.parametrize("tick", [0, 1, 57, 100, 333])
def test_the_default_world_resumes_as_it_would_have_gone_on(resume_elsewhere, tmp_path, tick):
    simulation = step(emurail.load("junction", settings={"repeat": True, "breakdowns.rate": "1/50"}), tick)
    simulation.save("save")
    assert resume_elsewhere(tmp_path / "save", 150) == digests(simulation, 150)


@pytest.mark.slow
@given(railways(), st.integers(0, 70))
def test_writing_and_reading_gives_the_same_world_and_the_same_files(text, tick):
    simulation = step(load_text(text), tick)
    with tempfile.TemporaryDirectory() as folder:
        simulation.save(Path(folder))
        again = emurail.load(folder)
        assert again.digest() == simulation.digest()
        assert again.files() == simulation.files()


@pytest.mark.slow
@given(railways(), st.integers(0, 40))
def test_a_copy_goes_on_as_its_original_and_leaves_it_alone(text, tick):
    simulation = step(load_text(text), tick)
    assert digests(simulation.copy(), 40) == digests(simulation, 40)


@pytest.mark.slow
@given(railways())
def test_never_two_trains_on_one_resource(text):
    simulation = load_text(text)
    fleet = railway_of(simulation.world).fleet
    for _ in range(120):
        simulation.step()
        cells = [train.location.id for train in fleet if train.location]
        assert len(cells) == len(set(cells))


@pytest.mark.slow
@given(railways(controls=["planner"], brakes=False))
def test_breakdowns_never_lead_the_planner_into_deadlock(text):
    simulation = load_text(text, settings={"patience": 10_000})
    for _ in range(30):
        assert step(simulation, 5).metrics()["deadlocked"] == 0

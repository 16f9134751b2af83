"""Settings files, their overrides and their errors."""

import json
import re
from pathlib import Path

import pytest
from helpers import LOOP_TEXT, write
from hypothesis import given
from hypothesis import strategies as st
from sample_settings import Study, read

from emurail import EmurailError
from emurail.configs import config_text, config_values, read_config


def test_a_file_is_read_as_people_write_it():
    text = (
        "\ufeffWorld: Junction\r\nFRAMES: 1e6\r\nlearning_Rate: 3e-4\r\nanneal: Yes\r\nhidden: 1_024\r\nnote: 010\r\n"
    )
    assert read(text + "device: CPU") == Study("junction", 10**6, 3e-4, True, "010", hidden=(1024,), device="cpu")


def test_free_values_keep_their_sorts_and_nested_keys_are_joined():
    study = read("world: first\nset:\n  limit: 1e3\n  breakdowns: {rate: 1/50, delay: [[1, 2.5], '3']}\n  a_b: no")
    assert study.set == {"limit": 1000, "breakdowns.rate": "1/50", "breakdowns.delay": [[1, 2.5], "3"], "a_b": False}


def test_paths_count_from_the_file_and_those_of_overrides_from_here():
    world = write("s/first/world.emud", LOOP_TEXT).parent.resolve()
    assert read("world: first\nout: o") == Study(str(world), out=Path("s/o").resolve())
    assert read("world: first", "world=first", "out=o") == Study("first", out=Path("o").resolve())


def test_overrides_replace_values_and_reach_into_mappings():
    text = "world: first\nout: o\nset: {trees: 8, vision: 1, a: {b: 1}}\nvariants: {x: {set.a: 1, b: 2}, y: }"
    study = read(text, "set.Trees=4", "set.vision=", "hidden=[1, 2]", "out=null", "variants.x.set.a=5", "set={a.c: 2}")
    assert (study.set, study.hidden, study.out) == ({"Trees": 4, "a.b": 1, "a.c": 2}, (1, 2), None)
    assert study.variants == {"x": {"set.a": 5, "b": 2}, "y": {}}
    assert read(text, "set=", "hidden=3,4").set == {}
    mapped = read_config(Study, {"world": "first"}, {"set.trees": [0, 2], "frames": 5}, shelf="trainings")
    assert mapped == Study("first", 5, set={"trees": [0, 2]})


BOMB = "set:\n  a0: &a0 [1, 1]\n" + "".join(f"  a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "override", "message"),
    [
        ("\nframe: 1", "", "study.yaml:2: there is no setting called frame. Did you mean frames?"),
        ("frames: 1.5", "", "study.yaml:1: frames: give a whole number, not 1.5"),
        ("frames: 0", "", "study.yaml:1: frames: this must be at least 1, not 0"),
        ("learning-rate: 1e999", "", "study.yaml:1: learning-rate: give a number"),
        ("hidden:\n- 1\n- x", "", "study.yaml:3: hidden: give a whole number"),
        ("device: cpus", "", "study.yaml:1: device: cpus is not a choice. Did you mean cpu?"),
        ("frames:", "", "study.yaml:1: frames has no value"),
        ("set: 3", "", "study.yaml:1: set takes keys with their values"),
        ("set:\n  a: 1\n  A: 2", "", "study.yaml:3: a is given twice. The first is at s/study.yaml:2."),
        ("note: “x”", "", "study.yaml:1: curly quotes"),
        ("world: junctoin", "", "study.yaml:1: world: junctoin: there is no such file, folder or bundled world. Did"),
        ("frames: 1", "", "study.yaml: world is missing"),
        ("set: &a {b: *a}", "", "study.yaml: this nests too deep"),
        (BOMB, "", "study.yaml: there are more than 100,000 values"),
        ("world: first", "anneal=perhaps", "anneal=perhaps: anneal: give yes or no"),
        ("world: first", "frames.x=1", "frames.x=1: a single value belongs here"),
        ("world: first", "hidden=[1", "hidden=[1: this is not YAML"),
        ("world: first", "frames", "frames: an override is KEY=VALUE"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_with_its_place(text, override, message):
    with pytest.raises(EmurailError, match=re.escape(message)):
        read(text, *filter(None, [override]))


TEXTS = st.text() | st.sampled_from(["1e6", "no", "NULL", "nUll", "", "~", "1_0", "“a”", "1:30", "on", " a"])
FREE = st.recursive(TEXTS | st.integers() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False), st.lists)


@pytest.mark.slow
@given(TEXTS, FREE, st.floats(0, 1))
def test_what_is_written_reads_back_equal(note, value, rate):
    study = Study("first", learning_rate=rate, note=note, out=Path("o").resolve(), set={"a.b": value})
    Path("again.yaml").write_text(config_text(study), encoding="utf-8")
    assert read_config(Study, "again.yaml", shelf="trainings") == study
    assert read_config(Study, json.loads(json.dumps(config_values(study))), shelf="trainings") == study

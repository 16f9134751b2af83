"""Random railways."""

from pathlib import Path

import pytest
from helpers import command, finish
from hypothesis import given
from hypothesis import strategies as st

import emurail
from emurail.generator.config import PRESETS
from emurail.laws.rail.laws import railway_of


@pytest.mark.parametrize("test", [0, 3, 4, 8, 14])
def test_a_preset_has_its_size_and_no_warning(test):
    blueprint, brief = emurail.generate(f"test{test}", seed=test), PRESETS[test]
    railway = railway_of(blueprint.build())
    assert (len(railway.fleet), railway.track.sizes[1]) == (brief.trains, (brief.height, brief.width))
    assert blueprint.warnings == []
    assert len(set(railway.stations.values())) in (brief.cities - 1, brief.cities)  # Flatland's may not all fit.


@pytest.mark.slow
@given(
    st.fixed_dictionaries(
        {
            **{side: st.integers(8, 50) for side in ("width", "height")},
            **{"cities": st.integers(2, 9), "trains": st.integers(1, 9), "platforms": st.sampled_from([2, 4, 8])},
            **{"rails": st.integers(1, 2), "stops": st.integers(0, 3), "exact_platforms": st.booleans()},
            **{"bridges": st.sampled_from([0, 0.5]), "seed": st.integers(0, 2**70)},
            "single_track": st.sampled_from([0, 0.5]),
        }
    )
)
def test_every_seed_gives_a_valid_world_or_says_what_does_not_fit(choices):
    try:
        blueprint = emurail.generate(**choices)
    except emurail.EmurailError as error:
        assert f"on a map {choices['width']} wide and {choices['height']} high" in str(error)
    else:
        assert (len(railway_of(blueprint.build()).fleet), blueprint.warnings) == (choices["trains"], [])


@pytest.mark.parametrize("seed", range(6))
def test_a_train_alone_keeps_its_whole_timetable(seed):
    world = emurail.load(emurail.generate(trains=1, cities=6, stops=2, seed=seed))
    assert len(railway_of(world.world).legs) > 1
    assert finish(world)["normalized_reward"] == 1


def test_single_track_takes_rails_away():
    def cells(share):
        railways = (
            emurail.generate("test4", layout="ring", single_track=share, seed=seed).build() for seed in range(3)
        )
        return sum(len(railway_of(each).track.codes) for each in railways)

    assert cells(0) > cells(0.5) > cells(1)


@pytest.mark.slow
def test_the_seed_decides_the_files():
    for folder, seed in (("one", 4), ("same", 4), ("other", 5)):
        assert command("generate", "--out", folder, "--preset", "test2", "--seed", seed).returncode == 0
    one, same, other = (Path(folder, "railway/zone.emud").read_bytes() for folder in ("one", "same", "other"))
    assert one == same != other
    assert finish(emurail.load("one"))["arrived"] >= 18


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--cities", 50], "50 cities do not fit on a map 40 wide and 30 high"),
        (["--preset", "test15"], "test0 to test14"),
        (["--speeds", "1,2"], "speeds are numbers from 1/1000 to 1"),
        (["--platforms", 3], "platforms come in pairs"),
    ],
)
def test_what_cannot_be_made_is_refused_and_nothing_is_written(words, message):
    done = command("generate", "--out", "out", *words)
    assert (done.returncode, message in done.stderr, Path("out").exists()) == (1, True, False)

"""Many worlds stepped together."""

import copy
import pickle

import numpy as np
import pytest
from helpers import LOOP, edited, write

import emurail
from emurail.envs import ActionError, Tree, Window
from emurail.laws.rail.kernel.routes import shortest_moves
from emurail.laws.rail.laws import railway_of
from emurail.rail import TrainState

FORWARD = 2
# Two trains that face each other on one line.
FACING = """
WORLD { LAWS rail  LIMIT 40 }
ZONE line {
  MAP "╶─────────╴"
  TRAIN east { START 0,1  HEADING east  TARGET 0,9 }
  TRAIN west { START 0,8  HEADING west  TARGET 0,2 }
}
"""


@pytest.fixture(scope="module")
def busy():
    return emurail.generate(trains=14, stops=1, bridges=0.5, breakdown_interval=200, seed=3)


def random_actions(batch, draws):
    return draws.choice(5, size=(len(batch), len(batch.agents)), p=[0.1, 0.15, 0.55, 0.15, 0.05])


def run(batch, ticks, seed=0):
    """Copies of all that the steps return."""
    draws = np.random.default_rng(seed)
    return [[np.copy(each) for each in batch.step(random_actions(batch, draws))[:4]] for _ in range(ticks)]


def same(one, other):
    return all(np.array_equal(a, b) for x, y in zip(one, other, strict=True) for a, b in zip(x, y, strict=True))


class Given(emurail.TeamController):
    moves = None

    def process(self, percept):
        return self.moves


SCHEDULED = """
SCHEDULE { AT 5  DO breakdown  ON t1  FOR 30 }  SCHEDULE { AT 9  DO repair  ON t1 }
SCHEDULE { AT 9  DO breakdown  ON t1  FOR 3 }   SCHEDULE { AT 12  DO breakdown  ON t1  FOR 4 }
"""


@pytest.mark.parametrize("ticks_before", [0, 37])
def test_a_world_in_a_batch_and_under_the_scheduler_agree_at_every_tick(busy, ticks_before):
    busy.write("busy")
    write("busy/railway/more.emud", SCHEDULED)
    first = emurail.load("busy")
    for _ in range(ticks_before):
        first.step()
    first.save("start")
    batch, draws = emurail.batch_env("start", 3, None, seed=5), np.random.default_rng(0)
    batch.reset()
    drivers = [Given() for _ in range(3)]
    worlds = [emurail.load("start", seed, controller=driver) for seed, driver in zip(batch.seeds, drivers, strict=True)]
    totals, states = np.array(batch.state.trains["score"]), set()
    while not worlds[0].ended:
        state = batch.state
        actions = random_actions(batch, draws)
        # Random moves alone bring no train home.
        actions[0] = shortest_moves(
            railway_of(worlds[0].world).trains, state.legs[0], state.places[0], state.distances[0]
        )
        totals += batch.advance(actions)
        for index, (world, driver) in enumerate(zip(worlds, drivers, strict=True)):
            driver.moves = actions[index]
            world.step()
            trains = railway_of(world.world).trains
            for field in ("state", "place", "speed", "progress", "broken_until", "waited"):
                assert batch.state.trains[field][index].tolist() == trains[field].tolist(), (world.tick, field)
            states |= set(trains["state"].tolist())
    assert states == set(TrainState)
    assert batch.info["ended"].all()
    assert totals == pytest.approx(np.array([list(world.scores().values()) for world in worlds]))


@pytest.mark.slow
@pytest.mark.parametrize("observation", ["tree", "window"])
def test_the_scheduler_gives_the_same_batch_as_compiled_code(busy, observation):
    batches = [emurail.batch_env(busy, 2, observation, scheduled=scheduled) for scheduled in (False, True)]
    assert np.array_equal(*(batch.reset() for batch in batches))
    ticks = int(batches[0].state.limit[0]) + 20
    for compiled, scheduled in zip(*(run(batch, ticks) for batch in batches), strict=True):
        assert all(np.allclose(one, other) for one, other in zip(compiled, scheduled, strict=True))


def test_neither_threads_nor_neighbours_change_a_world(busy):
    one, two = (emurail.batch_env(busy, 64, threads=threads) for threads in (1, 2))
    alone = emurail.batch_env(busy, 1, seed=40)
    for batch in (one, two, alone):
        batch.reset()
    draws = np.random.default_rng(0)
    for _ in range(80):
        actions = random_actions(one, draws)
        assert np.array_equal(one.step(actions)[0], two.step(actions)[0])
        assert np.array_equal(alone.step(actions[40:41])[0][0], one.observations[40])
    assert not np.array_equal(one.observations[0], one.observations[1])


def test_a_world_starts_again_by_itself_and_its_last_observation_is_kept():
    batch, twin = (emurail.batch_env(write("world.emud", FACING), 2) for _ in range(2))
    first, forward = batch.reset().copy(), np.full((2, 2), FORWARD)
    twin.reset()
    for _ in range(40):
        observations, rewards, terminated, truncated, info = batch.step(forward)
        twin.advance(forward)
    assert (truncated.all(), terminated.any(), info["ended"].all()) == (True, False, True)
    assert np.array_equal(observations, first)
    assert np.array_equal(info["final_observation"], twin.observations)
    assert not np.array_equal(first, twin.observations)
    assert (info["final_tick"].tolist(), batch.state.tick.tolist(), batch.seeds) == ([40, 40], [0, 0], [2, 3])
    assert np.array_equal(info["final_score"], rewards)


def test_worlds_can_have_maps_of_their_own(busy):
    batch, alone = emurail.batch_env([LOOP, busy], 2, seed=0), emurail.batch_env(LOOP, 1, seed=0)
    batch.reset(), alone.reset()
    draws = np.random.default_rng(1)
    for _ in range(150):
        actions = random_actions(batch, draws)
        observations, rewards, terminated, *_ = batch.step(actions)
        expected = alone.step(actions[:1, :2])
        assert np.array_equal(observations[0, :2], expected[0][0])
        assert rewards[0].tolist() == [*expected[1][0], *[0] * 12]
        assert terminated[0, 2:].all()
    assert batch.action_masks()[0, 2:].sum() == 12


@pytest.mark.slow
@pytest.mark.parametrize(("world", "options"), [(LOOP, {}), ("junction", {"scheduled": True}), ("wumpus", {})])
def test_a_snapshot_gives_the_same_future_again_and_again(world, options):
    batch, other = (emurail.batch_env(world, 3, **options) for _ in range(2))
    batch.reset()
    run(batch, 7)
    snapshot, seen = batch.snapshot(), batch.observations.copy()
    future = run(batch, 260)
    for each in (batch, batch, other):
        assert np.array_equal(each.restore(snapshot), seen)
        assert same(run(each, 260), future)
    with pytest.raises(emurail.EmurailError, match="no snapshot of a batch of this size"):
        emurail.batch_env(world, 2, **options).restore(snapshot)


@pytest.mark.parametrize("world", [LOOP, "wumpus"])
def test_a_copy_of_a_batch_goes_its_own_way(world):
    batch = emurail.batch_env(world, 2)
    batch.reset()
    run(batch, 3)
    twins = [copy.deepcopy(batch), pickle.loads(pickle.dumps(batch))]
    future = run(batch, 90)
    for twin in twins:
        assert same(run(twin, 90), future)
        assert np.array_equal(twin.state.tick, batch.state.tick)


def test_own_functions_read_the_state_and_cannot_change_it():
    batch = emurail.batch_env(
        write("world.emud", FACING),
        2,
        observation=lambda state: state.distances_to_target()[..., None],
        reward=lambda state: state.trains["state"] == TrainState.MOVING,
    )
    assert batch.reset().tolist() == [[[8], [6]]] * 2
    for _ in range(3):
        observations, rewards, *_ = batch.step([[FORWARD, 0], [0, FORWARD]])
    assert (observations.tolist(), rewards.tolist()) == ([[[7], [6]], [[8], [5]]], [[1, 0], [0, 1]])
    with pytest.raises(ValueError, match="read-only"):
        batch.state.trains["place"][0, 0] = 3


def after_departure(observation):
    batch = emurail.batch_env(write("world.emud", FACING), 1, observation)
    batch.reset()
    for _ in range(2):
        batch.step([[FORWARD, FORWARD]])
    return batch.observations[0]


def test_the_tree_foresees_a_conflict():
    east = after_departure("raw-tree")[0].reshape(21, 12)
    # The trains are 7 cells apart. Within a tick of each other, both are on the third cell.
    inf = np.inf
    assert east[6].tolist() == [8, 1, 7, 3, inf, 8, 0, 0, 1, 0, 1, 0]
    assert (east[[*range(1, 6), *range(7, 21)]] == -inf).all()
    assert after_departure(Tree(normalised=False, horizon=0))[0, 6 * 12 + 3] == inf
    assert after_departure(Tree(normalised=False, horizon=2))[0, 6 * 12 + 3] == inf


def test_the_normalised_tree_is_within_one(busy):
    batch = emurail.batch_env(busy, 4, Tree(depth=3))
    batch.reset()
    for observations, *_ in run(batch, 100):
        assert observations.shape == (4, 14, 85 * 12)
        assert (((observations >= 0) & (observations <= 1)) | (observations == -1)).all()


def test_a_window_is_cut_from_the_global_picture():
    whole, window = after_departure("global"), after_departure(Window(radius=2))
    assert (whole.shape, window.shape) == ((2, 1, 11, 24), (2, 5, 5, 24))
    assert np.array_equal(window[1, 2], whole[1, 0, 6:11])
    assert whole[0, 0, 1, 16:].tolist() == [1, -1, 0, 1, 0, 0, 0, 8]
    assert whole[0, 0, 8, 16:].tolist() == [-1, 3, 0, 1, 0, 0, 0, 1]
    assert not window[1, 0, :, :16].any()


def test_a_move_that_is_masked_does_nothing_that_an_open_one_does_not(busy):
    batch, draws = emurail.batch_env(busy, 1, None), np.random.default_rng(0)
    batch.reset()
    for _ in range(150):
        masks, snapshot = batch.action_masks()[0].copy(), batch.snapshot()
        assert masks[:, 0].all()
        for handle in np.flatnonzero(masks.sum(axis=1) == 1)[:2]:
            results = set()
            for move in range(5):
                batch.restore(snapshot)
                batch.advance(np.where(np.arange(14) == handle, move, 0)[None])
                results.add(batch.state.trains[["state", "place"]][0, handle].item())
            assert len(results) == 1
        batch.restore(snapshot)
        batch.step(random_actions(batch, draws))


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([[0, 5]], "west in world 0 has the actions 0 to 4, not 5"),
        ([[-1, 0]], "east in world 0 has the actions 0 to 4, not -1"),
        ([[0, 258]], "not 258"),
        ([[1.0, 2.0]], "must be integers"),
        ([1, 2], r"in the shape \(1, 2\)"),
    ],
)
def test_a_wrong_action_is_refused_and_changes_nothing(actions, message):
    batch = emurail.batch_env(write("world.emud", FACING), 1)
    batch.reset()
    with pytest.raises(ActionError, match=message):
        batch.step(actions)
    assert batch.state.tick[0] == 0


@pytest.mark.parametrize(
    ("world", "size", "options", "message"),
    [
        ("first", 3 * 10**7, {"observation": None}, "30,000,000 of these worlds would take 34 GB, and may take 16"),
        ("first", 10**6, {"scheduled": True}, "1,000,000 of these worlds would take 62 GB"),
        ("woods1", 10**6, {}, "1,000,000 of these worlds would take 62 GB"),
        ("rescue", 10**7, {}, "10,000,000 of these worlds would take 35 GB"),
        ("first", 100, {"observation": Window(1000)}, r"shape \(100, 2, 2001, 2001, 24\) would take 72 GB"),
    ],
)
def test_a_batch_that_is_too_large_is_refused_before_it_is_made(world, size, options, message):
    with pytest.raises(emurail.EmurailError, match=message):
        emurail.batch_env(world, size, **options)


def test_a_batch_that_the_system_has_no_memory_for_is_refused(monkeypatch):
    def room_for(maps, worlds):
        raise MemoryError

    monkeypatch.setattr("emurail.laws.rail.model.batch.BatchMaps.room_for", room_for)
    with pytest.raises(emurail.EmurailError, match="not enough memory for 1,000 of these worlds"):
        emurail.batch_env("first", 1000)


def test_written_laws_are_refused_by_name_unless_the_trains_alone_are_wanted():
    write("world.emud", edited() + 'ACTION whistle { EMIT { CHANNEL sound  TEXT "Toot." } }')
    with pytest.raises(emurail.EmurailError, match="ACTION whistle, which a compiled batch cannot run"):
        emurail.batch_env("world.emud", 2)
    assert emurail.batch_env("world.emud", 2, rail_only=True).reset().shape == (2, 2, 252)


def test_a_world_of_written_laws_has_the_same_interface():
    batch = emurail.batch_env("woods1", 8, seed=0)
    assert batch.reset().shape == (8, 1, 16)
    draws, meals = np.random.default_rng(0), 0
    for _ in range(100):
        _, rewards, terminated, _, info = batch.step(draws.integers(1, 9, size=(8, 1)))
        assert np.array_equal(rewards > 0, terminated)
        meals += info["ended"].sum()
    assert meals > 10


@pytest.mark.parametrize(("world", "options"), [("first", {}), ("first", {"scheduled": True}), ("wumpus", {})])
def test_a_world_that_has_ended_stays_as_it_is_and_a_new_episode_has_no_old_rewards(world, options):
    batch = emurail.batch_env(world, 1, settings={"limit": 40}, **options)
    batch.reset()
    idle = np.zeros((1, len(batch.agents)), int)
    rewards = [batch.advance(idle).copy() for _ in range(43)]
    assert (batch.state.tick[0], np.any(rewards[40:]), batch.info["ended"][0]) == (40, False, True)
    batch.reset()
    for _ in range(40):
        batch.step(idle)
    assert not batch.state.rewards.any()


def test_the_trains_that_a_map_lacks_are_done(busy):
    batch = emurail.batch_env([LOOP, busy], 2, None)
    batch.reset()
    assert (batch.state.trains["state"][0, 2:] == TrainState.DONE).all()
    assert batch.state.trains["unit"].all()


def test_trains_that_are_passed_over_as_jammed_do_as_they_would_have(busy):
    batches = [emurail.batch_env(busy, 2, "raw-tree", scheduled=scheduled) for scheduled in (False, True)]
    for batch in batches:
        batch.reset()
    assert same(*([step[:1] for step in run(batch, int(batch.state.limit[0]) - 1)] for batch in batches))
    assert batches[0]._backend.railways.trains["jammed"].sum() > 4


@pytest.mark.parametrize("settings", [{}, {"reversing": 2}, {"interlock": True}])
def test_trains_that_are_passed_over_as_idle_do_as_they_would_have(busy, settings):
    batches = [emurail.batch_env(busy, 2, None, settings=settings, scheduled=scheduled) for scheduled in (False, True)]
    draws, codes = np.random.default_rng(1), len(batches[0].action_names[batches[0].agents[0]])
    for batch in batches:
        batch.reset()
    coasted = was_late_at_its_start = False
    for _ in range(int(batches[0].state.limit[0]) - 1):
        actions = np.where(draws.random((2, 14)) < 0.15, draws.integers(codes, size=(2, 14)), 0)
        actions[:, 0] = 0  # It never departs.
        (*_, info), (*_, expected) = (batch.step(actions) for batch in batches)
        assert all(np.array_equal(info[name], expected[name]) for name in ("action_required", "late", "deadlocked"))
        for field in ("state", "place", "speed", "progress", "waited", "score"):
            assert np.array_equal(*(batch.state.trains[field] for batch in batches)), field
        trains = batches[0].state.trains
        coasted |= ((trains["state"] == TrainState.MOVING) & (trains["progress"] > 0)).any()
        was_late_at_its_start |= info["late"][0, 0]
    assert coasted and was_late_at_its_start

"""What training on railways needs: new maps, infos, users' functions, experts, and copies for tree search."""

import copy
import pickle

import numpy as np
import pytest
from generated_lines import lines_text
from generated_loads import loaded_text
from gymnasium.utils.env_checker import check_env
from helpers import LOOP
from pettingzoo.test import parallel_api_test

import emurail
from emurail import EmurailError, flatland
from emurail.envs import Tree, Window
from emurail.language.blueprint import Blueprint
from emurail.rail import TrainState

QUICK = {"effort": 1}


def track_of(state, world):
    return tuple(code for code in state.codes[state.map[world]].tolist() if code)


def random_moves(batch, draws):
    masks = batch.action_masks()
    return (draws.random(masks.shape) * masks).argmax(axis=2)


def finish(batch, choose):
    while not batch.info["ended"].all():
        batch.advance(choose())
    return batch.state.trains["score"].copy()


def forward(batch):
    return lambda: np.full((len(batch), len(batch.agents)), 2)


def test_a_generator_without_a_seed_gives_every_episode_a_map_of_its_own():
    batch, tracks, draws = emurail.batch_env(emurail.generate(trains=5), 8), set(), np.random.default_rng(0)
    batch.reset()
    state = batch.state
    while max(batch.seeds) < 24:
        tracks |= {(seed, track_of(state, world)) for world, seed in enumerate(batch.seeds)}
        batch.step(random_moves(batch, draws))
    assert len({track for _, track in tracks}) == len({seed for seed, _ in tracks}) == len(tracks) >= 16

    fixed = emurail.batch_env(emurail.generate(trains=5, seed=0), 8)
    fixed.reset()
    assert len({track_of(fixed.state, world) for world in range(8)}) == 1


@pytest.mark.parametrize("options", [{}, {"settings": {"limit": 150}}, {"scheduled": True}])
@pytest.mark.parametrize("layout", ["ring", "flatland"])
def test_a_generated_episode_is_that_of_the_world_with_its_seed(options, layout):
    choices = {"trains": 6, "stops": 1, "bridges": 0.5, "breakdown_interval": 60, "layout": layout}
    batch = emurail.batch_env(emurail.generate(**choices), 2, seed=5, **options)
    for seeds in ([5, 6], [7, 8]):
        observations = batch.reset()
        scores = finish(batch, forward(batch))
        for world, seed in enumerate(seeds):
            alone = emurail.batch_env(emurail.generate(**choices, seed=seed), 1, seed=seed, **options)
            assert np.array_equal(alone.reset()[0], observations[world])
            assert np.array_equal(finish(alone, forward(alone))[0], scores[world])
            assert np.array_equal(alone.observations[0], batch.observations[world])


def test_generated_worlds_come_back_with_a_snapshot_and_survive_pickling():
    batch, draws = emurail.batch_env(emurail.generate("test1"), 3), np.random.default_rng(0)
    batch.reset()
    for _ in range(20):
        batch.step(random_moves(batch, draws))
    snapshot, twins = batch.snapshot(), [pickle.loads(pickle.dumps(batch)), copy.deepcopy(batch)]

    def later(each):
        return [each.step(forward(each)())[0] for _ in range(700)][::50]

    expected = later(batch)
    batch.restore(snapshot)
    assert all(np.array_equal(later(each), expected) for each in (batch, *twins))


def test_a_function_of_the_seed_makes_maps_and_one_with_too_many_trains_is_refused():
    batch = emurail.batch_env(lambda seed: emurail.generate(trains=6 - seed % 3 + seed // 9, seed=seed), 3)
    batch.reset()
    assert batch.info["active"].sum(axis=1).tolist() == [6, 5, 4]
    with pytest.raises(EmurailError, match="has 7 trains, and the environment has room for 6"):
        batch.reset(9)
    with pytest.raises(EmurailError, match="only railways can be generated"):
        emurail.gym_env(lambda seed: "wumpus")


@pytest.mark.parametrize("worlds", [lambda: emurail.generate(trains=3), lambda: ["first", "junction"]])
def test_pettingzoo_changes_the_map_with_the_seed(worlds):
    env = emurail.parallel_env(worlds())
    parallel_api_test(env, num_cycles=30)
    firsts = [next(iter(env.reset(seed=seed)[0].values())) for seed in (0, 1, 0)]
    assert np.array_equal(firsts[0], firsts[2]) and not np.array_equal(firsts[0], firsts[1])


def test_a_list_of_written_worlds_takes_turns_in_gymnasium(tmp_path):
    env = emurail.gym_env(["wumpus", "wumpus"])
    assert np.array_equal(env.reset(seed=3)[0], emurail.gym_env("wumpus").reset(seed=3)[0])


@pytest.mark.parametrize("observation", ["tree", Window(2), "default"])
def test_one_train_runs_among_planned_ones_on_new_maps(observation):
    env = emurail.gym_env(emurail.generate(trains=4), observation, agents=["t2"])
    check_env(env, skip_render_check=True)
    assert (env.action_names[2] == "forward") == (observation != "default")


def test_one_train_sees_the_tree_that_it_has_as_one_of_all_and_the_others_arrive():
    world = emurail.generate(trains=5, seed=3)
    env, whole = emurail.gym_env(world, "tree", agents=["t3"]), emurail.batch_env(world, 1)
    assert np.array_equal(env.reset(seed=0)[0], whole.reset()[0, 3])
    expert, has_ended = env.expert("planner", QUICK), False
    while not has_ended:
        observation, _, terminated, truncated, info = env.step(expert.act())
        has_ended = terminated or truncated
    assert terminated and info["final_metrics"]["deadlocked"] == 0 and info["final_metrics"]["arrived"] > 1
    assert np.array_equal(observation, env.batch.state.tree()[0, 0])


def test_an_observation_function_adds_features_to_the_tree():
    def with_time(state):
        tree = state.tree(depth=1)
        return np.concatenate([tree, np.broadcast_to(state.tick[:, None, None], (*tree.shape[:2], 1))], axis=2)

    own, plain = (emurail.batch_env(emurail.generate("test1"), 2, each) for each in (with_time, Tree(1)))
    own.reset(), plain.reset()
    for _ in range(400):
        seen, trees = own.step(forward(own)())[0], plain.step(forward(own)())[0]
        assert np.array_equal(seen[..., :-1], trees) and (seen[:, 0, -1] == plain.state.tick).all()
    assert emurail.gym_env("junction", with_time, agents=["lark"], moves=True).reset(seed=0)[0].shape == (61,)


@pytest.mark.parametrize("world", ["first", "wumpus", "rescue"])
def test_a_reward_function_gets_the_state_before_the_step_and_knows_of_resets(world):
    calls = []

    def reward(state, previous):
        calls.append((previous.tick.copy(), state.tick.copy(), previous.is_new.copy(), state.is_new.copy()))
        return np.ones_like(state.rewards)

    batch = emurail.batch_env(world, 2, reward=reward, settings={"limit": 4})
    batch.reset()
    for _ in range(9):
        batch.step(np.zeros(batch._actions.shape, batch._actions.dtype))
    before, after, was_new, is_new = np.array(calls)[:, :, 0].T
    assert before.tolist() == [0, 1, 2, 3, 0, 1, 2, 3, 0] and (after == before + 1).all()
    assert (was_new == (before == 0)).all() and not is_new.any()


@pytest.mark.parametrize("settings", [{}, {"interlock": True}, {"acceleration": "1/4", "braking": "1/4"}])
def test_infos_agree_with_the_trains_and_with_the_final_metrics(settings):
    maps = [emurail.generate("test2", seed=seed) for seed in range(6)]
    batch, draws, deadlocks = emurail.batch_env(maps, 6, None, settings=settings), np.random.default_rng(1), 0
    batch.reset()
    while not batch.info["ended"].all():
        batch.advance(np.where(draws.random((6, 20)) < 0.8, 2, random_moves(batch, draws)))
        state, info = batch.state, batch.info
        trains, has_arrived = state.trains, state.trains["state"] == TrainState.DONE
        is_on_map = (trains["state"] >= TrainState.MOVING) & ~has_arrived
        at_exit = is_on_map & (trains["progress"] + trains["top_speed"] >= trains["unit"])
        assert np.array_equal(info["action_required"], at_exit | (trains["state"] == TrainState.READY_TO_DEPART))
        times = np.where(has_arrived, trains["entered"], state.tick[:, None])
        assert np.array_equal(info["late"], times > state.targets()["deadline"])
        for world in range(6):
            found = batch._backend.metrics(world)["deadlocked"]
            assert info["deadlocked"][world].sum() >= found
            deadlocks += found
    assert deadlocks


@pytest.mark.slow
def test_on_described_lines_a_batch_flags_each_deadlock_in_the_step_that_makes_it():
    texts = [text for seed in range(1, 60, 2) for text in (lines_text(seed), loaded_text(seed, has_passengers=False))]
    draws, with_deadlocks = np.random.default_rng(1), 0
    for text in texts:
        batch = emurail.batch_env(Blueprint.from_texts({"world.emud": text}, {"limit": 300}), 1, None)
        batch.reset()
        while not batch.info["ended"][0]:
            batch.advance(np.where(draws.random((1, len(batch.agents))) < 0.95, 2, random_moves(batch, draws)))
            assert batch.info["deadlocked"][0].sum() == batch._backend.metrics(0)["deadlocked"], text
        with_deadlocks += batch.info["deadlocked"].any()
    assert 5 < with_deadlocks < len(texts) - 5


def test_pettingzoo_infos_name_the_deadlocked_trains_and_end_with_the_metrics():
    env = emurail.parallel_env(LOOP)
    _, infos = env.reset(seed=0)
    assert not any(info["deadlocked"] or info["late"] or "final_metrics" in info for info in infos.values())
    while env.agents:
        *_, infos = env.step(dict.fromkeys(env.agents, 2))
    stuck = sum(info["deadlocked"] for info in infos.values())
    assert stuck >= 2 and all(info["final_metrics"]["deadlocked"] == stuck for info in infos.values())


@pytest.mark.parametrize(
    ("world", "controller", "settings"),
    [
        (lambda: emurail.generate("test2", seed=1, breakdown_interval=150), "planner", {}),
        (lambda: emurail.generate(trains=8, stops=1, seed=2), "planner", {"acceleration": "1/3", "braking": "1/2"}),
        (lambda: emurail.generate("test1", seed=1), "greedy", {}),
        (lambda: emurail.generate("test1", seed=1), "mappo", {}),
        (lambda: emurail.generate("test1", seed=1), "planner", {"failures.rate": "1/2000"}),
        (lambda: "junction", "planner", {}),
        (lambda: "regional", "planner", {"limit": 1500}),
    ],
)
def test_an_expert_obeys_the_masks_and_does_what_its_controller_does_in_a_run(world, controller, settings):
    parameters = QUICK if controller == "planner" else None
    batch = emurail.batch_env(world(), 2, None, seed=3, settings=settings, rail_only=True)
    batch.reset()
    expert = batch.expert(controller, parameters)

    def advice():
        actions = expert.act()
        assert np.take_along_axis(batch.action_masks(), actions[..., None], axis=2).all()
        return actions

    scores = finish(batch, advice)
    run = emurail.load(world(), 4, controller=controller, parameters=parameters, settings=settings | {"repeat": False})
    while not run.ended:
        run.step()
    assert (batch.state.trains["state"][1] == TrainState.DONE).sum() == run.metrics()["arrived"]
    assert scores[1].sum() == pytest.approx(sum(run.scores().values()))


def test_the_planner_advises_after_a_learner_has_strayed_and_in_later_episodes():
    batch, draws, shares = emurail.batch_env(emurail.generate("test1"), 3), np.random.default_rng(0), []
    batch.reset()
    expert = batch.expert("planner", QUICK)
    while len(shares) < 9:
        actions = expert.act()
        actions[(draws.random(actions.shape) < 0.02) & batch.action_masks()[..., 4]] = 4
        *_, info = batch.step(actions)
        shares += (info["final_metrics"]["arrived"][info["ended"]] / 10).tolist()
    assert np.mean(shares) > 0.9


@pytest.mark.parametrize(("world", "controller"), [("wumpus", "hunter"), ("rescue", "rescuer")])
def test_experts_serve_other_worlds_too(world, controller):
    env = emurail.parallel_env(world)
    expert = env.expert(controller)
    for seed in (1, 2):
        env.reset(seed=seed)
        total, run = 0, emurail.load(world, seed, controller=controller)
        while env.agents:
            total += sum(env.step(expert.act())[1].values())
        while not run.ended:
            run.step()
        assert total == pytest.approx(sum(run.scores().values()), rel=0.05)


def test_an_expert_in_a_written_world_follows_automatic_resets():
    batch, scores = emurail.batch_env("wumpus", 3, seed=0), {}
    expert = batch.expert("hunter")
    batch.reset()
    while len(scores) < 8:
        seeds, info = batch.seeds, batch.step(expert.act())[-1]
        scores |= {seeds[world]: info["final_score"][world, 0] for world in info["ended"].nonzero()[0]}
    for seed, score in scores.items():
        run = emurail.load("wumpus", seed, controller="hunter")
        while not run.ended:
            run.step()
        assert score == sum(run.scores().values())


def breakdowns_in(batch, ticks):
    for _ in range(ticks):
        batch.advance(np.zeros((len(batch), len(batch.agents)), int))
    return [tuple(row) for row in batch.state.trains["broken_until"].tolist()]


def test_copies_have_the_state_and_futures_of_their_own():
    family = emurail.generate("test1", breakdown_interval=40)
    real, rollouts = emurail.batch_env(family, 2, seed=0), emurail.batch_env(family, 6, seed=0)
    real.reset()
    for _ in range(30):
        observations, *_ = real.step(forward(real)())
    assert (rollouts.copy_from(real, world=1) == observations[1]).all()
    assert all(np.array_equal(row, real.state.trains[1]) for row in rollouts.state.trains)
    first = breakdowns_in(rollouts, 40)
    rollouts.copy_from(real.snapshot(), world=1)
    second = breakdowns_in(rollouts, 40)
    rollouts.copy_from(real, world=1, seed=[91, 91, 92, 92, 93, 93])
    paired = breakdowns_in(rollouts, 40)
    assert len({*first, *second, *paired, breakdowns_in(real, 40)[1]}) == 6 + 6 + 3 + 1
    assert paired[0::2] == paired[1::2]


def test_a_copy_within_a_batch_leaves_the_other_worlds_and_knows_no_scheduled_breakdown():
    env = flatland.env_generator(5, seed=2, malfunction_interval=30)[0]
    batch = emurail.batch_env([flatland.world_of(env, random_breakdowns=False), "first"], 4, None)
    batch.reset()
    batch.copy_from(batch, world=0, into=[1, 2])
    broken = breakdowns_in(batch, 30)
    assert any(broken[0]) and not any(broken[1] + broken[2]) and batch.state.train_count.tolist() == [5, 5, 5, 2]
    with pytest.raises(EmurailError, match="from 0 to 3"):
        batch.copy_from(batch, into=[4])
    with pytest.raises(EmurailError, match="only a compiled batch of railways"):
        emurail.batch_env("wumpus", 2).copy_from(batch)


def test_a_flatland_episode_goes_on_in_a_world():
    env = flatland.env_generator(12, n_cities=3, line_length=3, seed=4, malfunction_interval=50)[0]
    policy = flatland.ControllerPolicy("greedy")
    for _ in range(70):
        env.step(policy.act(env))
    rollouts = emurail.batch_env(flatland.world_of(env, from_start=True), 2)
    rollouts.copy_from(flatland.world_of(env))
    assert (rollouts.state.trains["state"] == [agent.state for agent in env.agents]).all()

    batch = emurail.batch_env(flatland.world_of(env, random_breakdowns=False), 1)
    batch.reset()
    assert batch.state.tick[0] == 70
    while not env.dones["__all__"]:
        _, rewards, *_ = env.step(dict.fromkeys(range(12), 2))
        assert np.allclose(batch.advance(forward(batch)())[0], list(rewards.values()))
        assert batch.state.trains["state"][0].tolist() == [agent.state for agent in env.agents]


def test_a_batch_that_passes_over_idle_trains_plays_as_the_scheduler_does():
    maps = [emurail.generate("test2", seed=seed, breakdown_interval=300) for seed in range(2)]
    quick, full = (emurail.batch_env(maps, 2, None, scheduled=each, copy=False) for each in (False, True))
    quick.reset(), full.reset()
    expert = quick.expert("planner", QUICK)
    for _ in range(700):
        actions = expert.act()
        (_, *ours, info), (_, *theirs, expected) = quick.step(actions), full.step(actions)
        assert all(np.allclose(one, other) for one, other in zip(ours, theirs, strict=True))
        assert all(np.array_equal(info[name], expected[name]) for name in ("action_required", "late", "active"))
        assert np.array_equal(quick.state.trains["broken_until"], full.state.trains["broken_until"])
        ours[0] += 1  # What a caller does to the arrays must not last.

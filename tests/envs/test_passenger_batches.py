"""Passengers in environments, and batches that mix railways with and without lengths and passengers."""

import copy
import pickle
from random import Random

import numpy as np
import pytest
from generated_lines import lines_text
from generated_loads import is_described, loaded_text
from generated_railways import railway_text
from helpers import line, train
from pettingzoo.test import parallel_api_test

import emurail
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.kernel.passenger_observation import PASSENGER_FEATURES
from emurail.rail import NOWHERE, Move

GO, STAND = Move.FORWARD, Move.STOP
# The feeder is due at the junction at 06:10 and comes at 06:16. With 2 minutes to change, the 06:13 has to wait until
# 06:18, and may until 06:23. Otherwise 30 passengers take the next train, 30 minutes later.
CHANGE = """
WORLD { LAWS rail  CLOCK { START 06:00  TICK 1min }  LIMIT 08:00  REWARDS { PASSENGER-DELAY 1 } }
STOCK railcar { SPEED 60km/h  CAPACITY 60 }
ZONE z {
  STATION west { PLATFORMS 1 }
  STATION junction { PLATFORMS 3  TRANSFER 2min }
  STATION east { PLATFORMS 2 }
  LINE one { FROM west  TO junction  LENGTH 9km  TRACKS 1  SPEED 60km/h }
  LINE two { FROM junction  TO east  LENGTH 9km  TRACKS 1  SPEED 60km/h }
  SERVICE feeder { STOCK railcar  FIRST 06:01  START west  TARGET junction  ARRIVE +9min }
  SERVICE onward { STOCK railcar  FIRST 06:13  EVERY 30min  LAST 06:43  START junction  TARGET east  ARRIVE +9min }
  DEMAND { FROM west  TO east  AT 06:00  COUNT 30 }
  DEMAND { FROM junction  TO east  AT 06:05  COUNT 5 }
  DEMAND { FROM junction  TO east  AT 06:30  COUNT 1 }
  CONNECTION { FROM feeder  TO onward  AT junction  WAIT 10min }
  SCHEDULE { AT 06:04  DO breakdown  ON feeder-0601  FOR 6min }
}
"""
STATIONS = "STATION a { PLATFORM 0,1 }  STATION b { PLATFORM 0,5 }  STATION c { PLATFORM 0,10 }"
FLOW = line(
    STATIONS,
    train("local", "a", "c", "HEADING east  DEPART 40  CAPACITY 500  STOP { AT b }"),
    "DEMAND { FROM a  TO c  RATE 2  FIRST 0  LAST 40 }",
    world="REWARDS { PASSENGER-DELAY 1 }",
)
PLAIN = line(STATIONS, train("local", "a", "c", "HEADING east"))


def world(text, **settings):
    return Blueprint.from_texts({"world.emud": text}, settings)


def begun(worlds, size=1, observation="default", **options):
    batch = emurail.batch_env(worlds, size, observation, **options)
    batch.reset()
    return batch


def seen(batch, agent):
    return dict(zip(batch.feature_names[agent], batch.observations[0, batch.agents.index(agent)], strict=True))


def advance(batch, ticks, move=GO):
    for _ in range(ticks):
        batch.advance(np.full((len(batch), len(batch.agents)), move))


def test_a_train_observes_its_endangered_connection():
    batch = begun(world(CHANGE))
    advance(batch, 13)
    onward, feeder = seen(batch, "onward-0613"), seen(batch, "feeder-0601")
    assert (feeder["aboard"], feeder["load_factor"]) == pytest.approx((30 / 80, 0.5))
    assert (onward["stop_waiting"], onward["stop_boarding"]) == pytest.approx((5 / 55, 5 / 55))
    connection = [onward[name] for name in PASSENGER_FEATURES if name.startswith("connection")]
    assert connection == pytest.approx([1, 30 / 80, 5 / 60, 10 / 60, 30 / 60])
    assert not feeder["connection_endangered"] and not any(seen(batch, "onward-0643")[n] for n in PASSENGER_FEATURES)

    state = batch.state
    risks = state.endangered_connections()[0]
    assert risks["train"].tolist() == [NOWHERE, 1, NOWHERE]
    assert risks[["feeder", "passengers", "departure", "ready", "latest", "lost"]][1].item() == (0, 30, 13, 18, 23, 900)
    assert state.loads["aboard"][0].tolist() == [30, 0, 0] and state.stations["waiting"][0].tolist() == [0, 5, 0]
    assert state.stop_times["departure"][0, state.loads["stop"][0, 1]] == 13


@pytest.mark.parametrize("scheduled", [False, True])
@pytest.mark.parametrize(("waits", "missed", "minutes"), [(True, 0, 35 * 5), (False, 30, 30 * 30)])
def test_a_learner_keeps_a_connection_by_stopping_while_it_is_endangered(waits, missed, minutes, scheduled):
    batch, info = begun(world(CHANGE), scheduled=scheduled), {"ended": [False]}
    feature = batch.feature_names["onward-0613"].index("connection_endangered")
    while not info["ended"][0]:
        *_, info = batch.step(np.where(waits * batch.observations[..., feature], STAND, GO))
    metrics = info["final_metrics"]
    assert (metrics["missed_connections"][0], metrics["passenger_delay"][0]) == (missed, minutes)


def test_the_planner_as_an_expert_waits_as_it_does_in_a_run():
    railway = world(CHANGE.replace("FOR 6min", "FOR 2min"))
    batch, info = begun(railway), {"ended": [False]}
    expert, run = batch.expert("planner"), emurail.load(railway, controller="planner")
    while not info["ended"][0]:
        *_, info = batch.step(expert.act())
    while not run.ended:
        run.step()
    assert {name: values[0] for name, values in info["final_metrics"].items()} == pytest.approx(run.metrics())
    assert run.metrics()["missed_connections"] == 0 and run.metrics()["passenger_delay"] == 35


def test_a_raw_tree_counts_passengers():
    batch = begun(world(FLOW), observation="raw-tree")
    advance(batch, 40, Move.NOTHING)
    waiting = batch.state.stations["waiting"][0, 0]
    assert batch.feature_names["local"][252:] == PASSENGER_FEATURES
    assert seen(batch, "local")["stop_boarding"] == waiting > 40
    advance(batch, 3)
    assert (seen(batch, "local")["aboard"], seen(batch, "local")["stop_waiting"]) == (waiting, 0)
    assert np.array_equal(batch.state.tree(normalised=False), batch.observations)


def mixed_worlds(first_seed):
    """Railways of one kind: with and without lengths, passengers and works, and with different numbers of trains."""
    seeds = range(first_seed, first_seed + 12, 2)
    if is_described(first_seed):
        texts = [loaded_text(seed) if index % 2 else lines_text(seed) for index, seed in enumerate(seeds)]
        return [world(text, limit=300, **{"clock.tick": "10s"}, repeat=False) for text in texts]
    texts = [railway_text(seeds[0], trains=(12, 12), repeat=False), *(loaded_text(s, repeat=False) for s in seeds[1:])]
    works = "WORKS { ON 0,7  FROM 4  TO 9 }"
    texts.append(line(train("long", "0,1", "0,9", "HEADING east  LENGTH 3"), works))
    return [world(text, limit=120) for text in texts]


def play(batch, ticks, seeds):
    """Yield each step's results by world, under random actions that depend only on a world's seed and the train."""
    draws = [[Random(f"{seed} {agent}") for agent in range(len(batch.agents))] for seed in seeds]
    for _ in range(ticks):
        actions = [[each.choice([0, 1, 3, 4, *[2] * 12]) for each in own] for own in draws]
        observations, rewards, *_, info = batch.step(actions)
        yield [
            {
                **{
                    (agent, name): value
                    for agent, values in enumerate(observations[index, : batch.state.train_count[index]].tolist())
                    for name, value in zip(batch.observer.names(0), values, strict=True)
                },
                **dict(enumerate(rewards[index].tolist())),
                **{name: values[index] for name, values in info["final_metrics"].items() if info["ended"][index]},
            }
            for index in range(len(batch))
        ]


def assert_same_as_alone(batch, worlds, ticks):
    together = list(play(batch, ticks, range(len(worlds))))
    for index, each in enumerate(worlds):
        alone = begun(each, observation=emurail.envs.Tree(1) if batch.state.squares.size else "line", seed=[index])
        for tick, (own,) in enumerate(play(alone, ticks, [index])):
            assert own == {key: together[tick][index][key] for key in own}, (index, tick)
            if alone.info["ended"][0]:
                break


@pytest.mark.parametrize("first_seed", [0, 20, 1])
def test_each_railway_runs_in_a_mixed_batch_as_it_does_alone(first_seed):
    worlds = mixed_worlds(first_seed)
    observation = "line" if is_described(first_seed) else emurail.envs.Tree(1)
    assert_same_as_alone(begun(worlds, len(worlds), observation, seed=0, threads=2), worlds, 300)


@pytest.mark.parametrize("first_seed", [0, 20])
def test_later_maps_bring_lengths_and_passengers_into_a_batch_that_had_none(first_seed):
    worlds = mixed_worlds(first_seed)
    worlds = [world(each._sources[0].text, limit=120, reversing=3) for each in worlds]
    batch = begun(lambda seed: worlds[seed % len(worlds)], len(worlds), None, seed=0)
    whole = begun(worlds, len(worlds), None, seed=0)
    draws, ends = np.random.default_rng(0), 0
    for _ in range(260):
        actions = draws.choice([0, 1, 3, 4, *[2] * 12], (len(batch), len(batch.agents)))
        (_, rewards, *_, info), (_, due, *_, due_info) = batch.step(actions), whole.step(actions)
        assert np.array_equal(rewards, due) and np.array_equal(batch.state.holders, whole.state.holders)
        assert np.array_equal(batch.state.loads["aboard"], whole.state.loads["aboard"])
        if ends := ends + info["ended"].sum():
            assert all(np.array_equal(each, due_info["final_metrics"][n]) for n, each in info["final_metrics"].items())
    assert ends > len(batch) and "passenger_delay" in info["final_metrics"]


def test_a_later_map_whose_features_have_no_room_is_refused():
    batch = begun(world(PLAIN))
    with pytest.raises(
        emurail.EmurailError, match="a later world has passengers or connections and the first has none"
    ):
        batch.copy_from(world(FLOW))
    with pytest.raises(emurail.EmurailError, match="a later world has long trains"):
        batch.copy_from(world(PLAIN.replace("HEADING east", "HEADING east  LENGTH 2")))
    advance(batch, 3)
    assert begun([world(FLOW), world(PLAIN)]).copy_from(world(PLAIN)).shape == (1, 1, 262)


@pytest.mark.parametrize("scheduled", [False, True])
def test_a_map_without_passengers_does_not_get_the_metrics_of_the_one_before(scheduled):
    batch, counts = begun([world(FLOW), world(PLAIN)], copy=False, scheduled=scheduled), []
    while len(counts) < 3:
        *_, info = batch.step([[GO]])
        counts += info["final_metrics"]["passengers"][info["ended"]].tolist()
    assert counts[0] > 0 and counts[1] == 0 and counts[2] > 0


@pytest.mark.parametrize("seed", [2, 3, 4, 5])
def test_an_episode_does_not_depend_on_those_before_it_and_survives_snapshots_and_pickling(seed):
    railway = world(loaded_text(seed, repeat=False), limit=200)
    used, fresh = begun(railway, 2, seed=50), begun(railway, 2, seed=7)
    list(play(used, 260, [8, 9]))
    used.reset(7)
    assert list(play(used, 60, [0, 1])) == list(play(fresh, 60, [0, 1]))
    snapshot, twins = used.snapshot(), [copy.deepcopy(used), pickle.loads(pickle.dumps(used))]
    expected = list(play(fresh, 160, [2, 3]))
    list(play(used, 100, [4, 5]))
    used.restore(snapshot)
    assert all(list(play(each, 160, [2, 3])) == expected for each in (used, *twins))


def test_copies_keep_the_passengers_so_far_and_draw_the_rest_anew():
    real, copies = begun(world(FLOW), seed=3), begun(world(FLOW), 8, seed=3)
    advance(real, 10)
    copies.copy_from(real, seed=[3, 3, *range(4, 10)])
    assert (copies.state.stations["waiting"] == real.state.stations["waiting"]).all()
    futures = []
    for batch in (real, copies):
        waiting = []
        for _ in range(20):
            advance(batch, 1)
            waiting.append(batch.state.stations["waiting"][:, 0].copy())
        futures += map(tuple, np.transpose(waiting).tolist())
    assert futures[1] == futures[2] and len(set(futures)) == 8


@pytest.mark.parametrize("seed", range(8))
def test_rewards_add_up_to_the_scores_and_their_passengers_part_to_the_metric(seed):
    text, totals = loaded_text(seed, repeat=False), []
    for factor in (0, 1):
        batch, info = begun(world(text, limit=250, **{"rewards.passenger-delay": factor})), {"ended": [False]}
        draws, total = np.random.default_rng(seed), np.zeros(len(batch.agents))
        while not info["ended"][0]:
            _, rewards, *_, info = batch.step(draws.choice([0, 1, 3, 4, *[2] * 12], (1, len(batch.agents))))
            total += rewards[0]
        assert total == pytest.approx(info["final_score"][0], abs=0.01)
        totals.append(total.sum())
    clock = emurail.load(world(text)).world.clock
    minutes = (totals[0] - totals[1]) * (clock.tick / 60 if clock else 1)
    assert minutes == pytest.approx(info["final_metrics"]["passenger_delay"][0], abs=0.01)


def test_a_finished_train_that_is_kept_pays_for_having_left_a_stop_early():
    early, later = (train(f"t{at}", "a", "c", f"DEPART {at}  STOP {{ AT b  DEPART {at + 30} }}") for at in (0, 20))
    text = line(
        STATIONS, early, later, "DEMAND { FROM b  TO c  AT 25  COUNT 10 }", world="REWARDS { PASSENGER-DELAY 1 }"
    )
    env, total = emurail.parallel_env(world(text), keep_finished=True), 0
    env.reset(seed=0)
    while env.agents:
        total += env.step(dict.fromkeys(env.agents, GO))[1]["t0"]
    assert total == env.batch.state.trains["score"][0, 0] < -100


def test_a_reward_function_sees_the_passengers_before_the_step():
    def endangered(state, previous):
        return (
            previous.endangered_connections()["passengers"] + state.loads["aboard"] - previous.loads["aboard"]
        ) * 1.0

    batch = begun(world(CHANGE), reward=endangered)
    advance(batch, 13)
    assert batch.advance([[GO] * 3]).tolist() == [[0, 30 + 5, 0]]


def test_one_train_among_planned_ones_observes_what_it_would_in_the_whole_fleet():
    env, whole = emurail.gym_env(world(CHANGE), "line", agents=["onward-0613"]), begun(world(CHANGE))
    env.reset(seed=0)
    for _ in range(13):
        observation, *_ = env.step(GO)
    advance(whole, 13)
    assert np.array_equal(observation, whole.observations[0, 1]) and env.observation_space.contains(observation)
    assert observation[-len(PASSENGER_FEATURES) :].any()


@pytest.mark.parametrize("seed", [4, 5])
def test_pettingzoo_accepts_a_world_with_lengths_and_passengers(seed):
    parallel_api_test(emurail.parallel_env(world(loaded_text(seed, repeat=False), limit=150)), 200)


def test_the_metrics_of_a_save_have_its_passengers(tmp_path):
    run = emurail.load(world(CHANGE), controller="greedy")
    for _ in range(12):
        run.step()
    run.save(tmp_path / "save")
    batch, info = begun(tmp_path / "save"), {"ended": [False]}
    while not run.ended:
        run.step()
    while not info["ended"][0]:
        *_, info = batch.step([[GO] * 3])
    assert {name: values[0] for name, values in info["final_metrics"].items()} == pytest.approx(run.metrics())


def test_passengers_count_towards_the_memory_of_a_batch():
    crowded = world(FLOW.replace("LAST 40", "LAST 200000"), limit=200_000)
    with pytest.raises(emurail.EmurailError, match="5,000 of these worlds would take"):
        emurail.batch_env(crowded, 5000, None)
    with pytest.raises(emurail.EmurailError, match="5,000 of these worlds would take"):
        begun(world(PLAIN), 5000, None).copy_from(crowded)


def test_passengers_under_repeat_are_refused():
    with pytest.raises(emurail.EmurailError, match="cannot run passengers or connections under REPEAT"):
        emurail.batch_env(world(FLOW), 1, settings={"repeat": True})

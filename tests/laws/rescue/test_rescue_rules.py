"""The rules of search and rescue, each in a small scene whose outcome is worked out from the manual."""

import math
import random

import numpy as np
import pytest
from helpers import finish, load_text, step, write
from pytest import approx

import emurail

TERMS = (
    "RESCUE",
    "SEARCH",
    "SEARCH-PROGRESS",
    "ESCORT",
    "ESCORT-PROGRESS",
    "TREE",
    "CROWDING",
    "EDGE",
    "IDLE",
    "ENERGY",
)
FAR_VICTIM, FAR_ZONE = "VICTIM far { AT -0.9, -0.9  TYPE 0 }", "SAFE-ZONE { AT -0.9, 0.9 }"


class Pushing(emurail.TeamController):
    def __init__(self, pushes):
        self.pushes = pushes

    def process(self, briefing):
        self.briefing = briefing
        return [*self.pushes, *[0] * (len(briefing) - len(self.pushes))]


def text_of(parts, paying=TERMS, world=""):
    """With a victim and a zone out of the way if it has none. The terms that pay keep their default weights."""
    unpaid = "  ".join(f"{term} 0" for term in TERMS if term not in paying)
    needed = [block for block in (FAR_VICTIM, FAR_ZONE) if block.split()[0] not in parts]
    return "\n".join([f"WORLD {{ LAWS rescue  LIMIT 300  {world}  REWARDS {{ {unpaid} }} }}", parts, *needed])


def scene(parts, *pushes, ticks=1, seed=0, **options):
    return step(load_text(text_of(parts, **options), seed=seed, controller=Pushing(pushes)), ticks)


def motion(simulation, label="a"):
    return [simulation.part(label)[field] for field in ("x", "y", "vx", "vy")]


def reward(parts, *pushes, paying, **options):
    return list(scene(parts, *pushes, paying=paying.split(), **options).scores().values())


def observed(parts, world=""):
    """What the first rescuer sees at the start, by name, without the zeros."""
    team = Pushing(())
    load_text(text_of(parts, world=world), controller=team).step()
    values = zip(team.briefing.feature_names, team.briefing.observations[0].tolist(), strict=True)
    return {name: value for name, value in values if value}


@pytest.mark.parametrize(
    ("start", "push", "expected"),
    [
        pytest.param("AT 0, 0  VELOCITY 0.02, -0.01", (0.1, 0.5), [0.026, 0.042, 0.026, 0.042], id="damping"),
        pytest.param("AT 0, 0  VELOCITY 0.075, 0", (0, 0.8), [0.048, 0.064, 0.048, 0.064], id="top speed"),
        pytest.param("AT 0.86, -0.86", (0, 0), [0.84, -0.84, -0.02, 0.02], id="verge"),
        pytest.param("AT 0.86, 0", (-1, 0), [0.76, 0, -0.1, 0], id="the verge comes after the cap"),
        pytest.param("AT 0.85, 0", (0.2, 0), [0.87, 0, 0.02, 0], id="not yet the verge"),
        pytest.param("AT 0, -0.99", (0, -0.8), [0, -1, 0, 0.03], id="wall"),
        pytest.param("AT 0, 0  VELOCITY -0.05, 0", (7, 0), [0.06, 0, 0.06, 0], id="a push is cut to 1"),
        pytest.param("AT 0, 0  VELOCITY 0.05, 0  ENERGY 0", (1, 1), [0.04, 0, 0.04, 0], id="no energy"),
        pytest.param("AT 0, 0  ENERGY 0.0001", (0.5, 0), [0.05, 0, 0.05, 0], id="the last of the energy"),
    ],
)
def test_a_rescuer_moves(start, push, expected):
    assert motion(scene(f"RESCUER a {{ {start} }}", push)) == approx(expected)


@pytest.mark.parametrize(("code", "way"), [(1, (0, 1)), (2, (0, -1)), (3, (-1, 0)), (4, (1, 0))])
def test_a_discrete_action_is_a_full_push_up_down_left_or_right(code, way):
    simulation = scene("RESCUER a { AT 0, 0 }", code, world="ACTIONS discrete")
    assert motion(simulation)[:2] == approx([0.08 * along for along in way])
    assert simulation.part("a")["energy"] == approx(0.989)


def test_a_tree_puts_a_rescuer_back_and_turns_only_its_speed_towards_the_trunk():
    simulation = scene("RESCUER a { AT 0, -0.03 }  TREE { AT 0.1, 0 }", (0.4, 0.3), paying=["TREE"])
    assert motion(simulation) == approx([0.02, 0, -0.02, 0.03])
    assert (simulation.metrics()["collisions"], simulation.scores()) == (1, {"a": -1})


def test_a_rescuer_in_the_very_middle_of_a_tree_is_put_outside_it():
    assert math.hypot(*motion(scene("RESCUER a { AT 0, 0 }  TREE { AT 0, 0 }"))[:2]) == approx(0.08)


def test_close_rescuers_push_each_other_off_and_pay_in_every_tick_that_it_lasts():
    parts = "RESCUER a { AT 0, 0 }  RESCUER b { AT 0.03, 0.04 }  RESCUER c { AT -0.151, 0 }  VICTIM { AT 0, 0.35 }"
    simulation = scene(parts, paying=["CROWDING"])
    assert motion(simulation) == approx([0, 0, -0.006, -0.008])  # 0.005 x 0.1 / 0.05 in all.
    assert motion(simulation, "b") == approx([0.03, 0.04, 0.006, 0.008])
    assert step(simulation, 1).scores() == {"a": -3, "b": -2, "c": -1}  # Now a has drifted up to c too.
    assert simulation.metrics()["collisions"] == 3


@pytest.mark.parametrize(
    ("a", "b", "before", "after"),
    [
        (0.19, 0.5, None, "a"),
        (0.21, 0.5, None, None),
        (0.19, 0.16, None, "b"),
        (0.29, 0.5, "a", "a"),
        (0.31, 0.5, "a", None),
        (0.31, 0.195, "a", "b"),
        (0.31, 0.21, "a", None),
        (0.25, 0.16, "a", "a"),
        (0.25, 0.14, "a", "b"),
    ],
)
def test_a_victim_takes_keeps_drops_or_changes_its_leader(a, b, before, after):
    victim = f"VICTIM v {{ AT 0, 0  {f'LEADER {before}' if before else ''} }}"
    simulation = scene(f"RESCUER a {{ AT {a}, 0 }}  RESCUER b {{ AT {-b}, 0 }}  {victim}")
    assert simulation.part("v")["leader"] == {None: -1, "a": 0, "b": 1}[after]


def test_a_follower_is_drawn_to_its_leader_through_a_tree_and_has_no_top_speed():
    simulation = scene(
        "RESCUER a { AT 0.18, 0.22 }  VICTIM v { AT 0.03, 0.02  VELOCITY 0.09, 0.12  LEADER a }TREE { AT 0.1, 0.12 }"
    )
    assert motion(simulation, "v") == approx([0.12, 0.14, 0.09, 0.12])  # 0.8 x 0.15 + 0.03.


def test_a_victim_stops_at_the_wall():
    assert motion(scene("RESCUER a { AT 0, 0 }  VICTIM v { AT 0.99, 0  VELOCITY 0.1, 0 }"), "v")[0] == 1


def test_victims_without_a_leader_wander_by_normal_draws():
    simulation = scene("RESCUER a { AT 0.8, 0.8 }" + "VICTIM { AT 0, 0  VELOCITY 0.05, 0  TYPE 0 }" * 600)
    victims = simulation.world.laws["rescue"].arena.arrays.victims[0]
    noise = np.array([victims["vx"] - 0.04, victims["vy"]]) / 0.0075
    assert noise.mean(axis=1) == approx([0, 0], abs=0.13) and noise.std(axis=1) == approx([1, 1], abs=0.1)
    assert (abs(noise) < 1).mean() == approx(0.683, abs=0.04) and abs(np.corrcoef(noise)[0, 1]) < 0.13


def test_a_slow_rescuer_is_nudged_unless_it_sees_a_victim():
    batch = emurail.batch_env(write("world.emud", text_of("RESCUER a { AT 0, 0 }")), 200)
    batch.reset()
    nudges = batch.step(np.zeros((200, 1, 2)))[0][:, 0, :2]
    assert (nudges.min(), nudges.max(), abs(nudges).mean()) == approx((-0.02, 0.02, 0.01), abs=0.001)
    assert motion(scene("RESCUER a { AT 0, 0 }", (0.11, 0)))[2:] == approx([0.011, 0])
    assert motion(scene("RESCUER a { AT 0, 0 }  VICTIM { AT 0.3, 0 }"))[2:] == [0, 0]
    assert motion(scene("RESCUER a { AT 0, 0 }  VICTIM { AT 0.3, 0 }  TREE { AT 0.15, 0 }"))[2:] != [0, 0]


@pytest.mark.parametrize(
    ("energy", "chargers", "left", "recharges", "depleted"),
    [
        (0.5, [0.13], 0.499, 0, 0),
        (0.5, [0.11], 0.549, 1, 0),
        (0.5, [0.11, 0.05], 0.549, 1, 0),
        (0.98, [0], 1, 1, 0),
        (0, [0], 0.05, 1, 1),
        (0.0005, [], 0, 0, 0),
    ],
)
def test_energy_is_spent_and_recharged(energy, chargers, left, recharges, depleted):
    parts = f"RESCUER a {{ AT 0, 0  ENERGY {energy} }}" + "".join(f"CHARGER {{ AT {x}, 0 }}" for x in chargers)
    metrics = scene(parts).metrics()
    assert (metrics["energy_left"], metrics["recharges"], metrics["depleted_steps"]) == (
        approx(left),
        recharges,
        depleted,
    )


def test_a_full_push_empties_a_charge_in_91_ticks():
    simulation = scene("RESCUER a { AT 0, 0 }", (1, 0), ticks=90)
    assert simulation.metrics()["energy_left"] == approx(0.01)
    assert step(simulation, 10).metrics()["depleted_steps"] == 9


def test_without_energy_nothing_is_spent_charged_observed_or_reported():
    simulation = scene("RESCUER a { AT 0, 0  ENERGY 0 }", (0.5, 0), world="ENERGY off", paying=["ENERGY"])
    assert (motion(simulation)[0], simulation.scores()) == (0.05, {"a": 0})
    assert list(simulation.metrics()) == ["rescued", "collisions", "coverage", "steps"]
    assert emurail.batch_env("rescue", 1, settings={"energy": False}).reset().shape == (1, 6, 118)


def test_a_push_is_paid_for_even_without_energy_to_make_it():
    parts = "RESCUER a { AT 0, 0 }  RESCUER b { AT 0.5, 0  ENERGY 0 }  RESCUER c { AT 0, 0.5 }"
    assert reward(parts, (0.3, 0.4), (0.6, -0.8), (30, 0), paying="ENERGY") == approx([-0.006, -0.011, -0.011])


def test_the_edge_and_standing_still_cost():
    parts = "RESCUER a { AT 0.98, 0 }  RESCUER b { AT 0, -0.98 }  RESCUER c { AT 0.96, 0.5 }"
    assert reward(parts, paying="EDGE") == approx([-0.2, -0.2, 0])  # The verge has moved each by 0.02.
    parts = "RESCUER a { AT 0.3, 0 }  RESCUER b { AT -0.3, 0 }  VICTIM { AT 0, 0 }"
    assert reward(parts, (0.009, 0), (0.011, 0), paying="IDLE") == approx([-0.01, 0])


def test_a_searcher_is_paid_by_the_nearest_victim_that_nobody_leads_seen_or_not():
    parts = """RESCUER a { AT 0, 0 }  RESCUER b { AT 0, 0.5 }
        VICTIM { AT 0, 0.4 }  VICTIM { AT 0.3, 0  SAVED yes }  VICTIM v { AT 0.6, 0 }  VICTIM { AT -0.8, 0 }"""
    simulation = scene(parts, (0.5, 0), paying=["SEARCH", "SEARCH-PROGRESS"])
    distance = math.dist((0.05, 0), simulation.part("v").point)
    assert simulation.scores() == {"a": approx(-0.1 * distance + 0.2 * (0.6 - distance)), "b": 0}


def test_a_searcher_pays_nothing_once_every_victim_has_a_leader():
    parts = "RESCUER a { AT 0, 0 }  RESCUER b { AT 0, 0.5 }  VICTIM { AT 0, 0.4 }"
    assert reward(parts, paying="SEARCH SEARCH-PROGRESS") == [0, 0]


def test_a_leader_is_paid_for_each_follower_by_nearness_and_progress():
    parts = """RESCUER a { AT 0, 0 }  SAFE-ZONE { AT 0.5, 0 }  SAFE-ZONE { AT 0, 0.8 }
        VICTIM { AT -0.1, 0  TYPE 0 }  VICTIM { AT 0, 0.1  TYPE 1 }"""
    # Each comes 0.03 nearer to the rescuer: one from 0.6 to 0.57 off its zone, the other from 0.7 to 0.73.
    assert reward(parts, paying="ESCORT") == approx([math.exp(-0.57 / 0.5) + math.exp(-0.73 / 0.5)])
    assert reward(parts.replace("0, 0.8", "0, -0.8"), paying="ESCORT-PROGRESS") == approx([0.5 * 0.06])
    assert reward(parts, paying="ESCORT-PROGRESS") == approx([0])


def test_a_rescue_pays_its_leader_100_and_nothing_for_the_search_or_the_escort():
    parts = """RESCUER a { AT 0, 0 }  RESCUER b { AT 0.7, 0.7 }  SAFE-ZONE { AT 0, 0 }
        VICTIM { AT 0.17, 0 }  VICTIM { AT -0.7, -0.7 }"""
    simulation = scene(parts, paying=["RESCUE", "ESCORT", "ESCORT-PROGRESS", "SEARCH"])
    assert (simulation.scores()["a"], simulation.metrics()["rescued"]) == (100, 0.5)
    assert simulation.scores()["b"] == approx(-0.1 * math.hypot(1.4, 1.4), abs=0.005)


@pytest.mark.parametrize(("x", "kind", "saved"), [(0.179, 0, True), (0.181, 0, False), (0.1, 1, False)])
def test_only_its_own_zone_saves_a_victim(x, kind, saved):
    parts = f"RESCUER a {{ AT 0, 0 }}  SAFE-ZONE {{ AT 0, 0 }}  {FAR_ZONE}  VICTIM v {{ AT {x}, 0  TYPE {kind} }}"
    assert scene(parts).part("v")["saved"] == saved


def test_a_victim_that_strays_into_its_zone_is_saved_for_good_and_pays_nobody():
    parts = f"RESCUER a {{ AT 0.7, 0 }}  SAFE-ZONE {{ AT 0, 0 }}  VICTIM v {{ AT 0, 0 }}  {FAR_VICTIM}"
    simulation = scene(parts, (-0.2, 0), paying=["RESCUE", "ESCORT"])
    place = simulation.part("v").point
    step(simulation, 10)
    assert (simulation.part("v").point, simulation.scores(), simulation.metrics()["rescued"]) == (place, {"a": 0}, 0.5)


def test_the_terms_add_up():
    parts = "RESCUER a { AT 0, 0 }  RESCUER b { AT 0.02, 0.1 }  TREE { AT 0.1, 0 }  VICTIM { AT -0.1, 0 }"
    escort = math.exp(-0.57 / 0.5) + 0.5 * 0.03
    assert scene(f"{parts}  SAFE-ZONE {{ AT 0.5, 0 }}", (0.4, 0)).scores()["a"] == approx(escort - 0.005 - 1 - 1)


def test_coverage_counts_each_cell_in_which_anyone_ended_a_tick_once():
    parts = "RESCUER a { AT 0.01, 0.01 }  RESCUER b { AT 0.005, 0.51  VELOCITY 0.02, 0 }  VICTIM { AT 0, 0.25 }"
    # The first is at 0.09, 0.17, 0.25 and 0.33; the second at 0.025, 0.045, 0.065 and 0.085.
    simulation = scene(parts, (1, 0), (0.04, 0), ticks=4)
    assert (simulation.metrics()["coverage"], simulation.metrics()["steps"]) == (4 + 2, 4)


def test_things_start_spread_over_their_own_squares_and_types_are_even():
    batch = emurail.batch_env("rescue", 400, None)
    batch.reset()
    state = batch.state
    for name, count, reach in [
        *[("rescuers", 6, 0.8), ("victims", 12, 0.8), ("trees", 8, 0.8), ("zones", 4, 0.95), ("chargers", 2, 0.9)]
    ]:
        places = np.array([getattr(state, name)[axis] for axis in "xy"])
        assert places.shape == (2, 400, count) and len(np.unique(places)) == places.size
        assert abs(places).max() <= reach
        assert np.quantile(places, [0, 0.25, 0.5, 1]) == approx([-reach, -reach / 2, 0, reach], abs=0.06)
    assert np.bincount(state.victims["type"].ravel()) / 4800 == approx([0.25] * 4, abs=0.02)
    assert (state.rescuers["energy"] == 1).all() and not state.rescuers["vx"].any()


def fixed(name, settings):
    batch = emurail.batch_env("rescue", 1, None, settings={"fixed-zones": True, "fixed-chargers": True, **settings})
    batch.reset()
    return getattr(batch.state, name)[0].tolist()


def test_fixed_zones_lie_in_the_corners_and_fixed_chargers_in_a_row():
    assert fixed("zones", {}) == [(-0.9, 0.9), (0.9, 0.9), (-0.9, -0.9), (0.9, -0.9)]
    assert np.ravel(fixed("chargers", {"chargers": 4})) == approx([-0.6, 0, -0.2, 0, 0.2, 0, 0.6, 0])
    assert fixed("chargers", {"chargers": 1}) == [(0, 0)]


@pytest.mark.parametrize("count", [5, 8, 13])
def test_more_than_four_fixed_zones_lie_apart_on_the_rim(count):
    zones = fixed("zones", {"safe-zones": count})
    assert all(max(map(abs, zone)) == approx(0.9) for zone in zones)
    assert min(math.dist(one, other) for at, one in enumerate(zones) for other in zones[:at]) > 0.3


@pytest.mark.parametrize(
    ("victim", "tree", "is_seen"),
    [
        ("0.39, 0", "0, 0.5", True),
        ("0.41, 0", "0, 0.5", False),
        ("0.3, 0", "0.15, 0.049", False),
        ("0.3, 0", "0.15, 0.051", True),
        ("0.3, 0", "-0.1, 0", True),
        ("0.3, 0", "0.36, 0", True),
        ("0.3, 0", "0.34, 0", False),
    ],
)
def test_sight_reaches_0_4_and_trees_block_it(victim, tree, is_seen):
    seen = observed(f"RESCUER {{ AT 0, 0 }}  VICTIM {{ AT {victim} }}  TREE {{ AT {tree} }}")
    assert ("victim[0].seen" in seen) == is_seen


def test_a_tree_hides_another_but_neither_itself_nor_a_zone():
    seen = observed("RESCUER { AT 0, 0 }  TREE { AT 0.3, 0 }  TREE { AT 0.1, 0 }  SAFE-ZONE { AT 0.9, 0 }")
    assert {name: value for name, value in seen.items() if name.startswith("landmark")} == approx(
        {"landmark[0].dx": 0.05, "landmark[0].seen": 1}
        | {"landmark[1].dx": 0.45, "landmark[1].seen": 1, "landmark[1].is_zone": 1}
    )


def test_chargers_are_seen_only_by_a_setting_and_then_as_rescuers_are():
    parts = "RESCUER { AT 0, 0 }  CHARGER { AT 0.5, 0 }  CHARGER { AT 0, -0.2 }"
    usual, seeing = observed(parts), observed(parts, "SEE-CHARGERS yes")
    assert seeing == approx(usual | {"charger[1].dy": -0.1, "charger[1].seen": 1})


def observation_by_the_manual(state, world, index):
    rescuers, trees = state.rescuers[world].tolist(), [complex(*tree) for tree in state.trees[world].tolist()]
    x, y, vx, vy, energy, _ = rescuers[index]
    eye = complex(x, y)

    def is_seen(target):
        """In a frame with the eye at 0 and the target on the x axis."""
        far = abs(target - eye)
        turned = [(tree - eye) * far / (target - eye) for tree in trees if tree != target]
        return far <= 0.4 and all(abs(tree - np.clip(tree.real, 0, far)) >= 0.05 for tree in turned)

    def offset(target):
        return [(target - eye).real / 2, (target - eye).imag / 2]

    marks = [(complex(*zone), 1, kind) for kind, zone in enumerate(state.zones[world].tolist())]
    marks = sorted(marks + [(tree, 0, 0) for tree in trees if is_seen(tree)], key=lambda mark: abs(mark[0] - eye))[:9]
    values = [vx, vy, x, y, *(other == index for other in range(6)), energy]
    for place, is_zone, kind in marks:
        values += [*offset(place), 1, is_zone, kind]
    values += [0] * (56 - len(values))
    for x, y, _, _, kind, saved, _ in state.victims[world].tolist():
        values += [*offset(complex(x, y)), kind, 1] if not saved and is_seen(complex(x, y)) else [0] * 4
    for x, y, *_ in rescuers[:index] + rescuers[index + 1 :]:
        values += [*offset(complex(x, y)), 1] if is_seen(complex(x, y)) else [0] * 3
    return values


@pytest.mark.parametrize("trees", [8, 50])
def test_an_observation_is_119_values_in_the_order_of_the_manual(trees):
    batch, draws = emurail.batch_env("rescue", 10, settings={"trees": trees}), np.random.default_rng(0)
    batch.reset()
    for _ in range(40):
        observations = batch.step(draws.uniform(-1, 1, (10, 6, 2)))[0]
    expected = [[observation_by_the_manual(batch.state, world, index) for index in range(6)] for world in range(10)]
    assert (observations.shape, observations.dtype) == ((10, 6, 119), np.float32)
    np.testing.assert_allclose(observations, np.array(expected, float), atol=1e-6)
    assert batch.state.victims["saved"].any() and observations[..., 53].any() == (trees == 50)
    names = batch.feature_names["rescuer-0"]
    assert [names[at] for at in (0, 2, 4, 10, 11, 55, 56, 103, 104, 118)] == [
        *("vx", "x", "identity[0]", "energy", "landmark[0].dx", "landmark[8].type"),
        *("victim[0].dx", "victim[11].seen", "rescuer[0].dx", "rescuer[4].seen"),
    ]


def test_the_size_of_an_observation_follows_the_counts_but_not_that_of_trees():
    batch = emurail.batch_env("rescue", 1, settings={"rescuers": 3, "landmarks": 2, "victims": 7, "trees": 0})
    assert batch.reset().shape == (1, 3, 5 + 3 + 5 * 2 + 4 * 7 + 3 * 2)


LAST = "RESCUER a { AT 0, 0 }  SAFE-ZONE { AT 0, 0 }  VICTIM { AT 0.17, 0 }"


@pytest.mark.parametrize("render_mode", [None, "ansi"], ids=["compiled", "scheduled"])
@pytest.mark.parametrize(("parts", "paid", "is_won"), [(LAST, 99.994, True), ("RESCUER a { AT 0, 0 }", -0.006, False)])
def test_the_last_step_keeps_its_observation_and_its_reward(parts, paid, is_won, render_mode):
    world = write("world.emud", text_of(parts, ["RESCUE", "ENERGY"]))
    env = emurail.parallel_env(world, settings={"limit": 1}, render_mode=render_mode)
    env.reset()
    seen, rewards, terminated, truncated, _ = env.step({"a": [0.5, 0]})
    assert seen["a"][:6] == approx([0.05, 0, 0.05, 0, 1, 0.994])
    assert (rewards, terminated, truncated, env.agents) == ({"a": approx(paid)}, {"a": is_won}, {"a": not is_won}, [])


def test_a_batch_keeps_the_last_step_of_an_episode_as_it_starts_the_next():
    batch = emurail.batch_env(write("world.emud", text_of(LAST, ["RESCUE"])), 1)
    first = batch.reset().copy()
    seen, rewards, terminated, _, info = batch.step([[[0.5, 0]]])
    assert (rewards.item(), terminated.item(), info["final_metrics"]["rescued"].item()) == (100, True, 1)
    assert info["final_observation"][0, 0, 2] == approx(0.05) and (seen == first).all()


def test_progress_never_jumps_at_a_reset_or_when_the_target_changes():
    """A victim moves at most 0.15 a tick, and a rescuer that meets no tree 0.11."""
    only = {f"rewards.{term}": 0 for term in TERMS} | {"rewards.SEARCH-PROGRESS": 1, "trees": 0, "limit": 40}
    batch, draws = emurail.batch_env("rescue", 50, None, settings=only), np.random.default_rng(0)
    batch.reset()
    jumps = [abs(batch.step(draws.uniform(-1, 1, (50, 6, 2)))[1]).max() for _ in range(130)]
    assert 0.08 < max(jumps) < 0.26
    # A new leader is paid for this tick's progress alone.
    parts = "RESCUER a { AT 0.19, 0 }  VICTIM { AT 0, 0  VELOCITY 0.05, 0 }  SAFE-ZONE { AT 0.9, 0 }"
    assert reward(parts, paying="ESCORT-PROGRESS") == approx([0.5 * 0.07])


def test_velocity_keeps_to_its_declared_bounds():
    simulation = scene("RESCUER a { AT 0, 0 }  RESCUER b { AT 0.001, 0 }")  # They repel each other by 0.745.
    assert (motion(simulation)[2], motion(simulation, "b")[2]) == (-0.1, 0.1)


def test_a_run_neither_uses_nor_changes_the_generators_of_the_process():
    digests = []
    for outer in (1, 2):
        random.seed(outer)
        np.random.seed(outer)
        simulation = emurail.load("rescue", 5, controller="random", settings={"limit": 30})
        finish(simulation)
        emurail.parallel_env("rescue").reset(seed=5)
        digests.append(simulation.digest())
        assert (random.random(), np.random.random()) == (
            random.Random(outer).random(),
            np.random.RandomState(outer).rand(),
        )
    assert digests[0] == digests[1]


@pytest.mark.parametrize(("reach", "rescued", "coverage"), [(0, (0.07, 0.14), (25, 60)), (1, (0.24, 0.31), (520, 610))])
def test_idle_and_random_rescuers_do_as_well_as_in_the_source(reach, rescued, coverage):
    batch, draws = emurail.batch_env("rescue", 400, None), np.random.default_rng(0)
    batch.reset()
    for _ in range(300):
        batch.advance(draws.uniform(-reach, reach, (400, 6, 2)))
    assert rescued[0] < batch.state.victims["saved"].mean() < rescued[1]
    assert coverage[0] < batch.state.covered.sum() / 400 < coverage[1]

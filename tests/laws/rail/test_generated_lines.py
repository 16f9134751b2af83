"""What must hold on any small railway of lines. Run by itself, `generated_lines.py` checks thousands."""

import generated_lines
import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("has_dispatcher", [False, True])
def test_under_the_planner_every_trip_arrives_and_no_two_trains_face_each_other(has_dispatcher):
    for seed in range(12):
        generated_lines.check_the_planner(seed, has_dispatcher)


@pytest.mark.parametrize("seed", [*range(8), 127])
def test_a_save_at_any_tick_changes_no_metric_answer_or_time(seed):
    generated_lines.check_a_save(seed, "kept")


def test_a_compiled_batch_agrees_with_the_scheduler():
    outcomes = [generated_lines.check_a_batch(seed) for seed in range(10)]
    assert all(any(metrics[name] for metrics in outcomes) for name in ("arrived", "total_delay"))

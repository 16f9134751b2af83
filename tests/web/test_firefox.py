"""The page and a replay in Firefox. The other browser tests use Chromium."""

import pytest
from firefox import FIREFOX, Firefox
from helpers import line, train, write
from page_actions import replay_of

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not FIREFOX, reason="there is no firefox on the PATH")]


@pytest.fixture
def firefox(tmp_path_factory):
    with Firefox(tmp_path_factory.mktemp("firefox")) as window:
        yield window
    assert not window.faults


def test_a_train_is_driven_braked_and_kept_over_a_reload(serve, firefox):
    write("world.emud", line(train("a", "0,1", "0,900", "HEADING east"), drawing="╶" + "─" * 900 + "╴"))
    server = serve("world.emud", "--controller", "none", tick=0.2)
    firefox.visit(server.address)
    firefox.click("#line")
    firefox.press(*"Ada", "Enter")
    firefox.await_text("#transcript", "Welcome, Ada")
    firefox.press(*"drive a", "Enter")
    firefox.await_text("#pad", "forward")
    firefox.press("Up")
    firefox.await_text("#transcript", "You pull out")
    firefox.press(*"say hal", "Down")
    firefox.await_text("#transcript", "Brakes on.")
    assert firefox.evaluate("byId('line').value") == "say hal"
    firefox.reload()
    firefox.await_text("#transcript", "You still have a.")
    firefox.click("#pad [title=forward]")
    firefox.await_text("#transcript", "Forward.")
    firefox.press(" ")
    firefox.await_text("#transcript", "Forward, to the next switch")
    firefox.click("#commands [title=leave]")
    firefox.await_text("#transcript", "You hand back a.")


def test_a_replay_opens_from_disk_and_plays(firefox):
    firefox.visit(replay_of("first"))
    firefox.await_text("#tick", "Tick 0")
    firefox.until("byId('diagram').checkVisibility() && byId('diagram').clientHeight > 0")
    firefox.click("#slider")
    halfway = firefox.until("Number(byId('slider').value)")
    firefox.await_text("#tick", f"Tick {halfway}")
    firefox.click("#play")
    firefox.until("byId('slider').value === byId('slider').max")

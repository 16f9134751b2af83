"""A server's learners stay frozen across a restart and a crash, until it is told otherwise."""

import shutil
import signal
from pathlib import Path

import pytest
from learners import learnt_in, train
from live_server import enrol

import emurail


def newest():
    return max(Path("state").glob("0*"))


@pytest.fixture
def session(serve):
    """Starts a server of `maze4`, runs some ticks and stops it. Gives its log."""
    enrol(Tess="operator")
    train()

    def run(*flags, ticks=12, how=signal.SIGTERM):
        server = serve("maze4", "--state", "state", "--paused", "--load-learning", "learnt", *flags)
        server.await_log("telnet")
        if ticks:
            server.sign_in("Tess").say(f"watch\r\nstep {ticks}", "is paused at tick")
        server.stop(how)
        return server.log

    return run


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_restart_stays_frozen_until_no_freeze(session, how):
    session("--freeze", how=how)
    assert "--no-freeze" in session()
    assert learnt_in(newest()) == learnt_in("learnt")
    session("--no-freeze")
    assert learnt_in(newest()) != learnt_in("learnt") and not emurail.load(newest()).frozen


def test_a_recovery_learns_what_was_learnt_before_the_crash_whatever_the_new_flag_says(session):
    session()
    expected = learnt_in(newest())
    shutil.rmtree("state")
    enrol(Tess="operator")
    session(how=signal.SIGKILL)
    session("--freeze", ticks=0)
    assert learnt_in(newest()) == expected and emurail.load(newest()).frozen


def test_a_recovery_is_frozen_even_if_the_first_frozen_save_is_lost(session):
    session()
    expected = learnt_in(newest())
    session("--freeze", how=signal.SIGKILL)
    (newest() / "world.emud").unlink()
    session(ticks=0)
    assert learnt_in(newest()) == expected and emurail.load(newest()).frozen

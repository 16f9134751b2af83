"""What operators and builders do to a running world."""

import csv
import re
import shutil
import signal
from pathlib import Path

import pytest
from helpers import LOOP, command, edited, write
from live_server import PASSWORD, enrol
from test_serving import SIDING

import emurail
from emurail.control.interventions import Cancel, plain_action


@pytest.fixture(autouse=True)
def _accounts(_in_an_empty_folder):
    enrol(Tess="operator", Bea="builder", Ada="visitor")


def number_of(tess, word):
    return re.search(rf"(\d+) +\d+ +{word}", tess.say(f"queue {word}", rf"\d+ +{word}[^\n]*\n"))[1]


def test_pause_step_and_pace_and_a_pause_outlasts_a_restart(hall):
    server = hall(tick=3600)
    tess, ada = server.sign_in("Tess"), server.visit("Guest")
    tess.say("pause", "paused at tick 0")
    ada.say("north\nlook", "Noted. The world is paused.*The hall")
    tess.say("step 3", "paused at tick 3")
    ada.expect("The yard")
    server.stop(signal.SIGKILL)
    server = hall(tick=3600)
    server.await_log("Hall is paused, at tick 3")
    server.sign_in("Tess").say("pace 0.01\nresume\nnorth", "The yard")


def test_going_back_to_a_save_drops_nobody_and_can_be_undone(hall):
    server = hall()
    tess, ada = server.sign_in("Tess"), server.sign_in("Ada")
    ada.say("take lamp", "You take")
    tess.say("save", "as save 1")
    ada.say("north\ndrop lamp", "You drop")
    tess.say("saves", r"1 +\d+ [-\d :]+command")
    tess.say("restore 9\nrestore 1", "Give the number.*restore 2")
    ada.say("i", "goes back.*The hall.*You carry a lamp")
    tess.say("restore 2", "is restored")
    ada.say("i", "goes back.*The yard.*You carry nothing")


def test_trains_are_broken_and_repaired_and_the_queue_is_seen_and_cancelled(serve):
    tess = serve(LOOP, "--state", "state", "--paused").sign_in("Tess")
    tess.say("break down --5", "There is no train called down --5")
    tess.say("break down 5", "breakdown on down for 5")
    tess.say(
        f"create a flag\ncancel {number_of(tess, 'breakdown on down')}\nstep\nwhy down",
        "Cancelled: breakdown on down.*at tick 1",
    )
    assert "broken" not in tess.say("status down", "Target")
    tess.say("break down 5\nstep\nwhy down", "repaired at tick 7")
    tess.say(f"cancel {number_of(tess, 'repair on down')}\nstep 60\nwhy down", "stays broken.*has broken down")
    tess.say("repair down\nstep 200\nrepair down", "Down is not broken")
    tess.say("break 1,3 20\nstep\nfailures", "1,3 has failed")


def test_a_drawn_breakdown_that_is_cancelled_stays_cancelled_across_a_save():
    def first_breakdown(world):
        return next(each for each in world.world.scheduler.pending() if each.action.verb == "random-breakdown")

    world, spared = emurail.load("junction"), emurail.load("junction")
    due, _, _, action = first_breakdown(world)
    spared.intervene(Cancel(due, plain_action(action)))
    spared.save("kept")
    worlds = [world, spared, emurail.load("kept")]
    for each in worlds * due:
        each.step()
    assert [bool(each.part(action.on)["broken_until"]) for each in worlds] == [True, False, False]


def test_a_failing_controller_is_reported_and_swapped_and_telnet_names_no_code(serve):
    write("mine.py", "import emurail\nclass Bad(emurail.Controller):\n  def process(self, percept): 1 / 0\n")
    server = serve(LOOP, "--state", "state", "--controller", "down=mine.py:Bad", "--paused")
    tess = server.sign_in("Tess")
    tess.say("step 30", r"\[server\] controller mine.py:Bad of down.*ZeroDivisionError.*at tick 30")
    tess.say("control down other.py:Bad", "There is no controller called")
    tess.say("control down planner\nplatform\nresume", "is now planner.*Down leaves Ashby")
    tess.say("control up mine.py:Bad\ntrains", r"up [^\n]* mine.py:Bad ")
    server.stop(signal.SIGKILL)
    again = serve(LOOP, "--state", "state", "--controller", "down=mine.py:Bad")
    again.sign_in("Tess").say("trains", r"down [^\n]* planner ")
    assert "differs" not in again.log


def test_broadcast_kick_ban_and_shutdown(hall):
    server = hall()
    tess, ada, bob = server.sign_in("Tess"), server.sign_in("Ada"), server.visit("Bob Bell")
    tess.say("broadcast Five minutes.\nkick bob bell too loud\nban Ada cheating\nban 127.0.0.1", "ban an operator")
    assert re.search("Announcement from Tess] Five minutes.*by Tess: too loud", bob.rest(), re.DOTALL)
    assert "banned from this server: cheating" in ada.rest()
    server.connect().say(f"Ada\n{PASSWORD}", "You are banned")
    tess.say("ban\nunban ada", "Ada +cheating.*may come back")
    ada = server.sign_in("Ada")
    tess.say("shutd\nshutdown", "spell it out")
    assert "The world is saved" in ada.rest() and server.process.wait(60) == 0


def test_an_idle_driver_is_warned_and_loses_the_train(serve):
    ada = serve(LOOP, "--state", "state", "--idle", 3).sign_in("Ada")
    ada.say("drive down", "You lose down, as you have typed nothing for 3 seconds")
    ada.say("trains", r"down [^\n]* planner ")


def test_each_drivers_results_are_exported_and_outlast_a_crash(serve):
    server = serve(write("siding.emud", SIDING), "--state", "state")
    driver = server.visit("=cmd")
    driver.say("drive goods\nleft\nforward", "You have arrived at Quarry")
    driver.say("leave", "You hand back")
    server.sign_in("Tess").say("results\nresults export", "=cmd +\\d+ +15 .*Wrote 2 rows")
    server.stop(signal.SIGKILL)
    exported = Path("state/results.csv").read_text(encoding="utf-8-sig")
    rows = {
        row["name"]: (row["arrivals"], row["on_time"], row["cells"]) for row in csv.DictReader(exported.splitlines())
    }
    assert rows == {"'=cmd": ("1", "1", "15"), "Ada": ("0", "0", "0")}
    assert command("results", "--state", "state").stdout == f"\ufeff{exported}"


def test_what_is_built_is_there_for_all_and_after_a_crash_and_a_bad_edit_changes_nothing(hall):
    server = hall("--paused")
    bea, ada = server.sign_in("Bea"), server.sign_in("Ada")
    ada.say("examine lamp", "You see a lamp")
    bea.say("dig down The cellar\ncreate a mop\nteleport mop to cellar", "is now in The cellar")
    before = bea.say("examine lamp", r"ELEMENT lamp \{.*?\}")
    bea.say("change lamp SIZE large", "takes a whole number")
    assert bea.say("examine lamp", r"ELEMENT lamp \{.*?\}").endswith(before[before.index("ELEMENT") :])
    bea.say("teleport Ada to cellar\npause", "pause is for operators")
    ada.expect("Bea teleports you.*The cellar.*a mop")
    server.stop(signal.SIGKILL)
    hall().sign_in("Ada").say("look", r"The cellar.*a mop.*up \(The hall")


def test_a_zone_is_reloaded_under_a_driver_who_keeps_train_and_things(serve):
    shutil.copytree(LOOP, "loop")
    server = serve("loop", "--state", "state", "--controller", "none")
    bea, ada = server.sign_in("Bea"), server.sign_in("Ada")
    ada.say("take lamp\ndrive down", "The cab of down")
    write("loop/world.emud", edited("Booking hall", 'Great hall" {'))
    bea.say("reload", r"world\.emud:\d+:\d+")
    write("loop/world.emud", edited("Booking hall", "Great hall"))
    bea.say("reload\nlook", "Great hall")
    ada.say("i\nforward", "You carry a signal lamp.*You pull out")
    server.stop()
    assert "digests match" in command("replay", "state/journal/000000.jsonl").stdout


def test_an_edit_in_a_world_of_trials_lasts_through_them(serve):
    server = serve("wumpus", "--state", "state", "--turns")
    bea = server.sign_in("Bea")
    bea.say(
        'shoot\ncreate ACTION sing { TELL "La la." }\nchange me SKILLS sing, climb',
        "new trial.*new trial.*Changed",
    )
    bea.say("climb", "The trial is over")
    bea.say("sing", "La la")
    server.stop(signal.SIGKILL)
    serve("wumpus", "--state", "state", "--turns").sign_in("Bea").say("sing", "La la")


def test_only_trials_that_were_played_to_their_end_are_credited_as_that(serve):
    server = serve("wumpus", "--state", "state", "--turns")
    ada, tess = server.sign_in("Ada"), server.sign_in("Tess")
    tess.say("change world DESCRIPTION Dark.\nresults", "There are no results yet")
    ada.say("climb", "The trial is over")
    ada.say("shoot\nquit", "Goodbye")
    tess.say("results", r"name +trials +score +abandoned\s+Ada +1 +-1 +1\s")


def test_a_builder_is_warned_of_what_an_edit_does_to_the_timetable(serve):
    bea = serve(LOOP, "--state", "state", "--paused").sign_in("Bea")
    bea.say("change down SPEED 1/9", "Warning: down cannot reach")
    assert "Warning" not in bea.say("create a flag\ni", "You carry").partition("Created")[2]

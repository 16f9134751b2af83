import json
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from browser import MARKUP
from helpers import command, line, train, write
from live_server import PASSWORD, enrol
from page_actions import BLUE, FIGURE, PAINTED, RED, click_on, enter, replay_of, until
from playwright.sync_api import expect

LONG = "╶" + "─" * 150 + "╴"


def test_the_page_shows_a_train_glide_along_its_track(serve, browse):
    write("world.emud", line(train("a", "0,1", "0,150", "HEADING east"), drawing=LONG, world='NAME "Long line"'))
    page = browse(serve("world.emud", tick=0.5).address)
    expect(page.locator("h1")).to_have_text("Long line")
    until(page, FIGURE, "a")
    places = set()
    while len(places) < 12:
        places.add(until(page, PAINTED, BLUE))
    assert until(page, f"colour => ({PAINTED})(colour) > {max(places)}", BLUE)
    expect(page.locator("#news")).to_contain_text("A leaves 0,1 for 0,150.")


def test_a_train_is_driven_by_the_keyboard_while_telnet_sees_it_move(serve, browse):
    server = serve("first", "--controller", "greedy", "--set", "blue.depart=5000", "--set", "red.depart=60", tick=0.1)
    page, bob = browse(server.address), server.visit("Bob")
    page.click("#boards >> text=red")
    page.click("#take")
    enter(page, "Ada", "The cab of red")
    expect(page.locator("#facts")).to_contain_text("waits for its driver, Ada, to type forward")
    bob.say("status red", "ready at Alder")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowUp")
    while "at 0,1" not in bob.say("status red", r"heading \w+"):  # Only the loop has row 0.
        pass
    page.keyboard.press("ArrowDown")
    expect(page.locator("#transcript")).to_contain_text("Brakes on.")
    assert page.evaluate(FIGURE, "red")["caption"].startswith("red · Ada")
    page.click("#take")
    expect(page.locator("#transcript")).to_contain_text("You hand back red.")


def test_the_button_of_a_picked_train_follows_who_drives_it_though_its_details_stay(serve, browse):
    page = browse(serve("first", "--paused").address)
    page.click("#boards >> text=red")
    expect(page.locator("#take")).to_have_text("drive red")
    you = {"name": "Ada", "part": page.evaluate("map.picked"), "keys": {}}
    page.evaluate("data => socket.onmessage({ data })", json.dumps({"you": you}))
    assert page.inner_text("#take") == "leave"


def test_a_train_can_be_picked_and_followed_and_the_map_panned_and_zoomed(serve, browse):
    write("world.emud", line(train("a", "0,70", "0,150", "HEADING east  SPEED 1/50"), drawing=LONG))
    page = browse(serve("world.emud", tick=0.1).address)
    click_on(page, "a")
    expect(page.locator("#facts")).to_contain_text("Driven by greedy.")
    expect(page.locator("#facts")).to_contain_text("Timetable")
    page.click("#follow")
    until(page, f"() => map.eye.zoom === 20 && Math.abs(map.eye.x - ({FIGURE})('a').x) < 0.1")
    before = page.evaluate("map.eye.x")
    page.mouse.move(300, 200)
    page.mouse.down()
    page.mouse.move(500, 200, steps=4)
    page.mouse.up()
    expect(page.locator("#follow")).to_have_attribute("aria-pressed", "false")
    assert page.evaluate("map.eye.x") == pytest.approx(before - 10, abs=1)
    page.mouse.wheel(0, -300)
    until(page, "map.eye.zoom === 40")


def test_markup_in_names_and_speech_is_text_in_the_page_and_in_the_replay(serve, browse):
    name = json.dumps(MARKUP)
    parts = f"ROOM hall {{ NAME {name} }}", train("a", "0,1", "0,10", f"NAME {name}  DEPART 5000")
    write("world.emud", line(*parts, world=f"NAME {name}  ENTRANCE z.hall"))
    server = serve("world.emud", "--record", "run.jsonl")
    page = browse(server.address)
    enter(page, "Ada", "Welcome")
    enter(page, f"say {MARKUP}", f'You say, "{MARKUP}"')
    page.click("#boards tr[data-part]")
    expect(page.locator("#picked")).to_have_text(MARKUP)
    expect(page.locator("#news")).to_contain_text(MARKUP)
    server.stop()
    assert command("replay", "run.jsonl", "--html", "run.html", "--speech").returncode == 0
    replay = browse(Path("run.html").resolve().as_uri())
    replay.press("#slider", "End")
    for each in (page, replay):
        expect(each.locator("h1")).to_have_text(MARKUP)
        expect(each.locator("#news")).to_contain_text(f'Ada says, "{MARKUP}"')
        expect(each.locator("#boards")).to_contain_text(MARKUP)
        assert MARKUP in each.title() and each.locator("img, b").count() == 0


def test_a_password_is_hidden_and_the_page_comes_back_after_a_restart(hall, browse):
    enrol(Root="operator")
    server = hall()
    guest, operator = browse(server.address), browse(server.address)
    enter(guest, "Ada", "Welcome, Ada")
    enter(operator, "Root", "Hall")
    expect(operator.locator("#line")).to_have_attribute("type", "password")
    enter(operator, PASSWORD, "You are an operator")
    assert PASSWORD not in operator.content()
    server.stop()
    expect(guest.locator("#note")).to_contain_text("Trying again")
    bob = hall("--web-port", urlsplit(server.address).port).visit("Bob")
    expect(guest.locator("#transcript")).to_contain_text(re.compile("stopping.*Welcome, Ada", re.DOTALL))
    bob.say("say back again")
    expect(guest.locator("#news")).to_contain_text("back again")
    expect(operator.locator("#line")).to_have_attribute("type", "password")


def test_a_password_that_is_being_typed_is_neither_driven_over_nor_laid_bare(serve, browse):
    server = serve("santa-fe", "--turns")
    page = browse(server.address)
    enter(page, "Ada", "You play the ant")
    enter(page, "register", "register")
    expect(page.locator("#line")).to_have_attribute("type", "password")
    page.press("#line", "ArrowUp")
    assert "> …" not in page.inner_text("#transcript") and not page.input_value("#line")
    page.fill("#line", PASSWORD)
    server.stop()
    expect(page.locator("#line")).to_have_attribute("type", "text")
    assert not page.input_value("#line")


def test_a_grid_is_played_by_the_pad_on_a_phone(serve, browse):
    page = browse(serve("santa-fe", "--turns").address, 390, 800)
    enter(page, "Ada", "You play the ant")
    page.click("#pad >> text=move")
    expect(page.locator("#boards")).to_contain_text("Score: 1")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_long_names_do_not_widen_the_page_on_a_phone(serve, browse):
    name = "Llanfairpwllgwyngyll" * 5
    station = f'STATION s {{ NAME "{name}"  PLATFORM 0,1 }}'
    write("world.emud", line(station, train(name[:60], "s", "0,10"), world=f'NAME "{name}"'))
    page = browse(serve("world.emud", "--paused").address, 390, 800)
    page.click("#boards tr[data-part] td")
    expect(page.locator("#take")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_replay_can_be_scrubbed_and_played(browse):
    page = browse(replay_of("first"))
    expect(page.locator("#tick")).to_have_text("Tick 0")
    page.fill("#slider", "11")
    expect(page.locator("#tick")).to_have_text("Tick 11")
    broken_at = until(page, PAINTED, RED)
    page.fill("#slider", "20")
    until(page, f"colour => !({PAINTED})(colour)", RED)
    assert page.evaluate(FIGURE, "red")["x"] > 10
    page.fill("#slider", "11")
    assert until(page, PAINTED, RED) == broken_at
    page.select_option("#speed", "100")
    page.click("#play")
    expect(page.locator("#note")).to_have_text("Every train has arrived")
    expect(page.locator("#play")).to_have_text("Play")


def test_a_replay_names_a_waiting_train_and_steps_by_key_after_a_click_on_a_button(browse):
    page = browse(replay_of("first"))
    page.click("#boards >> text=red")
    expect(page.locator("#picked")).to_have_text("red")
    page.click("#step")
    for key in "..,":
        page.keyboard.press(key)
    expect(page.locator("#tick")).to_have_text("Tick 2")


def test_a_replay_of_many_trials_of_a_grid_has_them_all_and_no_diagram(browse):
    page = browse(replay_of("woods1", "--trials", 3))
    page.select_option("#trial", label="Trial 3")
    expect(page.locator("#tick")).to_contain_text("Trial 3")
    expect(page.locator("#graph")).to_be_hidden()


def test_quitting_clears_the_transcript_and_the_history(hall, browse):
    enrol(Tess="operator")
    page = browse(hall().address)
    enter(page, f"connect Tess {PASSWORD}", "Welcome")
    enter(page, "enrol Cy", "1 account made")
    enter(page, "quit", "Goodbye")
    expect(page.locator("#transcript")).to_have_text("Goodbye.")
    page.press("#line", "ArrowUp")
    assert page.input_value("#line") == ""


def test_a_password_is_no_name_after_a_wrong_one_or_a_dropped_connection(hall, browse):
    enrol(Ada="visitor")
    server = hall()
    page = browse(server.address)
    enter(page, "Ada", "Ada")
    expect(page.locator("#line")).to_have_attribute("type", "password")
    enter(page, "a wrong one", "do not match")
    page.evaluate("socket.close()")
    expect(page.locator("#line")).to_have_attribute(
        "placeholder", "Password or resume code of Ada, or Enter for another name"
    )
    enter(page, PASSWORD, "Welcome, Ada")
    assert PASSWORD not in page.inner_text("#transcript") + server.log

"""A person at the page keeps their train or seat, and can give every command by a key or a button."""

import re
import signal
from urllib.parse import urlsplit

import pytest
import trustme
from helpers import LOOP, line, train, write
from live_server import PASSWORD, enrol
from network import Relay
from page_actions import enter, until
from playwright.sync_api import expect

LONG = line(train("a", "0,1", "0,900", "HEADING east"), drawing="╶" + "─" * 900 + "╴")
PATIENT = ("--state", "state", "--grace", 3600)


def says(page, text):
    expect(page.locator("#transcript")).to_contain_text(text)


def sign_in(page, name):
    enter(page, name, "Password:")
    enter(page, PASSWORD, f"Welcome, {name}")


def drive(page, label, name="Pat"):
    enter(page, name, f"Welcome, {name}")
    enter(page, f"drive {label}", "The brakes are on")
    expect(page.locator("#pad")).to_contain_text("forward")
    return page


def test_a_guest_who_reloads_is_back_in_the_cab_and_another_tab_cannot_take_it(serve, browse):
    server = serve(LOOP, *PATIENT, tick=0.1)
    page, other = drive(browse(server.address), "down"), browse(server.address)
    page.reload()
    says(page, "You still have down.")
    enter(other, "Pat", "Resume code:")
    page.click("#pad [title=forward]")
    says(page, "Forward.")
    enter(page, "quit", "Goodbye")
    page.reload()
    expect(page.locator("h1")).not_to_have_text("emurail")
    assert page.evaluate("sessionStorage.length") == 0 and not page.inner_text("#transcript")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_driver_and_a_dispatcher_are_back_after_a_restart(serve, browse, how):
    enrol(Dee="visitor")
    server = serve("junction", *PATIENT, tick=0.1)
    driver, dispatcher = drive(browse(server.address), "wren"), browse(server.address)
    sign_in(dispatcher, "Dee")
    enter(dispatcher, "dispatch main", "You take the main-line desk")
    enter(dispatcher, "hold lark", "Lark: hold")
    server.stop(how)
    serve("junction", *PATIENT, "--web-port", urlsplit(server.address).port, tick=0.1)
    says(driver, "You still have the Wren.")
    says(dispatcher, "You still have the main-line desk.")
    dispatcher.click("#commands [title=orders]")
    says(dispatcher, re.compile(r"lark .* hold "))


def test_an_account_resumes_after_a_reload_and_its_password_is_not_stored(hall, browse):
    enrol(Ada="visitor")
    page = browse(hall(*PATIENT).address)
    sign_in(page, "Ada")
    page.reload()
    says(page, "Welcome, Ada")
    assert PASSWORD not in page.evaluate("JSON.stringify([sessionStorage, localStorage, document.cookie])")


def test_a_page_that_comes_back_too_late_is_told(serve, browse):
    server = serve(LOOP, "--grace", 0)
    page = drive(browse(server.address), "down")
    page.evaluate("socket.onclose = null, socket.close()")
    server.await_log("Pat has gone")
    page.reload()
    says(page, "You have lost down while you were away. Type drive down to take it again.")


@pytest.mark.parametrize("is_driving", [True, False])
def test_the_page_resumes_by_itself_when_its_connection_has_died_unnoticed(serve, browse, is_driving):
    server = serve(LOOP, *PATIENT, tick=0.1)
    with Relay(urlsplit(server.address).port) as relay:
        page = browse(f"http://127.0.0.1:{relay.port}/")
        drive(page, "down") if is_driving else enter(page, "Pat", "Welcome")
        relay.drop()
        says(page, re.compile("Welcome, Pat.*Welcome, Pat", re.DOTALL))
        enter(page, "leave", "You hand back down" if is_driving else "You are not in a train")
    assert "here already" not in page.inner_text("#transcript")


def test_down_brakes_in_the_next_tick_and_keeps_a_half_typed_line(serve, browse):
    enrol(Tess="operator")
    server = serve(write("long.emud", LONG), "--state", "state", tick=0.1)
    page, tess = drive(browse(server.address), "a"), server.sign_in("Tess")
    tess.say("pause", "paused")
    for _ in range(8):
        page.keyboard.press("ArrowUp")
    page.keyboard.type("say half a li")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("ArrowDown")
    says(page, "Dropped from your waiting commands: forward (8 times).")
    tess.say("step", "paused at")
    says(page, "Brakes on.")
    assert page.input_value("#line") == "say half a li"


def test_recalling_earlier_lines_keeps_a_half_typed_one(hall, browse):
    page = browse(hall().address)
    enter(page, "Pat", "Welcome")
    enter(page, "i", "You carry")
    page.keyboard.type("say hal")
    for key, shown in (("ArrowDown", "say hal"), ("ArrowUp", "i"), ("ArrowUp", "i"), ("ArrowDown", "say hal")):
        page.keyboard.press(key)
        assert page.input_value("#line") == shown


def test_the_prompt_for_a_password_is_in_the_transcript_and_the_field_is_empty(hall, browse):
    enrol(Ada="visitor")
    page = browse(hall().address)
    expect(page.locator("#line")).to_be_visible()
    page.evaluate("byId('line').value = 'Ada', byId('typing').requestSubmit(), byId('line').value = 'look'")
    expect(page.locator("#transcript > :last-child")).to_have_text("Password:")
    assert page.input_value("#line") == "" and page.get_attribute("#line", "type") == "password"
    enter(page, PASSWORD, "Welcome")
    enter(page, "password", "Present password:")


def test_a_driver_has_a_button_for_each_command_and_space_is_the_pads(serve, browse):
    page = drive(browse(serve(LOOP, "--controller", "none", tick=0.1).address), "down")
    expect(page.locator("#commands [title=withdraw]")).to_have_count(0)
    page.click("#commands [title=straight]")
    says(page, "is set straight")
    page.click("#fit")
    expect(page.locator("#pad [title=approach]")).to_contain_text("␣")
    page.keyboard.press(" ")
    says(page, "Forward, to the next switch")
    page.click("#commands [title=withdraw]")
    says(page, "hauled off the line")
    page.focus("#commands [title=status]")
    page.keyboard.press("Tab")
    page.keyboard.press(" ")
    says(page, "You hand back down")


def test_a_player_has_a_button_for_each_action(serve, browse):
    page = browse(serve("wumpus", "--turns").address)
    enter(page, "Pat", "You play")
    for verb in ("grab", "shoot", "climb"):
        page.click(f"#commands [title={verb}]")
        says(page, f"> {verb}")
    says(page, "A new trial begins")
    page.click("#commands [title=watch]")
    page.click("#commands [title=play]")
    says(page, "You take over")


def test_on_a_phone_the_driving_buttons_are_on_the_screen_and_large_enough(serve, browse):
    page = browse(serve("junction", tick=0.1).address, 390, 720, has_touch=True, is_mobile=True)
    drive(page, "lark").tap("#pad [title=forward]")
    expect(page.locator("#commands [title=withdraw]")).to_be_attached()
    boxes = page.evaluate(
        """[...document.querySelectorAll("#pad button, #commands button")].map((button) => {
          const box = button.getBoundingClientRect();
          const isOnTop = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === button;
          return [button.title, { ...box.toJSON(), isOnTop }];
        })"""
    )
    for title in ("forward", "stop", "approach", "left", "straight", "right", "withdraw", "leave"):
        box = dict(boxes)[title]
        assert min(box["width"], box["height"]) >= 44 and box["isOnTop"], title
        assert min(box["left"], box["top"], 390 - box["right"], 720 - box["bottom"]) >= 0, title
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.locator("#transcript")).to_be_in_viewport(ratio=1)


def test_taking_a_seat_leaves_the_map_as_it_is(serve, browse):
    page = browse(serve("crosslink", tick=0.1).address)
    enter(page, "Dee", "Welcome")
    zoom = until(page, "map.scenery && map.eye.zoom")
    enter(page, "dispatch north", "You take")
    expect(page.locator("#commands [title=resign]")).to_be_visible()
    assert page.evaluate("map.eye.zoom") <= zoom and not page.evaluate("map.isFollowing")


def test_an_operator_signs_in_over_tls_and_a_ban_suggests_the_whole_name(hall, browse):
    enrol(Tess="operator")
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("cert.pem")
    address = hall("--tls-cert", "cert.pem").address
    tess, ben = browse(address, ignore_https_errors=True), browse(address, ignore_https_errors=True)
    sign_in(tess, "Tess")
    assert tess.evaluate("socket.url").startswith("wss://")
    enter(ben, "Ben Okri", "Welcome")
    enter(tess, "ban Ben be quiet", "Give the whole name of whom you mean: Ben Okri.")
    enter(tess, "ban", "Nobody is banned")
    enter(tess, 'ban "Ben"', "Ben is banned")
    enter(tess, "ban Ben Okri be quiet", "Ben Okri is banned")
    says(ben, "You are banned from this server: be quiet")

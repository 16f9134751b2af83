"""The bundled worlds `office`, `rescue` and `wumpus`, played in a real browser."""

import re

from live_server import PASSWORD, enrol
from page_actions import enter, until
from playwright.sync_api import expect

LABELS = "() => Object.fromEntries(map.scenery[3].map(([x, y, text]) => [text, [x, y]]))"
# The height in pixels of the letters of a label, as the map works it out.
LETTERS = """start => {
  const [, , text, most, , span] = map.scenery[3].find((label) => label[2].startsWith(start));
  return Math.min(most, (span * map.eye.zoom) / (0.6 * text.length));
}"""
VICTIMS = (
    "() => [...map.figures.values()].filter((each) => each.glyph === 'disc' && each.symbol).map((each) => each.symbol)"
)
# Keeps what the map shows at the end of a trial, which a slow test could miss.
NOTE_THE_ENDING = """() => new MutationObserver(() => {
  if (byId("note").textContent !== "The trial is over") return;
  window.ending = [...map.figures.values()].map((each) => [each.x, each.symbol]);
}).observe(byId("note"), { childList: true })"""


def test_a_room_dug_north_is_drawn_north_with_its_whole_name_and_moves_no_other(serve, browse):
    enrol(Root="operator")
    page = browse(serve("office", "--state", "state", "--paused").address)
    enter(page, f"connect Root {PASSWORD}", "Welcome")
    before = page.evaluate(LABELS)
    enter(page, "dig north The department of extraordinarily long and winding names", "Dug north")
    until(page, f"() => 'The department of' in ({LABELS})()")
    after = page.evaluate(LABELS)
    assert all(after[name] == place for name, place in before.items() if name.startswith("The"))
    (x, y), (lobby_x, lobby_y) = after["The department of"], after["The lobby"]
    assert x == lobby_x and y < lobby_y and "and winding names" in after
    assert page.evaluate(LETTERS, "The department") >= 10


def test_a_guide_sees_on_the_map_the_victims_that_the_console_names_and_no_others(serve, browse):
    page = browse(serve("rescue", "--turns", "--set", "vision=0.7").address)
    until(page, f"() => ({VICTIMS})().length === 12")
    enter(page, "Ada", "Welcome")
    enter(page, "guide", "In sight:")
    expect(page.locator("#tick")).to_have_text("Tick 1")
    enter(page, "map", "@ you")
    named = re.findall(r"\bv(\d+)", page.inner_text("#transcript").split("+ charger")[-1])
    assert 0 < len(named) < 12 and sorted(page.evaluate(VICTIMS)) == sorted(named)
    enter(page, "leave", "You hand back")
    until(page, f"() => ({VICTIMS})().length > {len(named)}")


def test_the_hunter_has_an_inventory_and_a_queue_in_plain_words(serve, browse):
    page = browse(serve("wumpus", "--turns").address)
    enter(page, "Ada", "You play the hunter")
    enter(page, "inventory", "You carry an arrow.")
    expect(page.locator("#boards")).to_contain_text("You carry an arrow.")
    enter(page, "right", "You face south.")
    enter(page, "forward", "You bump into a wall.")
    expect(page.locator("#queue")).to_contain_text("A temporary change to the hunter ends")


def test_the_end_of_a_trial_is_drawn_before_the_next_begins(serve, browse):
    page = browse(serve("wumpus", "--turns", "--set", "pits=1").address)
    enter(page, "Ada", "You play the hunter")
    page.evaluate(NOTE_THE_ENDING)
    enter(page, "forward", "The trial is over.")
    drawn = until(page, "window.ending")
    assert [1.5, "O"] in drawn and [1.5, ""] in drawn  # The hunter is in the pit.
    expect(page.locator("#tick")).to_have_text("Tick 0")
    expect(page.locator("section", has_text="Last trial").last).to_contain_text("The hunter fell into a pit.")

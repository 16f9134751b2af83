"""Long trains and passengers on the live page and in replays, in a real browser."""

import pytest
from browser import MARKUP
from helpers import write
from live_server import PASSWORD, enrol
from loaded_worlds import DESCRIBED, DRAWN
from page_actions import BLUE, FIGURE, click_on, enter, replay_of, until
from playwright.sync_api import expect

COLOUR_AT = """([x, y]) => {
  map.draw();
  return [...map.canvas.getContext("2d").getImageData(...map.onCanvas({ x, y }), 1, 1).data.slice(0, 3)];
}"""
# The course of the train `goods` halfway from one frame to another, or null if it jumps.
HALFWAY = f"""frames => {{
  const [from, to] = frames.map((frame) => (player.seek(frame), ({FIGURE})("goods")));
  const slide = slideOf(from, to);
  return slide && courseOf(slide(0.5));
}}"""


@pytest.fixture
def drawn(browse):
    page = browse(replay_of(write("world.emud", DRAWN)))
    until(page, "() => player !== null")
    return page


def test_a_long_train_is_painted_to_its_tail_and_picked_by_it(drawn):
    drawn.evaluate("player.seek(14)")
    head = drawn.evaluate(FIGURE, "goods")
    tail = [head["x"] + 4, head["y"] + 0.18]  # Beside the stripe along its middle.
    assert drawn.evaluate(COLOUR_AT, tail) == BLUE != drawn.evaluate(COLOUR_AT, [tail[0] + 0.7, tail[1]])
    x, y = drawn.evaluate("([x, y]) => map.onCanvas({ x, y })", tail)
    drawn.click("#map", position={"x": x, "y": y})
    expect(drawn.locator("#picked")).to_have_text("goods")


def test_a_long_train_slides_along_the_track_either_way_and_changes_ends_at_once(drawn):
    ends = drawn.evaluate(
        f"() => Array.from({{ length: 15 }}, (_, at) => (player.seek(at + 8), ({FIGURE})('goods').turn))"
    )
    for frames in ([9, 10], [10, 9]):
        course = drawn.evaluate(HALFWAY, frames)
        assert course[0] == pytest.approx([20.93, 4.5], abs=0.1)  # Half a cell on from the curve,
        assert course[-1] == pytest.approx([20.58, 1.5], abs=0.1)  # and its tail has come as far.
        assert all(abs(x - 21.5) < 0.2 or min(abs(y - 1.5), abs(y - 4.5)) < 0.2 for x, y in course)
    turned = 8 + ends.index(90)
    assert ends[turned - 9] == 270 and drawn.evaluate(HALFWAY, [turned - 1, turned]) is None


def test_a_replay_shows_loads_and_who_waits(drawn):
    drawn.evaluate("player.seek(14)")
    expect(drawn.locator("#found th").last).to_be_visible()
    expect(drawn.locator("#found tr.full")).to_contain_text("40 full")
    expect(drawn.locator("#legend")).to_contain_text("passengers waiting")
    click_on(drawn, "West")
    expect(drawn.locator("#details")).to_contain_text("Passengers waiting: 15.")
    drawn.evaluate("player.seek(2)")
    expect(drawn.locator("#details")).to_contain_text("Passengers waiting: 55.")
    drawn.fill("#search", "full")
    expect(drawn.locator("#found-rest")).to_have_text("Nothing matches.")


def test_the_live_page_tells_of_a_station_and_an_endangered_connection(serve, browse):
    text = DESCRIBED.replace('"Mill"', f'"{MARKUP}"')
    enrol(Root="operator")
    page = browse(serve(write("world.emud", text), "--state", "state", "--paused").address)
    enter(page, f"connect Root {PASSWORD}", "Welcome")
    page.fill("#line", "step 25")
    page.press("#line", "Enter")
    expect(page.locator("#tick")).to_have_text("06:04:10")
    row = page.locator("#boards section", has_text="Endangered connections").locator("tr[data-part]")
    expect(row).to_contain_text(f"feeder-0601 to onward-0607 at {MARKUP}")
    click_on(page, MARKUP)
    expect(page.locator("#details")).to_contain_text("12 passengers waiting.")
    click_on(page, "goods")
    expect(page.locator("#details")).to_contain_text("It is 600 m long.")
    until(page, f"() => ({FIGURE})('goods').trail.length > 2")
    enter(page, "dispatch desk", "Noted")
    enter(page, "step 1", "paused at 06:04:20")
    row.click()
    page.click("#orders button:text-is('keep')")
    enter(page, "step 1", "paused at 06:04:30")
    expect(row).to_contain_text("Ordered: keep")


def test_a_world_without_passengers_has_no_column_for_loads(browse):
    page = browse(replay_of("first"))
    expect(page.locator("#found th", has_text="Late")).to_be_visible()
    expect(page.locator("#load")).to_be_hidden()

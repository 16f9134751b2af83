"""The diagram, finding and explaining trains, and giving orders by clicking, in a browser."""

import pytest
from helpers import line, train, write
from page_actions import FIGURE, PAINTED, RED, enter, replay_of, until
from playwright.sync_api import expect

LONG = "╶" + "─" * 150 + "╴"
QUEUE = line(
    train("a", "0,5", "0,40", "HEADING east  DEADLINE 38"),
    train("b", "0,3", "0,40", "HEADING east  DEADLINE 45"),
    train("c", "0,1", "0,40", "HEADING east"),
    "SCHEDULE { AT 10  DO breakdown  ON a  FOR 12 }",
    "STATION near { NAME Nearby  PLATFORM 0,1 }  STATION far { NAME Farley  PLATFORM 0,40 }",
    drawing=LONG,
)
# A point in the middle of the longest segment of a line.
ON_LINE = """([diagram, name, kind]) => {
  const { points } = diagram.traces.find((each) => each.name === name && each.kind === kind) ?? {};
  const segments = points?.slice(1).map((far, index) => [points[index], far]) ?? [];
  const [near, far] = segments.sort((one, other) => other[1][0] - other[0][0] - (one[1][0] - one[0][0]))[0] ?? [];
  return near && { x: (near[0] + far[0]) / 2, y: (near[1] + far[1]) / 2 };
}"""


def on_line(page, name, kind="actual", diagram="player.diagram"):
    return until(page, f"([name, kind]) => ({ON_LINE})([{diagram}, name, kind])", [name, kind])


def point_of(page, place):
    x, y = until(page, "name => map.size && map.onCanvas(panels.places.called(name))", place)
    return {"x": x, "y": y}


def rows_of(page, title):
    return page.locator("#facts section", has_text=title).locator("tr")


def test_the_diagram_of_a_replay_names_its_lines_and_zooms_and_seeks(browse):
    write("world.emud", QUEUE)
    page = browse(replay_of("world.emud"))
    page.select_option("#from", label="Nearby")
    page.select_option("#to", label="Farley")
    assert until(page, PAINTED.replace("map.canvas", 'byId("diagram")'), RED)
    expect(page.locator("#graph-key li")).to_have_text(["actual", "booked", "broken down"])
    page.hover("#diagram", position=on_line(page, "a", "broken"))
    expect(page.locator("#tip")).to_contain_text("a: broken down, tick 1")
    page.click("#diagram", position=on_line(page, "c"))
    expect(page.locator("#picked")).to_have_text("c")
    assert 25 < int(page.input_value("#slider")) < 50
    first, last = page.evaluate("player.diagram.span")
    page.click("#shorter")
    assert page.evaluate("player.diagram.span[1] - player.diagram.span[0]") == pytest.approx((last - first) / 2)


@pytest.mark.parametrize("world", ["junction", "crosslink"])
def test_every_run_has_its_name_beside_it_and_no_name_lies_on_a_line(browse, world):
    page = browse(replay_of(world))
    until(page, "player?.diagram.names.length")
    runs, named, nearest = page.evaluate("""() => {
      const { traces, names } = player.diagram;
      const runs = traces.filter(({ kind }) => kind === "actual");
      const segments = runs.flatMap(({ points }) => points.slice(1).map((far, at) => [points[at], far]));
      const gaps = names.flatMap(({ centre }) => segments.map((each) => gapToSegment(centre, ...each)));
      return [runs.length, names.length, Math.min(...gaps)];
    }""")
    assert runs == named > 10 and nearest > 3
    expect(page.locator("#graph-key")).to_contain_text("planned")


def test_a_replay_shows_one_trial_at_a_time(browse):
    page = browse(replay_of("first", "--trials", 3))
    page.select_option("#trial", label="Trial 2")
    expect(page.locator("#tick")).to_have_text("Trial 2, tick 0")
    expect(page.locator("#feed")).to_be_hidden()
    page.press("#slider", "End")
    expect(page.locator("#tick")).to_contain_text("Trial 2")
    expect(page.locator("#news tr", has_text="Red arrives")).to_have_count(1)
    on_line(page, "red")
    assert page.evaluate("player.diagram.traces.filter(({ kind }) => kind === 'actual').length") == 2


def test_a_replay_explains_a_queue_and_steps_back(browse):
    write("world.emud", QUEUE)
    page = browse(replay_of("world.emud"))
    expect(page.locator("#keys")).to_be_visible()
    page.fill("#slider", "19")
    page.click("#back")
    expect(page.locator("#tick")).to_have_text("Tick 18")
    expect(page.locator("#found-trains td:first-child")).to_have_text(["a", "b", "c"])
    page.click("#news >> text=C leaves")
    expect(page.locator("#picked")).to_have_text("c")
    chain = ["bstanding at 0,11, waiting for a", "abroken down at 0,12, until tick 22"]
    expect(rows_of(page, "Held up by")).to_have_text(chain)
    assert page.evaluate("map.highlights[0][0][0]").endswith("L 39.5 0.5")
    page.fill("#slider", "30")
    expect(rows_of(page, "Held up by")).to_have_count(0)
    expect(rows_of(page, "Time lost").first).to_have_text("10 tickswaited for b")
    page.click("#found >> text=+")
    expect(rows_of(page, "Time lost").first).to_have_text("12 ticksheld by a breakdown")


def test_the_live_diagram_has_what_happened_before_the_page_was_open_and_goes_on(serve, browse):
    server = serve("junction", tick=0.05)
    watcher = server.visit("Bob")
    while "moving" not in watcher.say("status lark", r"heading \w+"):
        pass
    page = browse(server.address)
    page.click("#graph-toggle")
    on_line(page, "Comet", diagram="diagram")
    comet = "diagram.data[1].find(([kind, , name]) => kind === 'actual' && name === 'Comet')[4]"
    start, end = page.evaluate(f"[{comet}[0], {comet}.at(-2)]")
    assert start < 15
    until(page, f"{comet}.at(-2) > {end}")
    expect(page.locator("#graph-key")).to_contain_text("planned")
    page.select_option("#from", label="High Tarn")
    page.select_option("#to", label="Ashwell")
    on_line(page, "Curlew", diagram="diagram")


def test_a_train_is_found_among_hundreds_and_a_cell_on_the_map(serve, browse):
    trains = (train(f"t{number}", "0,1", "0,140", f"HEADING east  DEPART {3 * number}") for number in range(200))
    write("world.emud", line(*trains, drawing=LONG))
    page = browse(serve("world.emud").address)
    expect(page.locator("#boards section", has_text="Arrivals")).to_contain_text("t0")
    page.fill("#search", "T17")
    expect(page.locator("#found-trains tr")).to_have_count(11)
    page.press("#search", "Enter")
    expect(page.locator("#picked")).to_have_text("T17")
    for _ in range(6):
        page.click("#closer")
    page.click("#news .place >> text=0,140")
    until(page, "map.marked?.name === '0,140' && Math.abs(map.eye.x - 140.5) < 1")
    page.fill("#search", "0,7")
    page.click("#found-places a")
    until(page, "map.marked?.name === '0,7' && Math.abs(map.eye.x - 7.5) < 1")


def test_a_dispatcher_orders_by_clicking_and_sees_the_ordered_route_and_the_hold(serve, browse):
    later = (word for number in (1, 3, 5) for word in ("--set", f"n{number}.depart={5000 + number}"))
    page = browse(serve("crosslink", *later, tick=0.1).address)
    enter(page, "Ada", "Welcome")
    page.fill("#search", "n1")
    page.press("#search", "Enter")
    page.click("#orders >> text=dispatch north")
    page.click("#orders >> text=hold")
    until(page, f"({FIGURE})('n1')?.glyph === 'held back'")
    expect(page.locator("#found-trains")).to_contain_text("held")
    usual = until(page, "map.highlights[0]?.[0][0]")
    page.click("#orders >> text=route…")
    page.click("#map", position=point_of(page, "0,13"))
    expect(page.locator("#transcript")).to_contain_text("N1: route 0,13.")
    expect(page.locator("#facts")).to_contain_text("its route under the order route 0,13")
    assert " 0.5" in page.evaluate("map.highlights[0][0][0]") and " 0.5" not in usual
    page.click("#transcript .place >> nth=-1")
    assert page.evaluate("map.marked.name") == "0,13"


@pytest.mark.parametrize("width", [1280, 390])
def test_a_double_click_on_a_departure_picks_that_train_and_no_more(serve, browse, width):
    page = browse(serve("junction", "--paused").address, width, 720)
    enter(page, "Ada", "Welcome")
    page.dblclick("#boards >> text=Comet", delay=120)
    expect(page.locator("#take")).to_have_text("drive comet")
    expect(page.locator("#take")).to_be_in_viewport(ratio=1)
    assert width > 390 or page.locator("#take").bounding_box()["height"] >= 44
    enter(page, "look", "> look")
    assert "> drive" not in page.inner_text("#transcript")
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_track_can_fail_while_someone_drives_on_the_page(serve, browse):
    trains = train("a", "0,1", "0,140", "HEADING east  SPEED 1/20")
    write("world.emud", line(trains, "SCHEDULE { AT 1  DO failure  ON 0,100  FOR 9000 }", drawing=LONG))
    page = browse(serve("world.emud").address)
    enter(page, "Ada", "Welcome")
    until(page, f"({FIGURE})('a')?.glyph === 'train'")
    enter(page, "drive a", "The brakes are on")
    enter(page, "wait 5", "You wait")
    enter(page, "failures", "0,100")


def test_a_dispatcher_on_a_phone_has_the_orders_the_map_and_the_console_on_one_screen(serve, browse):
    page = browse(serve("junction", "--set", "lark.depart=5000").address, 390, 720, has_touch=True)
    enter(page, "Ada", "Welcome")
    page.fill("#search", "lark")
    page.tap("#found-trains td")
    page.tap("#orders >> text=dispatch main")
    for each in ("#orders >> text=auto", "#unpick", "#map", "#line"):
        expect(page.locator(each)).to_be_in_viewport(ratio=1)

"""`run --watch` and `show --watch`, in a real browser."""

import pytest
from browser import watching
from helpers import command, line, train, write
from page_actions import until
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

RINGS_IN_SIGHT = """() => map.size && [...map.figures].filter(([key, figure]) => {
  const [x, y] = map.onCanvas(figure);
  return key.startsWith("problem ") && x > 0 && y > 0 && x < map.size[0] && y < map.size[1];
}).map(([, figure]) => figure.x - 0.5)"""
ROOMS = "ROOM hall { }  ROOM yard { }  EXIT { FROM hall  TO yard  NAME north }"


def test_a_paused_run_stays_paused_when_its_page_is_left_and_opened_again(browse):
    with watching("run", "first", "--pace", 30) as (_, address):
        page = browse(address)
        page.click("#play")
        expect(page.locator("#note")).to_have_text("Paused")
        tick = page.inner_text("#tick")
        page.close()
        page = browse(address)
        page.reload()
        expect(page.locator("#note")).to_have_text("Paused")
        expect(page.locator("#tick")).to_have_text(tick)


def test_a_finished_run_shows_the_figures_that_the_terminal_prints(browse):
    printed = [each.split() for each in command("run", "first").stdout.splitlines() if each.startswith("  ")]
    with watching("run", "first", "--pace", 0.001) as (_, address):
        page = browse(address)
        expect(page.locator("#note")).to_have_text("Every train has arrived")
        page.reload()
        rows = page.locator("section", has=page.locator("h2", has_text="Results, seed")).last.locator("tr")
        expect(rows).to_have_count(len(printed) - 1)  # All but the digest.
        assert [each.split() for each in rows.all_inner_texts()] == printed[:-1]


def test_a_run_of_several_trials_shows_their_statistics(browse):
    with watching("run", "woods1", "--trials", 3, "--ticks", 1, "--pace", 0.001) as (_, address):
        page = browse(address)
        board = page.locator("section", has=page.locator("h2", has_text="Results of 3 trials")).last
        assert board.locator("tr").last.inner_text().split() == ["steps", "1", "0", "1", "1"]


def test_the_chosen_tab_stays_while_problems_come_and_go(browse):
    good = line(train("a", "0,1", "0,10"), ROOMS)
    write("world.emud", good)
    with watching("show", "world.emud") as (_, address):
        page = browse(address)
        chosen = page.locator("#tabs [aria-pressed=true]")
        write("world.emud", broken := good.replace("╶───", "╶─x─"))
        expect(chosen).to_have_text("world.emud")
        page.click("#tabs >> text=Rooms")
        write("world.emud", f"# The map moves down a line.\n{broken}")
        expect(page.locator("aside")).to_contain_text("world.emud:4:")
        expect(chosen).to_have_text("Rooms")
        write("world.emud", good)
        expect(page.locator("#note")).to_have_text("No problems")
        expect(chosen).to_have_text("Rooms")


@pytest.mark.parametrize("size", [(1280, 800), (390, 720)])
def test_a_new_ring_is_brought_into_sight(browse, size):
    drawing = "╶─x" + "─" * 300 + "╴"
    write("world.emud", line(drawing=drawing))
    with watching("show", "world.emud") as (_, address):
        page = browse(address, *size)
        until(page, f"() => ({RINGS_IN_SIGHT})()?.includes(2)")
        page.evaluate("map.zoomBy(8)")
        write("world.emud", line(drawing=f"{drawing[:280]}x{drawing[281:]}"))
        until(page, f"() => ({RINGS_IN_SIGHT})()?.includes(280)")

"""What tests do in a page: waiting, typing, clicking on the map, and reading its pixels."""

from pathlib import Path

from helpers import command
from live_server import PATIENCE
from playwright.sync_api import expect

FIGURE = "label => [...map.figures.values()].find((each) => each.caption.startsWith(label))"
# The mean x of the canvas's dots that have a colour.
PAINTED = """([red, green, blue]) => {
  const { data, width } = map.canvas.getContext("2d").getImageData(0, 0, map.canvas.width, map.canvas.height);
  let sum = 0, count = 0;
  for (let at = 0; at < data.length; at += 4) {
    if (data[at] !== red || data[at + 1] !== green || data[at + 2] !== blue) continue;
    [sum, count] = [sum + (at / 4) % width, count + 1];
  }
  return count > 10 && sum / count;
}"""
BLUE, RED = [0x1F, 0x6F, 0xD0], [0xD7, 0x26, 0x3D]


def until(page, function, argument=None):
    """The page's policy forbids the eval that Playwright's own waiting needs."""
    for _ in range(PATIENCE * 20):
        if value := page.evaluate(function, argument):
            return value
        page.wait_for_timeout(50)
    raise AssertionError(f"{function} never held")


def enter(page, text, answer):
    page.fill("#line", text)
    page.press("#line", "Enter")
    expect(page.locator("#transcript")).to_contain_text(answer)


def click_on(page, label):
    until(page, FIGURE, label)
    x, y = until(page, f"label => map.size && map.onCanvas(({FIGURE})(label))", label)
    page.click("#map", position={"x": x, "y": y})


def replay_of(*words):
    assert command("run", *words, "--record", "run.jsonl").returncode == 0
    assert command("replay", "run.jsonl", "--html", "run.html").returncode == 0
    return Path("run.html").resolve().as_uri()

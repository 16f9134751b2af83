// The world as the frames have left it: sections of values by key, as views/page_frames.py makes them.

const byId = (id) => document.getElementById(id);

// Text only ever enters the page through here, or as textContent, so that markup in it stays text.
function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function figureOf([x, y, turn, glyph, size, colour, symbol, caption, part, isSecret, isNotable]) {
  return { x, y, turn, glyph, size, colour, symbol, caption, part, isSecret, isNotable };
}

class Scene {
  sections = new Map();

  section(name) {
    if (!this.sections.has(name)) this.sections.set(name, new Map());
    return this.sections.get(name);
  }

  status(name) {
    return this.section("status").get(name);
  }

  // Values are replaced and never changed, so that copies can share them.
  apply(changes) {
    for (const [name, values] of Object.entries(changes)) {
      const section = this.section(name);
      const areFigures = name.startsWith("figures");
      for (const [key, value] of Object.entries(values)) {
        if (value === null) section.delete(key);
        else if (name === "entries") section.set(key, Array.isArray(value) ? entryOf(value) : { ...section.get(key), ...value });
        else if (!areFigures) section.set(key, value);
        else if (typeof value === "string") section.set(key, { ...section.get(key), symbol: value });
        else if (value.length > 3) section.set(key, figureOf(value));
        else section.set(key, { ...section.get(key), x: value[0], y: value[1], turn: value[2] });
      }
    }
  }

  copy() {
    const twin = new Scene();
    for (const [name, section] of this.sections) twin.sections.set(name, new Map(section));
    return twin;
  }
}

// The time of day at a tick. `clock` is the time at tick 0 and the length of a tick, in seconds. As on the server's
// boards, the hours run on past 24:00, and begin again at 06:00 or at the clock's start if that is earlier.
function timeOf([start, length], tick, withSeconds = false) {
  const since = start + tick * length;
  const seconds = since - Math.max(0, Math.floor((since - Math.min(start, 6 * 3600)) / 86400)) * 86400;
  const parts = [seconds / 3600, (seconds / 60) % 60, ...(withSeconds || seconds % 60 ? [seconds % 60] : [])];
  return parts.map((part) => String(Math.floor(part)).padStart(2, "0")).join(":");
}

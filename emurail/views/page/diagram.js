// The time-distance diagram. A route is the way that one vehicle took on one journey. Others are drawn wherever they
// run near it, so that the other line of a pair and a passing loop belong to it too.

const NEAR = 4; // Cells.
const WINDOW = 600; // The most frames to show at once.
const GLIMPSE = 12; // Frames. A line that is no longer is faint, and has no name.
const MOST_ROUTES = 2000;
const BROKEN = "#d7263d";

function* vehiclesIn(scene) {
  for (const [key, figure] of scene.section("figures 0")) if (GLYPHS[figure.glyph][3]) yield [key, figure];
}

function nameOf(figure) {
  return figure.caption.replace(/( · .*)?( \+\d+)?$/, "");
}

// Each unbroken stay on the map, with the points that it came to.
function journeysIn(reel) {
  const journeys = [];
  let open = new Map();
  let trial = 0;
  for (const [frame, scene] of reel.scenes()) {
    const going = new Map();
    for (const [key, figure] of vehiclesIn(scene)) {
      let journey = scene.status("trial") === trial && open.get(key);
      if (!journey && journeys.length >= MOST_ROUTES) continue;
      if (!journey) {
        const scenery = scene.section("sheets").get("0");
        journey = { key, part: figure.part, name: nameOf(figure), first: frame, tick: scene.status("tick"), clock: scene.status("clock"), scenery, points: [] };
        journeys.push(journey);
      }
      const last = journey.points.at(-1);
      const step = last ? Math.hypot(figure.x - last.x, figure.y - last.y) : 0;
      const distance = (last?.distance ?? 0) + (step > journey.scenery[5] ? 1 : step);
      if (!last || step) journey.points.push({ x: figure.x, y: figure.y, turn: figure.turn, distance, frame });
      journey.last = frame;
      going.set(key, journey);
    }
    [open, trial] = [going, scene.status("trial")];
  }
  return journeys.filter(({ points }) => points.length > 1);
}

class Route {
  #nearby = new Map();

  constructor(journey) {
    Object.assign(this, journey);
    this.length = this.points.at(-1).distance;
    for (const point of this.points) {
      for (const across of [-NEAR, 0, NEAR]) {
        for (const down of [-NEAR, 0, NEAR]) {
          const patch = this.#patch(point.x + across, point.y + down);
          if (!this.#nearby.has(patch)) this.#nearby.set(patch, []);
          this.#nearby.get(patch).push(point);
        }
      }
    }
    const passed = this.scenery[4].map(([x, y, name]) => ({ name, distance: this.along({ x, y }, 1.6) }));
    const inOrder = passed.filter(({ distance }) => distance !== null).sort((one, other) => one.distance - other.distance);
    this.landmarks = inOrder.filter(({ name }, index) => name !== inOrder[index - 1]?.name);
    const steps = this.points.map(({ x, y }, index) => `${index ? "L" : "M"} ${x} ${y}`);
    this.highlight = [[[steps.join(" ")], [["#1f6fd0", 0.55, 6, [], 0.3, 0]]]];
  }

  #patch(x, y) {
    return Math.floor(x / NEAR) * 1e6 + Math.floor(y / NEAR);
  }

  // How far along the route a figure lies, or null if it is off it. One that runs across it would seem to stand.
  along({ x, y, turn }, reach = NEAR) {
    let nearest = null;
    for (const point of this.#nearby.get(this.#patch(x, y)) ?? []) {
      const gap = Math.hypot(point.x - x, point.y - y);
      const isAcross = gap > 0.3 && Math.abs(Math.cos(((turn - point.turn) * Math.PI) / 180)) < 0.9;
      if (gap <= reach && !isAcross && !(nearest?.gap <= gap)) nearest = { point, gap };
    }
    if (!nearest) return null;
    const { point } = nearest;
    const angle = (point.turn * Math.PI) / 180;
    const ahead = (x - point.x) * Math.sin(angle) - (y - point.y) * Math.cos(angle);
    return Math.abs(ahead) <= 1.6 ? point.distance + ahead : null;
  }

  // Its own vehicle needs no guess, which matters where the route comes back beside itself.
  own(frame) {
    return this.points.findLast((point) => point.frame <= frame).distance;
  }
}

function titleOf(journey) {
  const nearest = ({ x, y }) => {
    const gaps = journey.scenery[4].map((mark) => [Math.hypot(mark[0] - x, mark[1] - y), mark[2]]);
    const [gap, name] = gaps.reduce((one, other) => (other[0] < one[0] ? other : one), [Infinity]);
    return gap < NEAR ? shortened(name) : "the line";
  };
  const ends = `${nearest(journey.points[0])} to ${nearest(journey.points.at(-1))}`;
  return `${ends}: ${shortened(journey.name)}, from ${journey.clock ? timeOf(journey.clock, journey.tick) : `tick ${journey.tick}`}`;
}

class Diagram {
  route = null;
  lines = [];
  #span = [0, -1];
  #frame = 0;
  #plot = { canvas: make("canvas"), key: "" };

  constructor(reel, seek) {
    this.reel = reel;
    this.journeys = journeysIn(reel);
    if (!this.journeys.length) return;
    byId("graph").hidden = false;
    byId("route").append(...this.journeys.map((journey) => make("option", {}, titleOf(journey))));
    byId("route").onchange = ({ target }) => {
      const { part, first, last } = this.#take(target.selectedIndex);
      if (this.#frame < first || this.#frame > last) seek(first);
      panels.pick(part);
    };
    byId("diagram").onpointerdown = byId("diagram").onpointermove = ({ buttons, offsetX }) => {
      const frame = Math.round(this.#span[0] + (offsetX - this.left) / this.perFrame);
      if (buttons) seek(Math.max(this.#span[0], Math.min(this.#span[1], frame)));
    };
    new ResizeObserver(() => this.show(this.#frame)).observe(byId("diagram"));
    const lengths = this.journeys.map(({ points, first }) => (first < WINDOW ? points.at(-1).distance : 0));
    this.#take(lengths.indexOf(Math.max(...lengths)));
  }

  #take(index) {
    this.route = new Route(this.journeys[index]);
    byId("route").selectedIndex = index;
    this.#span = [0, -1];
    this.show(this.#frame);
    return this.route;
  }

  choose(part, frame) {
    const index = this.journeys.findIndex((each) => each.part === part && each.first <= frame && frame <= each.last);
    if (index >= 0 && index !== byId("route").selectedIndex) this.#take(index);
  }

  highlight(part) {
    return part && part === this.route?.part ? this.route.highlight : [];
  }

  // The lines of all vehicles, over a span of frames.
  #trace(first, last) {
    const { route } = this;
    let open = new Map();
    [this.lines, this.ticks, this.#span, this.#plot.key] = [[], [], [first, last], ""];
    for (const [frame, scene] of this.reel.scenes(first, last)) {
      const going = new Map();
      const isUnbroken = scene.status("tick") === this.ticks.at(-1) + 1;
      this.ticks.push(scene.status("tick"));
      for (const [key, figure] of vehiclesIn(scene)) {
        const isOwn = key === route.key && route.first <= frame && frame <= route.last;
        const distance = isOwn ? route.own(frame) : route.along(figure);
        let line = isUnbroken && open.get(key);
        if (distance === null) {
          if (line && Math.hypot(figure.x - line.x, figure.y - line.y) <= NEAR) going.set(key, line); // It may be changing lines.
          continue;
        }
        if (!line || Math.abs(distance - line.points.at(-1).distance) > 2 * NEAR) {
          this.lines.push((line = { name: nameOf(figure), isOwn, points: [] }));
        }
        line.points.push({ frame, distance, colour: figure.colour });
        going.set(key, Object.assign(line, { x: figure.x, y: figure.y }));
      }
      open = going;
    }
    this.lines.sort((one, other) => one.isOwn - other.isOwn);
  }

  show(frame) {
    this.#frame = frame;
    if (!this.route) return;
    if (frame < this.#span[0] || frame > this.#span[1]) {
      const end = this.reel.lines.length - 1;
      const first = Math.max(0, Math.min(frame - WINDOW / 4, end - WINDOW));
      this.#trace(first, Math.min(end, first + WINDOW));
    }
    const size = [byId("diagram").clientWidth, byId("diagram").clientHeight];
    if (this.#plot.key !== size.join()) this.#paint(freshPen(this.#plot.canvas, ...size), ...size);
    this.#plot.key = size.join();
    const pen = freshPen(byId("diagram"), ...size);
    pen.drawImage(this.#plot.canvas, 0, 0, ...size);
    pen.fillStyle = INK;
    pen.fillRect(this.left + (frame - this.#span[0]) * this.perFrame - 0.75, 4, 1.5, size[1] - 22);
  }

  #paint(pen, width, height) {
    const { route } = this;
    const letters = width < 500 ? 9 : 16;
    this.left = 14 + 6.5 * Math.min(letters, Math.max(6, ...route.landmarks.map(({ name }) => name.length)));
    this.perFrame = (width - this.left - 14) / Math.max(1, this.#span[1] - this.#span[0]);
    const xOf = (frame) => this.left + (frame - this.#span[0]) * this.perFrame;
    const yOf = (distance) => 14 + ((distance + 1) / (route.length + 2)) * (height - 36);
    const ends = [0, route.length].map((distance) => ({ distance, name: distance ? `${Math.round(distance)} cells` : "0" }));
    const taken = [];
    for (const { name, distance } of [...route.landmarks, ...ends]) {
      if (!claim(taken, "a line", 0, yOf(distance), 12)) continue;
      pen.fillStyle = "#d5d9d6";
      pen.fillRect(this.left, Math.round(yOf(distance)), width - this.left - 14, 1);
      paintText(pen, shortened(name, letters), this.left - 6, yOf(distance), 11, INK, { align: "right" });
    }
    const { clock } = route;
    const [start, length] = clock ?? [0, 1];
    const intervals = clock ? [60, 120, 300, 600, 1200, 1800, 3600, 7200] : [1, 2, 5, 10, 20, 50, 100, 200, 500];
    const every = intervals.find((interval) => (interval / length) * this.perFrame >= 48) ?? intervals.at(-1);
    this.ticks.forEach((tick, index) => {
      const x = xOf(this.#span[0] + index);
      if ((start + tick * length) % every >= length) return;
      const text = clock ? timeOf(clock, tick) : String(tick);
      pen.fillStyle = "#eceeec";
      pen.fillRect(Math.round(x), 8, 1, height - 26);
      if (claim(taken, text, x, height - 8, 14)) paintText(pen, text, x, height - 8, 11, "#5d6975");
    });
    paintText(pen, clock ? "time" : "tick", this.left - 16, height - 8, 11, "#5d6975", { align: "right" });
    pen.lineCap = "round";
    for (const line of this.lines) {
      pen.globalAlpha = line.isOwn || line.points.length > GLIMPSE ? 1 : 0.3;
      this.#paintLine(pen, line, xOf, yOf);
    }
    pen.globalAlpha = 1;
    for (const { name, points } of this.lines.toReversed().filter(({ points }) => points.length > GLIMPSE).slice(0, 200)) {
      const [x, y] = [xOf(points[0].frame) + 3.3 * name.length, yOf(points[0].distance) - 7];
      if (claim(taken, name, x, y, 11)) paintText(pen, shortened(name), x, y, 10, "#5d6975", { hasRim: true });
    }
  }

  // Each stretch has the colour that the vehicle had.
  #paintLine(pen, { points, isOwn }, xOf, yOf) {
    for (let start = 0, end = 1; end < points.length; end++) {
      if (points[end + 1]?.colour === points[end].colour) continue;
      pen.beginPath();
      for (const { frame, distance } of points.slice(start, end + 1)) pen.lineTo(xOf(frame), yOf(distance));
      pen.strokeStyle = points[end].colour;
      pen.lineWidth = points[end].colour === BROKEN ? 4 : isOwn ? 2.8 : 1.1;
      pen.stroke();
      start = end;
    }
  }
}

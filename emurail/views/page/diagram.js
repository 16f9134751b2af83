// The time-distance diagram: choosing a line, zooming, pointing and painting. views/diagram_svg.py draws it in a file.

const USUAL_TICKS = 400; // In sight at first, or with a clock
const USUAL_SECONDS = 2 * 3600;
const SPANS = [10, 20000]; // The fewest and the most ticks in sight.
const CLOCK_STEPS = [60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600, 86400];
const TICK_STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000];
const NAME_SIZE = 10;
const MOST_NAMED = 250; // With more runs in sight, there is room for no names.
const REACH = 8; // How near a line the pointer has to be.

function gapToSegment([x, y], [nearX, nearY], [farX, farY]) {
  const [across, down] = [farX - nearX, farY - nearY];
  const share = Math.max(0, Math.min(1, ((x - nearX) * across + (y - nearY) * down) / (across ** 2 + down ** 2) || 0));
  return Math.hypot(x - nearX - share * across, y - nearY - share * down);
}

function paintTrace(pen, { kind, colour, points }, emphasis = 1) {
  const [, fixedColour, opacity, width, dash] = DIAGRAM_STYLES[kind];
  Object.assign(pen, { strokeStyle: fixedColour || colour, globalAlpha: emphasis > 1 ? 1 : opacity, lineCap: "round" });
  pen.lineWidth = width + emphasis - 1;
  pen.setLineDash(points.length > 1 ? dash.map((length) => length * emphasis) : []);
  pen.beginPath();
  if (points.length === 1) pen.arc(...points[0], 2.5, 0, 7);
  else for (const point of points) pen.lineTo(...point);
  pen.stroke();
  pen.globalAlpha = 1;
}

function paintObstruction(pen, kind, [left, top, right, bottom]) {
  [, pen.fillStyle, pen.globalAlpha] = DIAGRAM_STYLES[kind];
  pen.fillRect(left, top, right - left, bottom - top);
  pen.globalAlpha = 1;
}

function diagramKeyOf(kind) {
  const [icon, [meaning, , , width]] = [make("canvas"), DIAGRAM_STYLES[kind]];
  const pen = freshPen(icon, 24, 12);
  if (width) paintTrace(pen, { kind, colour: INK, points: [[2, 6], [22, 6]] });
  else paintObstruction(pen, kind, [0, 1, 24, 11]);
  return make("li", {}, icon, meaning);
}

// Its source has `request(line, first, last)`, which leads to a call of `take`; `partners(station)`, the stations to
// which it has a line, or null for all; `bounds`, its first and last tick if they are known; and perhaps `seek(tick)`.
class Diagram {
  line = null; // The numbers of its first and last station.
  data = null;
  span = null; // The first and the last tick in sight.
  traces = []; // Those in sight, with their points in pixels.
  names = [];
  #boxes = [];
  #stations = [];
  #scene = new Scene();
  #asked = null;
  #isFollowing = true;
  #pointed = null;
  #drag = null;
  #plot = { canvas: make("canvas"), isFresh: false };
  #isDue = false;

  constructor(source, isOpen) {
    Object.assign(this, { source, isOpen, canvas: byId("diagram") });
    byId("graph-toggle").onclick = () => this.open(!this.isOpen);
    byId("from").onchange = byId("to").onchange = () => this.choose([+byId("from").value, +byId("to").value]);
    byId("own-line").onclick = () => this.#showPicked();
    byId("longer").onclick = () => this.zoomBy(2);
    byId("shorter").onclick = () => this.zoomBy(1 / 2);
    byId("present").onclick = () => this.#follow();
    byId("taller").onclick = ({ target }) => (target.ariaPressed = String(byId("graph").classList.toggle("tall")));
    this.canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.canvas.onpointerdown = (event) => this.#press(event);
    this.canvas.onpointermove = (event) => this.#move(event);
    this.canvas.onpointerup = this.canvas.onpointercancel = (event) => this.#release(event);
    this.canvas.onpointerleave = (event) => event.pointerType === "mouse" && this.#point(null);
    new ResizeObserver(() => this.#repaint()).observe(this.canvas);
  }

  get #tick() {
    return this.#scene.status("tick");
  }

  open(isWanted) {
    this.isOpen = isWanted;
    if (!isWanted) this.source.request(null);
    this.forget();
  }

  #showPicked() {
    this.open(true);
    this.choose(entryIn(this.#scene, map.picked).line);
    byId("graph").scrollIntoView({ block: "nearest" });
  }

  // Asks its source again, as after a break in the connection or for another trial.
  forget() {
    this.#asked = null;
    this.show(this.#scene);
  }

  show(scene) {
    this.#scene = scene;
    const stations = scene.section("traffic").get("stations");
    const [from, to] = entryIn(scene, map.picked)?.line ?? [];
    byId("own-line").hidden = from === to || this.source.partners(from)?.includes(to) === false;
    byId("graph-toggle").hidden = !stations;
    byId("graph-toggle").ariaPressed = String(this.isOpen);
    byId("graph").hidden = !(stations && this.isOpen);
    if (byId("graph").hidden) return;
    if (stations !== this.#stations && stations.join() !== this.#stations.join()) {
      this.#stations = stations;
      return this.choose(scene.section("traffic").get("line"));
    }
    this.#stations = stations;
    const clock = scene.status("clock");
    const length = this.span ? this.span[1] - this.span[0] : clock ? USUAL_SECONDS / clock[1] : USUAL_TICKS;
    const isInSight = this.span && this.span[0] <= this.#tick && this.#tick <= this.span[1] - (this.source.bounds ? 0 : 0.2) * length;
    if (!this.span || (this.#isFollowing && !isInSight)) this.#look(this.#tick - 0.5 * length, length);
    else if (this.span[1] > this.source.bounds?.[1] + SPANS[0]) this.#look(this.span[0], length); // A run has ended.
    this.#ask();
    this.redraw();
  }

  // A last station to which there is no line is replaced by one to which there is.
  choose([from, to]) {
    const all = [...this.#stations.keys()];
    const partners = (this.source.partners(from) ?? all).filter((each) => each !== from);
    const options = (numbers) => numbers.map((value) => make("option", { value }, shortened(this.#stations[value])));
    byId("from").replaceChildren(...options(all.filter((each) => this.source.partners(each)?.length !== 0)));
    byId("to").replaceChildren(...options(partners));
    this.line = [from, partners.includes(to) ? to : partners[0]];
    [byId("from").value, byId("to").value] = this.line;
    this.take(null);
    this.forget();
  }

  #ask() {
    const [first, last] = this.span;
    if (this.#asked && this.#asked[0] <= Math.max(0, first) && last <= this.#asked[1] && this.#asked[2] <= 4 * (last - first)) return;
    const margin = (last - first) / 4;
    this.#asked = [Math.max(0, Math.floor(first - margin)), Math.ceil(last + margin), last - first];
    this.source.request(this.line, ...this.#asked);
  }

  // `data` is a Diagram of world/diagram.py, or false if no line joins the stations.
  take(data) {
    this.data = data;
    const kinds = new Set(data ? [...data[1], ...data[2]].map(([kind]) => kind) : []);
    panels.fill("graph-key", Object.keys(DIAGRAM_STYLES).filter((kind) => kinds.has(kind)), diagramKeyOf);
    this.#repaint();
  }

  #look(first, wanted) {
    const [start, end] = this.source.bounds ?? [0, Infinity];
    const length = Math.max(SPANS[0], Math.min(SPANS[1], end - start, wanted));
    const from = Math.max(start, Math.min(first, end - length));
    this.span = [from, from + length];
    this.#ask();
    this.#repaint();
  }

  #follow() {
    const length = this.span[1] - this.span[0];
    this.#isFollowing = true;
    this.#look(this.#tick - 0.5 * length, length);
  }

  // The tick `around` stays where it is. By default it is the present, if that is in sight.
  zoomBy(factor, around = null) {
    const [first, last] = this.span;
    const middle = around ?? (first <= this.#tick && this.#tick <= last ? this.#tick : (first + last) / 2);
    const length = Math.max(SPANS[0], Math.min(SPANS[1], (last - first) * factor));
    this.#look(middle - ((middle - first) * length) / (last - first), length);
    this.#isFollowing = this.span[0] <= this.#tick && this.#tick <= this.span[1];
  }

  xOf(tick) {
    return this.box[0] + ((tick - this.span[0]) / (this.span[1] - this.span[0])) * (this.box[2] - this.box[0]);
  }

  #tickAt(x) {
    return this.span[0] + ((x - this.box[0]) / (this.box[2] - this.box[0])) * (this.span[1] - this.span[0]);
  }

  #repaint() {
    this.#plot.isFresh = false;
    this.redraw();
  }

  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      if (!byId("graph").hidden && this.span) this.draw();
    });
  }

  draw() {
    const size = [this.canvas.clientWidth, this.canvas.clientHeight];
    if (!this.#plot.isFresh) this.#paint(freshPen(this.#plot.canvas, ...size), ...size);
    this.#plot.isFresh = true;
    const pen = freshPen(this.canvas, ...size);
    pen.drawImage(this.#plot.canvas, 0, 0, ...size);
    pen.save();
    this.#clip(pen);
    for (const trace of this.traces) if (trace.part === map.picked || trace.part === this.#pointed?.part) paintTrace(pen, trace, 2);
    pen.fillStyle = INK;
    pen.fillRect(this.xOf(this.#tick) - 0.5, 0, 1, size[1]);
    pen.restore();
  }

  #clip(pen) {
    const [left, top, right, bottom] = this.box;
    pen.beginPath();
    pen.rect(left, top, right - left, bottom - top);
    pen.clip();
  }

  // A line may be a part of a longer one, and may run the other way.
  #paint(pen, width, height) {
    const [all, traces, obstructions] = this.data || [[], [], []];
    const [near, far] = this.line.map((number) => all.find((station) => station[0] === number)?.[2]);
    const stations = all.filter(([, , distance]) => (distance - near) * (far - distance) >= 0);
    const letters = Math.min(width < 500 ? 10 : 20, Math.max(7, ...stations.map(([, name]) => name.length)));
    this.box = [12 + 6 * letters, 0, width - 12, height - 16];
    [this.traces, this.names, this.#boxes] = [[], [], []];
    if (this.data === false) paintText(pen, "No line joins these without turning back.", width / 2, height / 2, 13, GREY);
    if (!stations.length) return;
    const yOf = (distance) => 14 + ((distance - near) / (far - near)) * (this.box[3] - 28);
    const [first, last] = this.span;
    this.#paintAxes(pen, stations, yOf, letters);
    for (const [kind, part, name, colour, flat] of traces) {
      if (flat[0] > last || flat.at(-2) < first) continue;
      const points = Array.from({ length: flat.length / 2 }, (_, index) => [this.xOf(flat[2 * index]), yOf(flat[2 * index + 1])]);
      if (points.every(([, y]) => y < 0) || points.every(([, y]) => y > height)) continue;
      this.traces.push({ kind, part, name, colour, points });
    }
    for (const [kind, name, begins, ends, ...distances] of obstructions) {
      const [left, ys] = [this.xOf(Math.max(begins, first - 1)), distances.map(yOf)];
      const box = [left, Math.min(...ys) - 2, Math.max(left + 3, this.xOf(Math.min(ends, last + 1))), Math.max(...ys) + 2];
      if (begins <= last && ends >= first) this.#boxes.push({ kind, name: `${name}, ${this.#time(begins)} to ${this.#time(ends)}`, box });
    }
    pen.save();
    this.#clip(pen);
    for (const { kind, box } of this.#boxes) paintObstruction(pen, kind, box);
    for (const trace of this.traces) paintTrace(pen, trace);
    pen.restore();
    this.#paintNames(pen);
  }

  #time(tick) {
    const clock = this.#scene.status("clock");
    return clock ? timeOf(clock, Math.round(tick)) : `tick ${Math.round(tick)}`;
  }

  #paintAxes(pen, stations, yOf, letters) {
    const [left, , right, bottom] = this.box;
    const taken = [];
    const isEnd = ([number]) => Number(this.line.includes(number));
    for (const [, name, distance] of stations.toSorted((one, other) => isEnd(other) - isEnd(one))) {
      pen.fillStyle = "#d5d9d6";
      pen.fillRect(left, Math.round(yOf(distance)), right - left, 1);
      const y = [0, 6, -6, 10, -10].map((shift) => yOf(distance) + shift).find((each) => claim(taken, "a line", 0, each, 10));
      if (y) paintText(pen, shortened(name, letters), left - 6, y, 11, INK, { align: "right" });
    }
    const clock = this.#scene.status("clock");
    const [start, length] = clock ?? [0, 1];
    const steps = clock ? CLOCK_STEPS : TICK_STEPS;
    const step = steps.find((each) => this.xOf(each / length) - this.xOf(0) >= 52) ?? steps.at(-1);
    for (let time = Math.ceil((start + this.span[0] * length) / step) * step; time <= start + this.span[1] * length; time += step) {
      const tick = (time - start) / length;
      pen.fillStyle = "#eceeec";
      pen.fillRect(Math.round(this.xOf(tick)), 0, 1, bottom);
      paintText(pen, clock ? timeOf([start, 1], time - start) : String(time), Math.min(this.xOf(tick), right - 6), bottom + 9, 11, GREY);
    }
    paintText(pen, clock ? "time" : "tick", 2, bottom + 9, 11, GREY, { align: "left" });
  }

  #paintNames(pen) {
    const runs = this.traces.filter(({ kind }) => kind === "actual");
    pen.font = `600 ${NAME_SIZE}px ${FONT}`;
    this.names = runs.length > MOST_NAMED ? [] : [...namesOf(pen, runs, this.box)];
    for (const { run, text, centre, angle } of this.names) {
      pen.save();
      pen.translate(...centre);
      pen.rotate(angle);
      paintText(pen, text, 0, 0, NAME_SIZE, run.colour, { weight: 600, hasRim: true });
      pen.restore();
    }
  }

  // The nearest line, or else the works or the failure there. What happened comes before what was meant to.
  #at(x, y) {
    if (!this.box || x < this.box[0] || y > this.box[3]) return null;
    let best = { gap: REACH, found: this.#boxes.find(({ box }) => overlap([x, y, x, y], box)) ?? null };
    for (const trace of this.traces) {
      const handicap = { broken: -0.5, actual: 0 }[trace.kind] ?? 2;
      trace.points.forEach((point, index) => {
        const gap = handicap + gapToSegment([x, y], point, trace.points[index + 1] ?? point);
        if (gap < best.gap) best = { gap, found: trace };
      });
    }
    return best.found;
  }

  #point(found, x, y) {
    const tip = byId("tip");
    this.#pointed = found;
    tip.hidden = !found;
    this.redraw();
    if (!found) return;
    tip.textContent = found.part ? `${found.name}: ${DIAGRAM_STYLES[found.kind][0]}, ${this.#time(this.#tickAt(x))}` : found.name;
    tip.style.left = `${Math.max(0, Math.min(x + 10, this.canvas.clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${y - 28}px`;
  }

  #wheel(event) {
    event.preventDefault();
    this.zoomBy(2 ** (event.deltaY / (event.deltaMode ? 10 : 300)), this.#tickAt(event.offsetX));
  }

  #press({ pointerId, offsetX }) {
    this.canvas.setPointerCapture(pointerId);
    this.#drag = { x: offsetX, span: this.span, hasMoved: false };
  }

  #move({ offsetX: x, offsetY: y }) {
    const drag = this.#drag;
    if (!drag) return this.#point(this.#at(x, y), x, y);
    drag.hasMoved ||= Math.abs(x - drag.x) > 5;
    if (!drag.hasMoved) return;
    this.#isFollowing = false;
    this.#point(null);
    this.#look(drag.span[0] + this.#tickAt(drag.x) - this.#tickAt(x), drag.span[1] - drag.span[0]);
  }

  #release({ type, offsetX: x, offsetY: y }) {
    const isClick = type === "pointerup" && this.#drag && !this.#drag.hasMoved;
    this.#drag = null;
    if (!isClick || x < this.box[0]) return;
    const found = this.#at(x, y);
    this.source.seek?.(Math.round(this.#tickAt(x)));
    if (found?.part) panels.pick(found.part);
    this.#point(found, x, y);
  }
}

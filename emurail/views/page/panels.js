// All that stands around the map: the heading, the tabs, the legend, the boards, the events and the details.

const PANS = { ArrowLeft: [-80, 0], ArrowRight: [80, 0], ArrowUp: [0, -80], ArrowDown: [0, 80] };

function boardOf([title, headings, rows, isAlarm]) {
  const lines = rows.map(([cells, part, colour]) => {
    const line = make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
    line.style.color = colour;
    if (part) Object.assign(line, { tabIndex: 0 }).dataset.part = part;
    return line;
  });
  const head = headings.length ? [make("tr", {}, ...headings.map((heading) => make("th", {}, heading)))] : [];
  const body = rows.length ? make("table", {}, ...head, ...lines) : make("div", { className: "none" }, "Nothing");
  return make("section", { className: isAlarm ? "alarm" : "" }, make("h2", {}, title), body);
}

function keyOf([glyph, colour, meaning, symbol]) {
  const icon = make("canvas");
  paintFigure(freshPen(icon, 20, 20), { glyph, colour, symbol }, 10, 10, 90, 14);
  return make("li", {}, icon, shortened(meaning));
}

class Panels {
  scene = new Scene();
  onPick = () => {};
  #shown = new Map();

  constructor(map) {
    this.map = map;
    map.onPick = (part) => this.pick(part);
    map.onUnfollow = () => byId("follow").setAttribute("aria-pressed", "false");
    byId("unpick").onclick = () => this.pick(0);
    byId("follow").onclick = () => this.follow(!map.isFollowing);
    // On the press, as the row may have been replaced by the time of the release.
    document.querySelector("aside").onpointerdown = (event) => event.pointerType === "mouse" && this.#pickRow(event);
    document.querySelector("aside").onclick = (event) => this.#pickRow(event);
    document.querySelector("aside").onkeydown = (event) => event.key === "Enter" && this.#pickRow(event);
    map.canvas.onkeydown = (event) => this.#steer(event);
  }

  #pickRow({ target }) {
    const part = Number(target.closest("tr")?.dataset.part);
    if (part && part !== this.map.picked) this.pick(part);
  }

  #steer(event) {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in PANS) this.map.pan(...PANS[event.key]);
    else if ("+=-".includes(event.key)) this.map.zoomBy(event.key === "-" ? 1 / 1.5 : 1.5);
    else if (event.key === "Escape") this.pick(0);
    else return;
    event.preventDefault();
  }

  pick(part) {
    this.map.picked = part;
    if (!part) this.showDetails({});
    this.map.redraw();
    this.onPick(part);
  }

  follow(isWanted) {
    if (isWanted) this.map.follow();
    else this.map.isFollowing = false;
    byId("follow").setAttribute("aria-pressed", String(isWanted));
  }

  turnTo(sheet) {
    if (sheet === this.map.sheet) return;
    this.map.sheet = sheet;
    this.map.highlights = [];
    this.map.fit();
    this.show(this.scene);
  }

  show(scene, milliseconds = 0, ticks = 1) {
    this.scene = scene;
    this.map.show(scene, milliseconds, ticks);
    const [tick, clock, trial] = ["tick", "clock", "trial"].map((name) => scene.status(name));
    const time = clock ? timeOf(clock, tick, true) : `${trial > 1 ? "tick" : "Tick"} ${tick}`;
    byId("tick").textContent = tick === undefined ? "" : `${trial > 1 ? `Trial ${trial}, ` : ""}${time}`;
    byId("name").textContent = scene.status("name") ?? byId("name").textContent;
    byId("note").textContent = scene.status("note") ?? "";
    const titles = [...scene.section("sheets").values()].map(([title]) => title);
    this.#fill("tabs", titles.length > 1 ? titles.map((title, sheet) => [title, sheet, this.map.sheet]) : [], this.#tab);
    this.#fill("legend", scene.section("legends").get(String(this.map.sheet)) ?? [], keyOf);
    this.#fill("boards", [...scene.section("boards").values()], boardOf);
    this.#fill("queue", [...scene.section("queue").values()], boardOf);
    const news = [...scene.section("news").values()].reverse();
    this.#fill("news", news, (cells) => make("tr", {}, ...cells.map((cell) => make("td", {}, cell))));
    byId("feed").hidden = !news.length;
  }

  #tab = ([title, sheet, chosen]) =>
    make("button", { ariaPressed: String(sheet === chosen), onclick: () => this.turnTo(sheet) }, shortened(title));

  // What has not changed keeps its node, and with it the focus and any selected text.
  #fill(id, items, build) {
    const known = this.#shown.get(id) ?? new Map();
    const nodes = new Map();
    for (const item of items) {
      let key = JSON.stringify(item);
      while (nodes.has(key)) key += "'";
      nodes.set(key, known.get(key) ?? build(item));
    }
    this.#shown.set(id, nodes);
    const parent = byId(id);
    for (const [key, node] of known) if (!nodes.has(key)) node.remove();
    [...nodes.values()].forEach((node, at) => parent.children[at] === node || parent.insertBefore(node, parent.children[at]));
  }

  showDetails({ title, lines = [], boards = [], shapes = [], sheet }) {
    byId("details").hidden = !title;
    byId("picked").textContent = title ?? "";
    this.#fill("facts", [...lines, ...boards], (each) => (Array.isArray(each) ? boardOf(each) : make("p", {}, each)));
    this.map.highlights = sheet === this.map.sheet ? shapes : [];
    if (!this.map.picked) this.follow(false);
    this.map.redraw();
  }
}

const map = new MapView(byId("map"));
const panels = new Panels(map);

// `speeds` are in ticks a second.
function offerSpeeds(speeds, chosen) {
  const all = [...new Set([...speeds, chosen])].sort((one, other) => one - other);
  const option = (speed) => make("option", { value: speed, selected: speed === chosen }, `${+speed.toPrecision(3)} ticks/s`);
  byId("speed").replaceChildren(...all.map(option));
  byId("transport").hidden = false;
}

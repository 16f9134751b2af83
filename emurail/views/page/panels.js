// All that stands around the map: the heading, the tabs, the legend, the boards, the events and the details.

const PANS = { ArrowLeft: [-80, 0], ArrowRight: [80, 0], ArrowUp: [0, -80], ArrowDown: [0, 80] };

const DOUBLE_CLICK = 500; // Milliseconds.

function rowOf([cells, part, colour, className]) {
  const row = make("tr", { title: cells.length > 3 ? cells.filter(Boolean).join(" · ") : "" }, ...cells.map((cell) => make("td", {}, cell)));
  row.style.color = colour;
  if (className) row.className = className;
  if (part) Object.assign(row, { tabIndex: 0 }).dataset.part = part;
  return row;
}

function boardOf([title, headings, rows, isAlarm]) {
  const lines = rows.map(rowOf);
  const head = headings.length ? [make("tr", {}, ...headings.map((heading) => make("th", {}, heading)))] : [];
  const body = rows.length ? make("table", {}, ...head, ...lines) : make("div", { className: "none" }, "Nothing");
  return make("section", { className: isAlarm ? "alarm" : "" }, make("h2", {}, title), body);
}

function keyOf([glyph, colour, meaning, symbol]) {
  const icon = make("canvas");
  paintFigure(freshPen(icon, 20, 20), { glyph, colour, symbol }, 10, 10, ...(isCounter({ glyph }) ? [0, 10.5] : [90, 14]));
  return make("li", {}, icon, shortened(meaning));
}

class Panels {
  scene = new Scene();
  places = new Places();
  onPick = () => {};
  onShow = () => {};
  #shown = new Map();
  #title = null; // Of the map that is shown.
  #problems = new Set();
  #placesOf = null;
  #onPlace = null;
  #lastPress = { time: -Infinity };

  constructor(map) {
    this.map = map;
    map.onClick = (part, point) => this.#clickMap(part, point);
    map.onHover = (point) => (byId("pointed").textContent = this.places.near(point, map.eye.zoom)?.name ?? "");
    map.onUnfollow = () => byId("follow").setAttribute("aria-pressed", "false");
    byId("unpick").onclick = () => this.pick(0);
    byId("follow").onclick = () => this.follow(!map.isFollowing);
    byId("no-place").onclick = () => this.askForPlace("");
    // On the press, as the row may have been replaced by the time of the release.
    for (const type of ["pointerdown", "click"]) document.addEventListener(type, (event) => this.#press(event), { capture: true });
    document.addEventListener("keydown", (event) => event.key === "Enter" && this.#activate(event.target));
    document.addEventListener("keydown", (event) => event.key === "Escape" && this.askForPlace(""));
    byId("typing").addEventListener("submit", () => this.askForPlace(""));
    map.canvas.onkeydown = (event) => this.#steer(event);
    const link = (changes) => changes.forEach(({ addedNodes }) => addedNodes.forEach((node) => this.places.link(node)));
    new MutationObserver(link).observe(byId("transcript"), { childList: true });
  }

  // Picking moves things about, so the second half of a double click would land on something that was not meant.
  #isRepeat({ timeStamp, screenX, screenY }) {
    const { time, x, y } = this.#lastPress;
    return timeStamp - time < DOUBLE_CLICK && Math.hypot(screenX - x, screenY - y) < 8;
  }

  #press(event) {
    const isTouchDown = event.type === "pointerdown" && event.pointerType !== "mouse"; // It may begin a scroll.
    if (event.type === "click" && !event.detail) this.#activate(event.target);
    else if (this.#isRepeat(event)) event.stopPropagation();
    else if (!isTouchDown && !event.button && this.#activate(event.target)) {
      this.#lastPress = { time: event.timeStamp, x: event.screenX, y: event.screenY };
    }
  }

  // Shows the place of a link, or picks the part of a row. Returns whether the node was in either.
  #activate(node) {
    const link = node.closest(".place");
    const part = Number(node.closest("tr")?.dataset.part);
    if (link) this.#choosePlace(this.places.called(link.dataset.reference ?? link.textContent));
    else if (part && part !== this.map.picked) this.#pickAndReveal(part);
    return Boolean(link || part);
  }

  #pickAndReveal(part) {
    this.pick(part);
    const figure = [...this.map.figures.values()].find((each) => each.part === part);
    if (figure) this.map.reveal(figure);
    for (const each of [window, document.querySelector("aside")]) each.scrollTo(0, 0);
  }

  #choosePlace(place) {
    const [onPlace, sheet] = [this.#onPlace, this.#titles.indexOf(this.places.title)];
    if (!place) return;
    this.askForPlace("");
    onPlace?.(place);
    this.turnTo(sheet);
    this.map.marked = place;
    this.map.reveal(place);
    scrollTo(0, 0);
  }

  // The next place that is clicked, on the map or as a link, goes to `onPlace`. Without a question, nothing is asked.
  askForPlace(question, onPlace = null) {
    this.#onPlace = onPlace;
    byId("question").hidden = !question;
    byId("question-text").textContent = question;
  }

  #clickMap(part, point) {
    this.map.marked = null;
    if (!this.#onPlace) return this.pick(part);
    const counter = [...this.map.figures.values()].find((figure) => figure.part === part && isCounter(figure));
    const place = counter ? this.places.called(counter.caption) : this.places.near(point, this.map.eye.zoom);
    if (place) this.#choosePlace(place);
    else byId("question-text").textContent = "There is no track there. Click a station or a cell.";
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
    this.askForPlace("");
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
    this.#title = this.#titles[sheet];
    this.show(this.scene);
  }

  get #titles() {
    const sheets = this.scene.section("sheets");
    return Array.from({ length: sheets.size }, (_, sheet) => sheets.get(String(sheet))[0]);
  }

  // Maps come and go with a world's problems, so the one that is shown is known by its title. A new problem is shown.
  #chooseSheet() {
    const titles = this.#titles;
    const rings = titles.flatMap((title, sheet) =>
      [...this.scene.section(`figures ${sheet}`)].filter(([key]) => key.startsWith("problem ")).map(([key, figure]) => ({ title, key: title + key, figure })),
    );
    const fresh = rings.find(({ key }) => !this.#problems.has(key));
    this.#problems = new Set(rings.map(({ key }) => key));
    const wanted = fresh?.title ?? this.#title;
    const sheet = titles[this.map.sheet] === wanted ? this.map.sheet : Math.max(0, titles.indexOf(wanted));
    if (titles[sheet] !== this.map.scenery?.[0]) {
      Object.assign(this.map, { highlights: [], marked: null });
      this.map.fit();
    }
    this.map.sheet = sheet;
    if (titles.length) this.#title = titles[sheet];
    if (fresh) this.map.reveal(fresh.figure);
  }

  #notePlaces() {
    const scenery = [...this.scene.section("sheets").values()].find((each) => each[4].length || each[7].length);
    if (scenery !== this.#placesOf) [this.places, this.#placesOf] = [new Places(scenery), scenery];
  }

  show(scene, milliseconds = 0, ticks = 1) {
    this.scene = scene;
    this.#chooseSheet();
    this.#notePlaces();
    this.map.show(scene, milliseconds, ticks);
    const [tick, clock, trial] = ["tick", "clock", "trial"].map((name) => scene.status(name));
    const time = clock ? timeOf(clock, tick, true) : `${trial > 1 ? "tick" : "Tick"} ${tick}`;
    byId("tick").textContent = tick === undefined ? "" : `${trial > 1 ? `Trial ${trial}, ` : ""}${time}`;
    byId("name").textContent = scene.status("name") ?? byId("name").textContent;
    byId("note").textContent = scene.status("note") ?? "";
    const titles = this.#titles;
    this.fill("tabs", titles.length > 1 ? titles.map((title, sheet) => [title, sheet, this.map.sheet]) : [], this.#tab);
    this.fill("legend", scene.section("legends").get(String(this.map.sheet)) ?? [], keyOf);
    const boards = [...(scene.status("boards") ?? []), ...scene.section("boards").values()];
    const urgent = boards.filter((board, index) => board[3] || index < scene.status("boards")?.length);
    this.fill("notices", urgent, (board) => this.places.link(boardOf(board)));
    this.fill("boards", boards.filter((board) => !urgent.includes(board)), boardOf);
    this.fill("queue", [...scene.section("queue").values()], boardOf);
    const news = [...scene.section("news").values()].reverse();
    this.fill("news", news, ([time, text, part]) => this.places.link(rowOf([[time, text], part, ""])));
    byId("feed").hidden = !news.length;
    finder.show(scene);
    this.onShow(scene);
  }

  #tab = ([title, sheet, chosen]) =>
    make("button", { ariaPressed: String(sheet === chosen), onclick: () => this.turnTo(sheet) }, shortened(title));

  // What has not changed keeps its node, and with it the focus and any selected text.
  fill(id, items, build) {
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
    byId("details").hidden = byId("actions").hidden = !title;
    byId("picked").textContent = title ?? "";
    const facts = title ? [...lines, ...delayBoards(this.scene, this.map.picked), ...boards] : [];
    this.fill("facts", facts, (each) => this.places.link(Array.isArray(each) ? boardOf(each) : make("p", {}, each)));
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

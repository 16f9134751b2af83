// The replay: frames that lie in the page itself, and the controls that play them.

const SPEEDS = [1, 2, 5, 10, 20, 50, 100, 200];
const BOOKMARK = 100; // Frames between two scenes that are kept whole.
const ROUTE_STYLE = ["#1f6fd0", 0.55, 6, [], 0.3, 0];

// The frames of a recording, with its trials and the ways that its figures went.
class Recording {
  frames = [];
  trials = []; // Each has its number, its first and last frame, the ticks of those, and its diagrams.
  #bookmarks = [];
  #moves = new Map(); // By the key of a figure: the frame and the point of each move. There is no point when it goes.

  constructor(lines) {
    const scene = new Scene();
    for (const line of lines) {
      const changes = JSON.parse(line);
      if (changes.diagrams) {
        this.trials.at(-1).diagrams = changes.diagrams;
        continue;
      }
      const frame = this.frames.push(line) - 1;
      scene.apply(changes);
      if (frame % BOOKMARK === 0) this.#bookmarks.push(scene.copy());
      const [number, tick] = [scene.status("trial"), scene.status("tick")];
      if (number !== this.trials.at(-1)?.number) this.trials.push({ number, first: frame, ticks: [tick, tick], diagrams: [] });
      Object.assign(this.trials.at(-1), { last: frame }).ticks[1] = tick;
      if (scene.section("entries").size) this.#noteMoves(frame, changes["figures 0"] ?? {});
    }
  }

  #noteMoves(frame, figures) {
    for (const [key, figure] of Object.entries(figures)) {
      if (typeof figure === "string") continue; // Only its symbol has changed.
      if (!this.#moves.has(key)) this.#moves.set(key, []);
      this.#moves.get(key).push(frame, figure?.[0], figure?.[1]);
    }
  }

  // The outline of the way that a figure goes from a frame on, until it leaves the map or the frame `last` is reached.
  wayOf(key, from, last, stride) {
    const [moves, steps] = [this.#moves.get(key) ?? [], []];
    let before = null;
    for (let index = 0; index < moves.length && moves[index] <= last; index += 3) {
      const [x, y] = [moves[index + 1], moves[index + 2]];
      if (moves[index + 3] <= from || (x === undefined && !before)) continue;
      if (x === undefined) break;
      steps.push(`${before && Math.hypot(x - before[0], y - before[1]) <= stride ? "L" : "M"} ${x} ${y}`);
      before = [x, y];
    }
    return steps.length > 1 ? steps.join(" ") : "";
  }

  // Gives one and the same scene, as each frame from `first` on leaves it.
  *scenes(first) {
    const start = first - (first % BOOKMARK);
    const scene = this.#bookmarks[start / BOOKMARK].copy();
    for (let index = start; index < this.frames.length; index++) {
      if (index > start) scene.apply(JSON.parse(this.frames[index]));
      if (index >= first) yield [index, scene];
    }
  }
}

// The source of the diagram: the lines that the page holds for the trial that is shown.
class RecordedLines {
  constructor(player) {
    this.player = player;
  }

  get bounds() {
    return this.player.trial.ticks;
  }

  #through(...numbers) {
    return this.player.trial.diagrams.filter(([stations]) => numbers.every((number) => stations.some(([each]) => each === number)));
  }

  partners(station) {
    return [...new Set(this.#through(station).flatMap(([stations]) => stations.map(([number]) => number)))].sort((one, other) => one - other);
  }

  request(line) {
    if (!line) return;
    const length = ([stations]) => Math.abs(line.map((number) => stations.find(([each]) => each === number)[2]).reduce((near, far) => far - near));
    const fitting = this.#through(...line).filter(length);
    this.player.diagram.take(fitting.sort((one, other) => length(one) - length(other))[0] ?? false);
  }

  seek(tick) {
    const { first, last, ticks } = this.player.trial;
    this.player.seek(Math.max(first, Math.min(last, first + tick - ticks[0])));
  }
}

class Player {
  frame = -1;
  trial = null;
  #timer = 0;
  #ahead = null;

  constructor(recording) {
    const { trials } = (this.recording = recording);
    this.last = recording.frames.length - 1;
    this.diagram = new Diagram(new RecordedLines(this), true);
    offerSpeeds(SPEEDS, 5);
    Object.assign(byId("slider"), { hidden: false, oninput: ({ target }) => this.seek(+target.value) });
    byId("trial").append(...trials.map(({ number }) => make("option", {}, `Trial ${number}`)));
    Object.assign(byId("trial"), { hidden: trials.length < 2, onchange: ({ target }) => this.seek(trials[target.selectedIndex].first) });
    Object.assign(byId("back"), { hidden: false, onclick: () => this.#step(-1) });
    byId("keys").hidden = false;
    byId("play").onclick = () => this.play(!this.#timer);
    byId("step").onclick = () => this.#step(1);
    document.onkeydown = (event) => this.#press(event);
    panels.onShow = panels.onPick = () => {
      this.diagram.show(panels.scene);
      this.#describe();
    };
    this.seek(0);
  }

  #press(event) {
    if (event.defaultPrevented) return;
    if (event.key === " " && !["BUTTON", "SELECT"].includes(event.target.tagName)) this.play(!this.#timer);
    else if (event.key === "." || event.key === ",") this.#step(event.key === "." ? 1 : -1);
    else return;
    event.preventDefault();
  }

  #step(frames) {
    this.play(false);
    this.seek(this.frame + frames, 200);
  }

  seek(wanted, milliseconds = 0) {
    const frame = Math.max(0, Math.min(this.last, wanted));
    const frames = frame - this.frame;
    if (!this.#ahead || frames <= 0 || frames > BOOKMARK) this.#ahead = this.recording.scenes(frame);
    let [index, scene] = this.#ahead.next().value;
    while (index < frame) [index, scene] = this.#ahead.next().value;
    const isSameTrial = this.trial?.first <= frame && frame <= this.trial.last;
    this.frame = frame;
    if (!isSameTrial) this.#enterTrial();
    panels.show(scene, isSameTrial ? milliseconds : 0, Math.abs(frames));
    if (!isSameTrial) this.diagram.forget();
    byId("slider").value = frame;
  }

  #enterTrial() {
    const index = this.recording.trials.findIndex(({ last }) => this.frame <= last);
    this.trial = this.recording.trials[index];
    this.diagram.span = null;
    byId("trial").selectedIndex = index;
    Object.assign(byId("slider"), { min: this.trial.first, max: this.trial.last });
  }

  #describe() {
    const entry = entryIn(panels.scene, map.picked);
    if (entry) return this.#describeTrain(entry);
    const figure = map.picked && [...map.figures.values()].find(({ part }) => part === map.picked);
    const keys = panels.scene.section("legends").get(String(map.sheet)) ?? [];
    const meaning = figure && keys.find(([glyph, colour]) => glyph === figure.glyph && colour === figure.colour)?.[2];
    const title = figure && (figure.caption || meaning || "Picked");
    const line = figure && isCounter(figure) ? `${meaning[0].toUpperCase()}${meaning.slice(1)}: ${figure.symbol}.` : meaning;
    panels.showDetails({ title, lines: line && line !== title ? [line] : [] });
  }

  #describeTrain({ part, name, reason, cells: [target, state, delay, load] }) {
    const stride = panels.scene.section("sheets").get("0")[5];
    const way = state === "arrived" ? "" : this.recording.wayOf(String(part), this.frame, this.trial.last, stride);
    const unit = panels.scene.status("clock") ? "min" : delay === "+1" ? "tick" : "ticks";
    const lines = [`For ${target}: ${reason}.`, delay && `${delay.slice(1)} ${unit} late.`, load && `Load: ${load}.`, way && "The map marks the route that it goes on to take."];
    panels.showDetails({ title: name, lines: lines.filter(Boolean), shapes: way ? [[[way], [ROUTE_STYLE]]] : [], sheet: 0 });
  }

  play(isWanted) {
    clearTimeout(this.#timer);
    this.#timer = 0;
    byId("play").textContent = isWanted ? "Pause" : "Play";
    if (isWanted && this.frame === this.last) this.seek(this.trial.first);
    if (isWanted) this.#advance();
  }

  #advance() {
    const speed = Number(byId("speed").value);
    const frames = Math.ceil(speed / 25);
    this.#timer = setTimeout(() => (this.frame < this.last ? this.#advance() : this.play(false)), (1000 * frames) / speed);
    this.seek(this.frame + frames, (1000 * frames) / speed);
  }
}

let player = null;

async function load() {
  byId("note").textContent = "Loading…";
  const packed = atob(byId("film").textContent);
  const bytes = new Uint8Array(packed.length).map((_, index) => packed.charCodeAt(index));
  const text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  player = new Player(new Recording(text.trimEnd().split("\n")));
}

load();

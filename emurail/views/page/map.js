// The map: what it shows, how figures glide, and panning, zooming and picking.

const CAPTION = 11;
const MOST_CAPTIONS = 40;
const FAR = 5; // Pixels to a cell.
const CLOSEST = 300;
const FOLLOWING_ZOOM = 20;

// Where a figure is, part of the way from `from`. A vehicle follows a curve that leaves and comes along its headings.
function between(from, to, done) {
  const turn = from.turn + (((to.turn - from.turn + 540) % 360) - 180) * done;
  const place = { x: from.x + (to.x - from.x) * done, y: from.y + (to.y - from.y) * done, turn };
  if (GLYPHS[to.glyph][3] && from.turn !== to.turn) {
    const length = Math.hypot(to.x - from.x, to.y - from.y);
    for (const [end, weight] of [[from, done * (1 - done) ** 2], [to, -(done ** 2) * (1 - done)]]) {
      const angle = (end.turn * Math.PI) / 180;
      place.x += weight * (length * Math.sin(angle) - (to.x - from.x));
      place.y += weight * (-length * Math.cos(angle) - (to.y - from.y));
    }
  }
  return place;
}

class MapView {
  sheet = 0;
  scenery = null;
  figures = new Map();
  shapes = [];
  highlights = [];
  picked = 0;
  marked = null; // A place that has been asked for.
  isFollowing = false;
  onClick = () => {};
  onHover = () => {};
  onUnfollow = () => {};
  eye = { x: 0, y: 0, zoom: 1 };
  #isFitted = true;
  #glides = new Map();
  #backdrop = { canvas: make("canvas"), key: "", taken: [] };
  #isDue = false;
  #pointers = new Map();
  #dragged = 0;

  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => this.redraw()).observe(canvas);
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#release(event);
    byId("closer").onclick = () => this.zoomBy(1.5);
    byId("further").onclick = () => this.zoomBy(1 / 1.5);
    byId("fit").onclick = () => this.fit();
  }

  // Figures that have moved take so many milliseconds over it, if so many ticks could have brought them there.
  show(scene, milliseconds = 0, ticks = 1) {
    const scenery = scene.section("sheets").get(String(this.sheet)) ?? null;
    const figures = new Map(scene.section(`figures ${this.sheet}`));
    for (const [key, trail] of scene.section(`trails ${this.sheet}`)) figures.set(key, { ...figures.get(key), trail });
    const now = performance.now();
    const glides = new Map();
    for (const [key, figure] of scenery === this.scenery ? figures : []) {
      const last = this.figures.get(key);
      if (!last) continue;
      if (last.x === figure.x && last.y === figure.y && last.turn === figure.turn) {
        if (this.#glides.has(key)) glides.set(key, this.#glides.get(key));
      } else if (milliseconds && Math.hypot(figure.x - last.x, figure.y - last.y) <= scenery[5] * ticks) {
        const from = this.#place(key, last, now);
        const placeAt = from.trail || figure.trail ? slideOf(from, figure) : (done) => between(from, figure, done);
        if (placeAt) glides.set(key, { placeAt, began: now, milliseconds });
      }
    }
    if (scenery !== this.scenery) {
      const isElsewhere = !scenery || !this.scenery || !overlap(scenery[1], this.scenery[1]);
      this.#isFitted ||= isElsewhere;
      this.#backdrop.key = "";
    }
    Object.assign(this, { scenery, figures, shapes: [...scene.section(`shapes ${this.sheet}`).values()] });
    this.#glides = glides;
    this.redraw();
  }

  #place(key, figure, now) {
    const glide = this.#glides.get(key);
    const done = glide ? (now - glide.began) / glide.milliseconds : 1;
    if (done >= 1) this.#glides.delete(key);
    return done < 1 ? glide.placeAt(Math.max(0, done)) : figure;
  }

  fit() {
    this.#isFitted = true;
    this.#unfollow();
    this.redraw();
  }

  follow() {
    this.isFollowing = true;
    this.#isFitted = false;
    this.eye.zoom = Math.max(this.eye.zoom, FOLLOWING_ZOOM);
    this.redraw();
  }

  // Moves a point to the middle, unless it is well in sight.
  reveal(point) {
    const [width, height] = (this.size = [this.canvas.clientWidth, this.canvas.clientHeight]);
    if (this.#isFitted) return this.redraw();
    const [x, y] = this.onCanvas(point);
    if (x < 30 || y < 30 || x > width - 30 || y > height - 30) this.pan(x - width / 2, y - height / 2);
    this.redraw();
  }

  #unfollow() {
    this.isFollowing = false;
    this.onUnfollow();
  }

  pan(right, down) {
    this.eye.x += right / this.eye.zoom;
    this.eye.y += down / this.eye.zoom;
    this.#isFitted = false;
    this.#unfollow();
    this.redraw();
  }

  // The point of the canvas at x and y stays where it is.
  zoomBy(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    if (!this.scenery) return;
    const zoom = Math.max(this.#whole().zoom / 2, Math.min(CLOSEST, this.eye.zoom * factor));
    const shift = 1 / this.eye.zoom - 1 / zoom;
    this.eye.x += (x - this.canvas.clientWidth / 2) * shift;
    this.eye.y += (y - this.canvas.clientHeight / 2) * shift;
    this.eye.zoom = zoom;
    this.#isFitted = false;
    this.redraw();
  }

  #whole() {
    const [left, top, right, bottom] = this.scenery[1];
    const [wide, high] = [this.canvas.clientWidth - 32, this.canvas.clientHeight - 48];
    const zoom = Math.max(0.01, Math.min(this.scenery[6], wide / (right - left), high / (bottom - top)));
    return { x: (left + right) / 2, y: (top + bottom) / 2, zoom };
  }

  onCanvas({ x, y }) {
    const { eye, size } = this;
    return [(x - eye.x) * eye.zoom + size[0] / 2, (y - eye.y) * eye.zoom + size[1] / 2];
  }

  #onMap(x, y) {
    const { eye, size } = this;
    return { x: (x - size[0] / 2) / eye.zoom + eye.x, y: (y - size[1] / 2) / eye.zoom + eye.y };
  }

  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.draw();
      if (this.#glides.size) this.redraw();
    });
  }

  draw() {
    this.size = [this.canvas.clientWidth, this.canvas.clientHeight];
    const pen = freshPen(this.canvas, ...this.size);
    if (!this.scenery) return;
    const now = performance.now();
    const placed = [...this.figures].map(([key, figure]) => ({ figure, place: this.#place(key, figure, now) }));
    const picked = this.picked ? placed.find(({ figure }) => figure.part === this.picked) : null;
    if (this.#isFitted) this.eye = this.#whole();
    else if (this.isFollowing && picked) Object.assign(this.eye, { x: picked.place.x, y: picked.place.y });
    this.#drawBackdrop(pen);
    this.#drawShapes(pen, [...this.highlights, ...this.shapes]);
    const seen = this.#inSight(placed);
    if (picked) paintFigure(pen, { glyph: "ring", colour: INK }, ...this.onCanvas(picked.place), 0, this.#ring(picked));
    const paint = ({ figure, place, x, y, size }) => paintFigure(pen, figure, x, y, place.turn, size);
    const isVehicle = ({ figure }) => GLYPHS[figure.glyph][3];
    seen.filter((each) => !isVehicle(each)).forEach(paint);
    for (const { figure, course, size } of seen) if (course) paintTrail(pen, figure, course, size);
    this.#drawCaptions(pen, seen);
    seen.filter(isVehicle).forEach(paint); // No caption hides one.
    if (this.marked) this.#drawMark(pen, ...this.onCanvas(this.marked));
  }

  #drawMark(pen, x, y) {
    const size = Math.max(28, 1.3 * this.eye.zoom);
    paintFigure(pen, { glyph: "halo", colour: INK }, x, y, 0, size);
    paintText(pen, shortened(this.marked.name, 60), x, y + size / 2 + 9, 12, INK, { weight: 700, hasRim: true });
  }

  #ring({ figure }) {
    return Math.max(24, sizeOf(figure, this.eye.zoom) * (isCounter(figure) ? 1.9 : 1.15) + 6);
  }

  // The lowest first.
  #inSight(placed) {
    const seen = [];
    for (const { figure, place } of placed) {
      const [x, y] = this.onCanvas(place);
      const size = sizeOf(figure, this.eye.zoom);
      const order = GLYPHS[figure.glyph][2] - figure.isSecret / 2;
      const course = place.trail && this.#courseOnCanvas(place);
      const reach = size + (course ? lengthOf(course) : 0);
      if (overlap([x - reach, y - reach, x + reach, y + reach], [0, 0, ...this.size])) seen.push({ figure, place, x, y, size, order, course });
    }
    return seen.sort((one, other) => one.order - other.order);
  }

  #courseOnCanvas(place) {
    return courseOf(place).map(([x, y]) => this.onCanvas({ x, y }));
  }

  #drawShapes(pen, shapes) {
    const { zoom } = this.eye;
    const [x, y] = this.onCanvas({ x: 0, y: 0 });
    const sight = [-x / zoom - 1, -y / zoom - 1, (this.size[0] - x) / zoom + 1, (this.size[1] - y) / zoom + 1];
    pen.save();
    pen.transform(zoom, 0, 0, zoom, x, y);
    for (const shape of shapes) paintShape(pen, shape, zoom, { sight });
    pen.restore();
  }

  // The scenery is kept until the eye moves.
  #drawBackdrop(pen) {
    const backdrop = this.#backdrop;
    const key = [this.eye.x, this.eye.y, this.eye.zoom, ...this.size, devicePixelRatio].join();
    if (key !== backdrop.key) {
      const brush = freshPen(backdrop.canvas, ...this.size);
      Object.assign(backdrop, { key, taken: [] });
      this.#drawShapes(brush, this.scenery[2]);
      for (const label of this.scenery[3]) this.#drawLabel(brush, label, backdrop.taken);
    }
    pen.drawImage(backdrop.canvas, 0, 0, backdrop.canvas.width / devicePixelRatio, backdrop.canvas.height / devicePixelRatio);
  }

  #drawLabel(pen, [cellX, cellY, whole, most, colour, span, rise, shift = 0], taken) {
    const text = shortened(whole);
    const size = span ? Math.min(most, (span * this.eye.zoom) / (0.6 * Math.max(text.length, 1))) : most * shrinking(this.eye.zoom);
    const [middle, level] = this.onCanvas({ x: cellX, y: cellY });
    const [x, y] = [middle + shift * 0.6 * size * text.length, level - rise * size];
    if (size < SMALLEST || !overlap([x - 200, y - 20, x + 200, y + 20], [0, 0, ...this.size])) return;
    if (span || claim(taken, text, x, y, size)) paintText(pen, text, x, y, size, colour, { hasRim: !span });
  }

  // In a crowd or from far off, only the picked figure has its caption, and those that are marked as worth one.
  #drawCaptions(pen, seen) {
    const { zoom } = this.eye;
    const taken = [...this.#backdrop.taken];
    for (const { x, y, size } of seen.filter(({ figure }) => isCounter(figure))) taken.push([x - 0.9 * size, y - 0.4 * size, x + 0.9 * size, y + 0.4 * size]);
    const isInSight = ({ x, y, size }) => overlap([x - size, y - size, x + size, y + size], [0, 0, ...this.size]);
    const named = seen.filter((each) => each.figure.caption && !isCounter(each.figure) && isInSight(each));
    const size = Math.min(CAPTION + 2, 0.6 * zoom);
    for (const { figure, x, y } of size >= SMALLEST ? named.filter(({ figure }) => GLYPHS[figure.glyph][4]) : []) {
      const text = shortened(figure.caption, Math.floor((4.7 * zoom) / (0.55 * size)));
      paintText(pen, text, x + 0.4 * zoom, y, size, INK, { align: "left" });
    }
    const floating = named.filter(({ figure }) => !GLYPHS[figure.glyph][4]);
    const rank = ({ figure }) => (figure.part && figure.part === this.picked ? 2 : Number(figure.isNotable));
    const wanted = floating.length > MOST_CAPTIONS || zoom < FAR ? floating.filter(rank) : floating;
    for (const { x, y, size } of wanted.length ? floating : []) taken.push([x - size / 2, y - size / 3, x + size / 2, y + size / 3]);
    for (const each of wanted.sort((one, other) => rank(other) - rank(one)).slice(0, MOST_CAPTIONS)) {
      const reach = (rank(each) === 2 ? this.#ring(each) : each.size) / 2 + 0.6 * CAPTION;
      const { caption } = each.figure;
      [caption, caption.split(" · ").at(-1)].some((text) => this.#drawCaption(pen, each, shortened(text), reach, taken, rank(each) > 0));
    }
  }

  // Returns whether it was drawn. Unless it `isNeeded`, it has to find room.
  #drawCaption(pen, { figure, x: middle, y: level }, text, reach, taken, isNeeded) {
    const half = 0.33 * CAPTION * text.length;
    const x = Math.max(half, Math.min(this.size[0] - half, middle));
    const rises = [reach, -reach, reach + CAPTION, -reach - CAPTION];
    const y = rises.map((rise) => level - rise).find((y) => claim(taken, text, x, y, CAPTION)) ?? (isNeeded ? level - reach : null);
    if (y !== null) paintText(pen, text, x, y, CAPTION, figure.colour, { weight: 600, hasRim: true });
    return y !== null;
  }

  // The topmost of the nearest.
  #partAt(x, y) {
    const now = performance.now();
    let best = { part: 0, score: Infinity };
    for (const [key, figure] of this.scenery ? this.figures : []) {
      const distance = nearestOn(this.#courseOnCanvas(this.#place(key, figure, now)), [x, y]).gap;
      const score = distance - 6 * GLYPHS[isCounter(figure) ? "train" : figure.glyph][2]; // Trains stand close to counters.
      const isHit = distance <= Math.max(16, (isCounter(figure) ? 0.9 : 0.6) * sizeOf(figure, this.eye.zoom));
      if (figure.part && isHit && score < best.score) best = { part: figure.part, score };
    }
    return best.part;
  }

  #wheel(event) {
    event.preventDefault();
    this.zoomBy(2 ** (-event.deltaY / (event.deltaMode ? 10 : event.ctrlKey ? 60 : 300)), event.offsetX, event.offsetY);
  }

  #press(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.#dragged = this.#pointers.size ? Infinity : 0;
    this.#pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
  }

  #move({ pointerId, offsetX: x, offsetY: y }) {
    const last = this.#pointers.get(pointerId);
    if (!last) {
      this.canvas.classList.toggle("over", this.#partAt(x, y) !== 0);
      if (this.size) this.onHover(this.#onMap(x, y));
      return;
    }
    this.#pointers.set(pointerId, [x, y]);
    const other = [...this.#pointers].find(([id]) => id !== pointerId)?.[1];
    this.#dragged += Math.hypot(x - last[0], y - last[1]);
    if (other) {
      const [before, after] = [last, [x, y]].map((point) => Math.hypot(point[0] - other[0], point[1] - other[1]));
      if (before && after) this.zoomBy(after / before, ...other);
    } else if (this.#dragged > 5) {
      this.pan(last[0] - x, last[1] - y);
    }
  }

  #release(event) {
    const isClick = this.#pointers.delete(event.pointerId) && event.type === "pointerup" && this.#dragged <= 5;
    if (isClick) this.onClick(this.#partAt(event.offsetX, event.offsetY), this.#onMap(event.offsetX, event.offsetY));
  }
}

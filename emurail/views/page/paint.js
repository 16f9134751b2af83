// Shapes, figures and text on a canvas. views/matplotlib_painter.py paints the same in pictures.

const PAPER = "#fbfaf5";
const INK = "#22303c";
const GREY = "#5d6975";
const FONT = "system-ui, sans-serif";
const SMALLEST = 6;
const LONGEST = 40;

const prepared = new WeakMap();

// Each outline of a shape as a path, with the box that holds it.
function pathsOf(shape) {
  if (!prepared.has(shape)) prepared.set(shape, shape[0].map(boxed));
  return prepared.get(shape);
}

function boxed(outline) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  outline.match(/-?[\d.]+/g).forEach((word, index) => {
    box[index % 2] = Math.min(box[index % 2], word);
    box[2 + (index % 2)] = Math.max(box[2 + (index % 2)], word);
  });
  return { path: new Path2D(outline), box };
}

function overlap(one, other) {
  return one[0] < other[2] && other[0] < one[2] && one[1] < other[3] && other[1] < one[3];
}

// The pen counts in cells, of `zoom` pixels each. `sight` is the box that can be seen.
function paintShape(pen, shape, zoom, { sight, own, fade = 1 } = {}) {
  const paths = sight ? pathsOf(shape).filter(({ box }) => overlap(box, sight)) : pathsOf(shape);
  for (const [colour, width, least, dash, opacity, leastZoom] of shape[1]) {
    if (zoom < leastZoom) continue;
    pen.globalAlpha = opacity * fade;
    if (width || least) {
      const stroke = Math.max(width, least / zoom);
      pen.strokeStyle = colour || own;
      pen.lineWidth = stroke;
      if (dash.length) pen.setLineDash(dash.map((length) => length * stroke));
      for (const { path } of paths) pen.stroke(path);
      if (dash.length) pen.setLineDash([]);
    } else {
      pen.fillStyle = colour || own;
      for (const { path } of paths) pen.fill(path);
    }
  }
  pen.globalAlpha = 1;
}

// From far off, text and the smallest sizes are smaller, or they would hide the map.
function shrinking(zoom) {
  return Math.min(1, Math.max(0.7, zoom / 7));
}

function sizeOf(figure, zoom) {
  return Math.max(figure.size * zoom, GLYPHS[figure.glyph][1] * shrinking(zoom));
}

function isCounter({ glyph }) {
  return GLYPHS[glyph][5];
}

// From here on, places and sizes are in pixels.
function paintFigure(pen, figure, x, y, turn, size) {
  const ratio = devicePixelRatio;
  const along = size * ratio * Math.cos((turn * Math.PI) / 180);
  const across = size * ratio * Math.sin((turn * Math.PI) / 180);
  pen.setTransform(along, across, -across, along, x * ratio, y * ratio);
  const style = { own: figure.colour, fade: figure.isSecret ? 0.55 : 1 };
  for (const shape of GLYPHS[figure.glyph][0]) paintShape(pen, shape, size, style);
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  if (figure.symbol && 0.6 * size >= SMALLEST) {
    const colour = ["area", "counter"].includes(figure.glyph) ? figure.colour : figure.colour === "#ffffff" ? INK : "#ffffff";
    paintText(pen, figure.symbol, x, y + 0.03 * size, 0.6 * size, colour, { weight: 700 });
  }
}

function paintText(pen, text, x, y, size, colour, { weight = 400, align = "center", hasRim = false } = {}) {
  pen.font = `${weight} ${Math.round(size)}px ${FONT}`;
  pen.textAlign = align;
  pen.textBaseline = "middle";
  if (hasRim) {
    pen.strokeStyle = PAPER;
    pen.lineWidth = 3;
    pen.strokeText(text, x, y);
  }
  pen.fillStyle = colour;
  pen.fillText(text, x, y);
}

function shortened(text, most = LONGEST) {
  return text.length <= most ? text : `${text.slice(0, most - 1)}…`;
}

// Whether a text fits among those that are there. If so, it joins them.
function claim(taken, text, x, y, size) {
  const half = 0.3 * size * text.length;
  const room = [x - half, y - size / 2, x + half, y + size / 2];
  return !taken.some((other) => overlap(room, other)) && taken.push(room) > 0;
}

// Gives a canvas as many dots as it has on the screen, wipes it, and returns its pen.
function freshPen(canvas, width, height) {
  const dots = [width, height].map((pixels) => Math.max(1, Math.round(pixels * devicePixelRatio)));
  if (canvas.width !== dots[0] || canvas.height !== dots[1]) [canvas.width, canvas.height] = dots;
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.lineJoin = "round";
  return pen;
}

// Trails: the long bodies of figures. A course is a list of points [x, y], from a figure to the end of its trail.

const SHARPEST_TURN = 135; // Degrees. A figure that turns further has changed ends, and jumps.

function courseOf({ x, y, trail = [] }) {
  return [[x, y], ...trail];
}

// Gives each segment's ends and length, and how far along the course it begins.
function* segmentsOf(course) {
  for (let index = 1, start = 0; index < course.length; index++) {
    const [from, to] = [course[index - 1], course[index]];
    const length = Math.hypot(to[0] - from[0], to[1] - from[1]);
    if (length) yield { from, to, length, start };
    start += length;
  }
}

function lengthOf(course) {
  return [...segmentsOf(course)].reduce((sum, { length }) => sum + length, 0);
}

function pointOn({ from, to, length, start }, distance) {
  const share = Math.max(0, Math.min(1, (distance - start) / length));
  return [from[0] + (to[0] - from[0]) * share, from[1] + (to[1] - from[1]) * share];
}

// The point of a course that is nearest to another: how far `along` it is, and the `gap` between the two.
function nearestOn(course, [x, y]) {
  let best = { along: 0, gap: Math.hypot(x - course[0][0], y - course[0][1]) };
  for (const segment of segmentsOf(course)) {
    const { from, to, length, start } = segment;
    const along = start + Math.max(0, Math.min(length, ((x - from[0]) * (to[0] - from[0]) + (y - from[1]) * (to[1] - from[1])) / length));
    const point = pointOn(segment, along);
    const gap = Math.hypot(x - point[0], y - point[1]);
    if (gap < best.gap) best = { along, gap };
  }
  return best;
}

function partOf(course, first, last) {
  const segments = [...segmentsOf(course)].filter(({ start, length }) => start + length >= first && start <= last);
  return segments.length ? [pointOn(segments[0], first), ...segments.map((each) => pointOn(each, last))] : [course.at(-1)];
}

function isAheadOf(one, other) {
  const angle = (other.turn * Math.PI) / 180;
  return (one.x - other.x) * Math.sin(angle) - (one.y - other.y) * Math.cos(angle) >= 0;
}

// How a figure with a trail slides from one place to another, along the track that it covers in the two.
// Returns a function from the share of the way that is done to the place, or null if the figure has to jump.
function slideOf(from, to) {
  const turning = ((to.turn - from.turn + 540) % 360) - 180;
  if (Math.abs(turning) > SHARPEST_TURN) return null;
  const isOnward = isAheadOf(to, from); // A replay also steps back.
  const [front, rear] = (isOnward ? [to, from] : [from, to]).map(courseOf);
  const course = [...front, ...partOf(rear, nearestOn(rear, front.at(-1)).along, Infinity)];
  const [head, near, far] = [nearestOn(course, rear[0]).along, lengthOf(front), lengthOf(course)];
  return (done) => {
    const lag = isOnward ? 1 - done : done;
    const [[x, y], ...trail] = partOf(course, head * lag, near + (far - near) * lag);
    return { x, y, turn: from.turn + turning * done, trail };
  };
}

// `course` and `size`, which is that of the figure, are in pixels.
function paintTrail(pen, figure, course, size) {
  const path = new Path2D();
  for (const [x, y] of course) path.lineTo(x, y);
  for (const [colour, width, , dash, opacity, leastSize] of TRAIL) {
    if (size < leastSize) continue;
    Object.assign(pen, { strokeStyle: colour || figure.colour, lineWidth: width * size, globalAlpha: opacity * (figure.isSecret ? 0.55 : 1) });
    pen.setLineDash(dash.map((length) => length * width * size));
    pen.stroke(path);
  }
  pen.setLineDash([]);
  pen.globalAlpha = 1;
}

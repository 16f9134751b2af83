// Finding room for names beside the lines of a diagram.

const SQUARE = 3; // The side of the squares by which names are kept off other lines, in pixels.

// Points at most `step` apart along the part of a line that lies between two values of x.
function pointsAlong(points, step, left, right) {
  const found = [];
  for (let index = 1; index < points.length; index++) {
    const [[x, y], [farX, farY]] = [points[index - 1], points[index]];
    const count = farX < left || x > right ? 0 : Math.ceil(Math.hypot(farX - x, farY - y) / step);
    for (let each = 0; each < count; each++) {
      const point = [x + ((farX - x) * each) / count, y + ((farY - y) * each) / count];
      if (left <= point[0] && point[0] <= right) found.push(point);
    }
  }
  return found;
}

// Which squares of a box have a line or a name on them. All outside it count as taken.
class TakenSquares {
  constructor(box) {
    this.box = box;
    this.width = Math.ceil(box[2] / SQUARE) + 1;
    this.flags = new Uint8Array(this.width * (Math.ceil(box[3] / SQUARE) + 1));
  }

  #index(x, y) {
    const [left, top, right, bottom] = this.box;
    return x < left || x > right || y < top || y > bottom ? -1 : Math.floor(y / SQUARE) * this.width + Math.floor(x / SQUARE);
  }

  isFree = (x, y) => this.flags[this.#index(x, y)] === 0;
  take = (x, y) => (this.flags[this.#index(x, y)] = 1);
}

// Whether a test holds all over a text that is centred on a point, at an angle.
function holdsAllOver([x, y], angle, width, test) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  for (let along = -width / 2; along <= width / 2; along += 2) {
    for (let up = -3.5; up <= 4; up += 2.5) if (!test(x + along * cos + up * sin, y + along * sin - up * cos)) return false;
  }
  return true;
}

// The first place beside a line where a text of some width has room. `spots` are 4 pixels apart along the line.
function placeBeside(spots, width, taken) {
  const reach = Math.floor(width / 8) + 1;
  for (let index = Math.min(reach, spots.length >> 1); index < spots.length; index += 2) {
    const [[x, y], [farX, farY]] = [spots[Math.max(0, index - reach)], spots[Math.min(spots.length - 1, index + reach)]];
    const angle = Math.atan2(farY - y, farX - x);
    for (const rise of [8, -8]) {
      const centre = [(x + farX) / 2 + rise * Math.sin(angle), (y + farY) / 2 - rise * Math.cos(angle)];
      if (holdsAllOver(centre, angle, width, taken.isFree)) return { centre, angle };
    }
  }
  return null;
}

// Where each run's name goes: beside its own line, and clear of other runs and names. Failing that, its number goes there.
function* namesOf(pen, runs, box) {
  const [left, top, right, bottom] = box;
  const taken = new TakenSquares(box);
  for (const { points } of runs) for (const [x, y] of pointsAlong(points, SQUARE / 2, left, right)) taken.take(x, y);
  for (const run of runs) {
    const spots = pointsAlong(run.points, 4, left, right).filter(([, y]) => top <= y && y <= bottom);
    for (const text of [run.name, ...(run.name.match(/(?<=[ -])\d\w*$/) ?? [])]) {
      const { width } = pen.measureText(text);
      const place = placeBeside(spots, width, taken);
      if (!place) continue;
      holdsAllOver(place.centre, place.angle, width, taken.take);
      yield { run, text, ...place };
      break;
    }
  }
}

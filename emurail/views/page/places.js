// The places of a map: finding one by its name or under the pointer, and making links of those that texts name.

const SNAP = 14; // How near a station a click has to be, in pixels.

function escapedForRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

class Places {
  all = []; // Each has x, y, name, reference and isLabelled.
  #byName = new Map();
  #pattern = null;

  constructor([title, , , , landmarks, , , grids] = ["", 0, 0, 0, [], 0, 0, []]) {
    this.title = title;
    this.all = landmarks.map(([x, y, name, reference, isLabelled]) => ({ x, y, name, reference, isLabelled }));
    const labelled = new Set(this.all.filter(({ isLabelled }) => isLabelled).map(({ name }) => name));
    const names = this.all.map(({ name }) => name).filter((name) => !labelled.has(name));
    for (const [left, top, prefix, suffix, squares] of grids) {
      for (let index = 0; index < squares.length; index += 2) {
        const [row, column] = [squares[index], squares[index + 1]];
        const square = `${row},${column}`;
        this.all.push({ x: left + column + 0.5, y: top + row + 0.5, name: square + suffix, reference: prefix + square });
      }
    }
    for (const place of this.all.toReversed()) for (const key of [place.reference, place.name]) this.#byName.set(key.toLowerCase(), place);
    const squares = grids.flatMap(([, , prefix, suffix]) => [`\\d+,\\d+${escapedForRegExp(suffix)}`, `${escapedForRegExp(prefix)}\\d+,\\d+`]);
    const ways = [...names.sort((one, other) => other.length - one.length).map(escapedForRegExp), ...new Set(squares)];
    if (ways.length) this.#pattern = new RegExp(`(?<![\\p{L}\\d.,-])(?:${ways.join("|")})(?![\\p{L}\\d-]|,\\d)`, "giu");
  }

  called(text) {
    return this.#byName.get(text.toLowerCase());
  }

  matching(text, most) {
    const typed = text.trim().toLowerCase();
    const matches = ({ name, reference }) => name.toLowerCase().includes(typed) || reference.toLowerCase().includes(typed);
    const exact = this.called(typed);
    return [...new Set([...(exact ? [exact] : []), ...this.all.filter(matches).slice(0, most)])].slice(0, most);
  }

  // A station is preferred while its platforms are too small to tell apart.
  near({ x, y }, zoom) {
    let best = { gap: Math.max(SNAP, 0.7 * zoom), place: null };
    for (const place of this.all) {
      const pixels = Math.hypot(place.x - x, place.y - y) * zoom;
      const gap = place.isLabelled && zoom < SNAP && pixels < SNAP ? pixels - SNAP : pixels;
      if (gap < best.gap) best = { gap, place };
    }
    return best.place;
  }

  // Makes a link of each place that is named in a node's text, and that the map does not label.
  link(node) {
    const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (this.#pattern && walker.nextNode()) if (!walker.currentNode.parentElement.closest(".place")) texts.push(walker.currentNode);
    for (const text of texts) {
      for (const found of [...text.data.matchAll(this.#pattern)].filter(([name]) => this.called(name)).reverse()) {
        const name = text.splitText(found.index);
        name.splitText(found[0].length);
        name.replaceWith(make("a", { className: "place", title: "Show on the map", tabIndex: 0 }, found[0]));
      }
    }
    return node;
  }
}

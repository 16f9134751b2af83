// The list in which trains and places are found, and the chain of trains that delay one.

const MOST_LISTED = 60;
const MOST_PLACES = 5;

function entryOf([part, name, cells, keywords, rank, colour, reason, awaited, losses, line]) {
  return { part, name, cells, keywords, rank, colour, reason, awaited, losses, line };
}

function entryIn(scene, part) {
  return scene.section("entries").get(String(part));
}

// Tables, in the form of boards, of the trains that hold a train now and of what it has lost time to.
function delayBoards(scene, part) {
  const chain = new Set();
  for (let entry = entryIn(scene, part); entry && !chain.has(entry); entry = entryIn(scene, entry.awaited)) chain.add(entry);
  const [own, ...others] = chain;
  const now = others.map(({ name, reason, part, colour }) => [[name, reason], part, colour]);
  return [["Held up by", [], now], ["Time lost", [], own?.losses ?? []]].filter(([, , rows]) => rows.length);
}

class TrainFinder {
  constructor() {
    byId("search").oninput = () => this.show(panels.scene);
    byId("search").onkeydown = (event) => {
      event.stopPropagation(); // These keys neither drive nor play.
      if (event.key === "Enter") byId("found").querySelector("tr[data-part], a")?.click();
    };
  }

  // The most delayed first. A name that is typed in full comes before all.
  show(scene) {
    const entries = [...scene.section("entries").values()];
    byId("finder").hidden = !entries.length;
    byId("load").hidden = !(entries[0]?.cells.length > 3);
    const typed = byId("search").value.trim().toLowerCase();
    const words = typed.split(/\s+/);
    const matches = (entry) => {
      const text = [entry.name, entry.keywords, ...entry.cells].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const isNamed = ({ name, keywords }) => Number(typed && [name, keywords.split(" ")[0]].some((each) => each.toLowerCase() === typed));
    const found = (typed ? entries.filter(matches) : entries).sort((one, other) => isNamed(other) - isNamed(one) || other.rank - one.rank);
    const rows = found.slice(0, MOST_LISTED).map(({ name, cells, part, colour }) => [[name, ...cells], part, colour, cells[3]?.endsWith("full") ? "full" : ""]);
    const places = typed ? panels.places.matching(typed, MOST_PLACES).map(({ name, reference }) => [name, reference]) : [];
    const rest = found.length > MOST_LISTED ? `And ${found.length - MOST_LISTED} more.` : found.length + places.length ? "" : "Nothing matches.";
    panels.fill("found-trains", rows, rowOf);
    panels.fill("found-places", places, ([name, place]) => make("li", {}, placeLink(name, place)));
    byId("found-rest").textContent = rest;
  }
}

function placeLink(name, reference) {
  const link = make("a", { className: "place", tabIndex: 0 }, name);
  link.dataset.reference = reference;
  return link;
}

const finder = new TrainFinder();

// The buttons and keys that give commands: a pad of arrows on the map, and a row of other commands in the console.

// For each way: its key, its arrow, and its row and column on the pad.
const WAYS = {
  northwest: ["Home", "↖", 1, 1],
  north: ["ArrowUp", "↑", 1, 2],
  northeast: ["PageUp", "↗", 1, 3],
  west: ["ArrowLeft", "←", 2, 1],
  still: [" ", "␣", 2, 2],
  east: ["ArrowRight", "→", 2, 3],
  southwest: ["End", "↙", 3, 1],
  south: ["ArrowDown", "↓", 3, 2],
  southeast: ["PageDown", "↘", 3, 3],
};
// Without diagonals the pad has two rows, like the arrow keys of a keyboard, which leaves more room on a phone.
const TWO_ROWS = { still: [1, 1], south: [2, 2] };
const MOST_NAMED_WAYS = 5; // A pad with more shows only arrows.

class Pad {
  #you = null;
  #isEnabled = true;
  #isTabbing = false; // The focus was moved last by the Tab key, and not by a pointer.
  #pressedAt = null; // The tick in which a key gave its last command.
  #row = make("div", { id: "commands", hidden: true, role: "group", ariaLabel: "Commands" });

  // `give` takes a command.
  constructor(give) {
    this.give = give;
    byId("console").prepend(this.#row);
    document.addEventListener("pointerdown", () => (this.#isTabbing = false), { capture: true });
    document.addEventListener("keydown", (event) => this.#press(event), { capture: true });
  }

  enable(isEnabled) {
    this.#isEnabled = isEnabled;
    byId("pad").inert = this.#row.inert = !isEnabled;
  }

  // `you` is what the server says of the person who is signed in, or null.
  show(you) {
    this.#you = you;
    const keys = Object.entries(you?.keys ?? {});
    const hasDiagonals = keys.some(([way]) => WAYS[way][2] !== 2 && WAYS[way][3] !== 2);
    const arrows = keys.map(([way, line]) => {
      const [, arrow, ...place] = WAYS[way];
      const label = keys.length > MOST_NAMED_WAYS ? arrow : `${arrow} ${line.split(" ").at(-1)}`;
      return { line, label, area: ((!hasDiagonals && TWO_ROWS[way]) || place).join(" / ") };
    });
    this.#fill(byId("pad"), arrows);
    this.#fill(this.#row, (you?.buttons ?? []).map((line) => ({ line, label: line, area: "" })));
  }

  // A button that stays keeps its node. Otherwise a tick between the press and the release would lose the click.
  #fill(parent, wanted) {
    const known = new Map([...parent.children].map((button) => [button.title, button]));
    const buttons = wanted.map(({ line, label, area }) => {
      const button = known.get(line) ?? this.#button(line);
      known.delete(line);
      if (button.textContent !== label) button.textContent = label;
      button.style.gridArea = area;
      button.classList.toggle("urgent", this.#isUrgent(line));
      return button;
    });
    for (const button of known.values()) button.remove();
    buttons.forEach((button, at) => parent.children[at] === button || parent.insertBefore(button, parent.children[at]));
    parent.hidden = !buttons.length;
  }

  #button(line) {
    const onmousedown = (event) => event.preventDefault(); // The focus stays in a half-typed line.
    return make("button", { title: line, type: "button", onmousedown, onclick: () => this.give(line) });
  }

  #isUrgent(line) {
    return Boolean(this.#you?.urgent?.includes(line));
  }

  #press(event) {
    if (event.key === "Tab") this.#isTabbing = true;
    const line = this.#you?.keys[Object.keys(WAYS).find((way) => WAYS[way][0] === event.key)];
    const isPlain = !(event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || event.isComposing);
    if (!(this.#isEnabled && line && isPlain && this.#takes(event, line))) return;
    const tick = panels.scene.status("tick");
    if (!event.repeat || tick !== this.#pressedAt) this.give(line); // A key that is held gives one command a tick.
    this.#pressedAt = tick;
    event.preventDefault();
  }

  // Whether a key gives its command, and is not left to the control that has the focus.
  #takes({ key, target }, line) {
    // The brakes work wherever the focus is, even in the middle of a line, unless their key is one that types.
    if (this.#isUrgent(line) && key === "ArrowDown") return true;
    if (target.matches("input, textarea")) return target === byId("line") && Boolean(this.#you.part) && !target.value;
    // Space presses a button only for someone who has moved to it with the keyboard.
    if (key === " " && target.matches("button, summary")) return !this.#isTabbing;
    return !target.matches("select");
  }
}

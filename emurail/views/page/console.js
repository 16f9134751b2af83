// The console, which is a telnet session in the page, and the arrow keys.

const MOST_LINES = 500;
// For each way: its keys, its arrow, and its row and column on the pad.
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

class Console {
  you = null;
  #interrupted = "";
  #queued = "";
  #name = ""; // The last that was given, until it has signed in.
  #isCutOff = false; // The connection ended at the prompt for that name's password.
  #isPrivate = false; // The transcript is of someone who was signed in.
  #history = [];
  #recalled = 0;
  #pressedAt = null;

  constructor(send) {
    this.send = send;
    byId("typing").onsubmit = (event) => {
      event.preventDefault();
      this.#type(byId("line").value);
      byId("line").value = "";
    };
    document.addEventListener("keydown", (event) => this.#press(event), { capture: true });
    this.#ask("");
  }

  // After a break, it gives the same name again. A password is never kept.
  reopen() {
    const name = (this.#interrupted ||= this.you?.name ?? "");
    this.take({ you: null, prompt: "" });
    this.#interrupted = "";
    if (name) this.#type(name);
  }

  // Someone who has not signed in is asked to, and the command waits for that.
  command(line) {
    if (this.you) return this.#type(line);
    this.#queued = line;
    this.#write(`Give a name first, and then ${line} is typed for you.`);
    byId("line").focus();
  }

  take(message) {
    if (message.text) this.#write(message.text);
    if (message.is_stopping) this.#interrupted ||= this.you?.name ?? "";
    const hasLeft = this.you && message.you === null && !this.#interrupted;
    if (this.#isPrivate && (hasLeft || (message.is_secret && !this.you))) this.#clear(hasLeft);
    if ("prompt" in message) {
      // What is typed next is still meant as the password, and must not be sent as a name.
      this.#isCutOff = !message.prompt && this.#isSecret && !this.you && Boolean(this.#name);
      if (this.#isCutOff) this.#ask(`Password of ${this.#name}, or Enter for another name`, true);
      else this.#ask(message.prompt, message.is_secret);
    }
    if ("you" in message) this.#become(message.you);
  }

  // The next person at this computer is not to see what the last one typed or was told, such as new passwords.
  #clear(keepsLastWords) {
    byId("transcript").replaceChildren(...(keepsLastWords ? [byId("transcript").lastChild] : []));
    this.#history = [];
    this.#recalled = 0;
    this.#isPrivate = false;
  }

  #type(line) {
    if (this.#isCutOff && !line) {
      this.#isCutOff = false;
      return this.#ask("");
    }
    if (this.#isCutOff) line = `connect ${this.#name} ${line}`;
    else if (!this.you && !this.#isSecret) this.#name = line.replace(/^\s*connect\s+(\S+).*/i, "$1");
    const isCommand = this.you && !this.#isSecret && line;
    if (isCommand && line !== this.#history.at(-1)) this.#history.push(line);
    this.#recalled = this.#history.length;
    const shown = this.#isSecret ? "…" : this.you ? line : line.replace(/^(\s*(?:connect|create|login|register)\s+\S+)\s.*/i, "$1 …");
    const columns = Math.floor((byId("console").clientWidth - 40) / (0.61 * parseFloat(getComputedStyle(byId("transcript")).fontSize)));
    this.#write(this.send({ line, columns }) ? `> ${shown}` : "That was not sent: there is no connection.", "typed");
  }

  #write(text, className = "") {
    const log = byId("transcript");
    const isAtEnd = className || log.scrollTop + log.clientHeight > log.scrollHeight - 30;
    log.append(make("div", { className }, text));
    while (log.childElementCount > MOST_LINES) log.firstChild.remove();
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  }

  #ask(prompt, isSecret = false) {
    byId("pad").inert = byId("take").disabled = isSecret; // Their commands would be taken for the password.
    const usual = { "": "Your name, to join in", "> ": "Type a command, or help" };
    if (this.#isSecret && !isSecret) byId("line").value = ""; // Or a password that was not sent would be laid bare.
    Object.assign(byId("line"), { placeholder: usual[prompt] ?? prompt, type: isSecret ? "password" : "text" });
  }

  get #isSecret() {
    return byId("line").type === "password";
  }

  #become(you) {
    const before = this.you;
    this.you = you;
    if (you) [this.#name, this.#isPrivate] = ["", true];
    const buttons = Object.entries(you?.keys ?? {}).map(([way, line]) => {
      const [, arrow, row, column] = WAYS[way];
      const label = Object.keys(you.keys).length > 5 ? arrow : `${arrow} ${line.split(" ").at(-1)}`;
      const button = make("button", { title: line, onclick: () => this.#type(line) }, label);
      button.style.gridArea = `${row} / ${column}`;
      return button;
    });
    byId("pad").replaceChildren(...buttons);
    byId("pad").hidden = !buttons.length;
    if (you?.part && you.part !== before?.part) {
      panels.pick(you.part);
      if (map.eye.zoom < FOLLOWING_ZOOM) panels.follow(true);
    }
    if (you && this.#queued) this.#type(this.#queued);
    if (you) this.#queued = "";
  }

  // In the console, the arrows drive only while the line is empty and there is something to drive.
  #press(event) {
    if (this.#isSecret) return;
    const isTyping = event.target === byId("line");
    const isPlain = !(event.altKey || event.ctrlKey || event.metaKey || event.shiftKey);
    const isFree = isTyping ? this.you?.part && !event.target.value : event.key !== " " || event.target.tagName !== "BUTTON";
    const line = this.you?.keys[Object.keys(WAYS).find((way) => WAYS[way][0] === event.key)];
    if (line && isPlain && isFree && event.target.tagName !== "SELECT") {
      const tick = panels.scene.status("tick");
      if (!event.repeat || tick !== this.#pressedAt) this.#type(line); // A key that is held gives one command a tick.
      this.#pressedAt = tick;
      event.preventDefault();
    } else if (isTyping && (event.key === "ArrowUp" || event.key === "ArrowDown")) {
      const wanted = this.#recalled + (event.key === "ArrowUp" ? -1 : 1);
      this.#recalled = Math.max(0, Math.min(this.#history.length, wanted));
      event.target.value = this.#history[this.#recalled] ?? "";
      event.preventDefault();
    }
  }
}

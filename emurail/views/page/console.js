// The console, which is a telnet session in the page.

const MOST_LINES = 500;
const CLAIM_KEY = "emurail resume";

// The name and the resume token of whoever is signed in. They outlast a reload, and belong to this tab alone.
function storedClaim() {
  try {
    return JSON.parse(sessionStorage.getItem(CLAIM_KEY));
  } catch {
    return null; // The browser forbids storage.
  }
}

function storeClaim(claim) {
  try {
    if (claim) sessionStorage.setItem(CLAIM_KEY, JSON.stringify(claim));
    else sessionStorage.removeItem(CLAIM_KEY);
  } catch {
    // Without storage, the page still resumes after anything but a reload.
  }
}

class Console {
  you = null;
  #pad = new Pad((line) => this.#type(line));
  #claim = storedClaim();
  #queued = ""; // A command that waits for someone to sign in.
  #name = ""; // The last that was given, until it has signed in.
  #isCutOff = false; // The connection ended at the prompt for that name's password.
  #isPrivate = false; // The transcript is of someone who was signed in.
  #part = 0; // What they controlled last, even if the connection has been lost since.
  #history = [];
  #recalled = 0;
  #draft = ""; // What was typed before an earlier line was recalled.

  constructor(send) {
    this.send = send;
    // It shrinks when a pad or a diagram appears, which would leave its newest lines out of sight.
    new ResizeObserver(([{ target }]) => (target.scrollTop = target.scrollHeight)).observe(byId("transcript"));
    byId("typing").onsubmit = (event) => {
      event.preventDefault();
      this.#type(byId("line").value);
      byId("line").value = this.#draft = "";
    };
    byId("line").addEventListener("keydown", (event) => this.#recall(event));
    this.#ask("");
  }

  // Call it when a socket has opened. Whoever was signed in resumes by their token. A password is never kept.
  reopen() {
    this.take({ you: null, prompt: "" });
    if (this.#claim) this.#resume();
  }

  // Someone who has not signed in is asked to, and the command waits for that.
  command(line) {
    if (this.you && !this.#isSecret) return this.#type(line);
    if (!this.you) this.#queued = line;
    this.#write(this.you ? "Answer the prompt first." : `Give a name first, and then ${line} is typed for you.`);
    byId("line").focus();
  }

  take(message) {
    if ("resume" in message) this.#setClaim(message.resume);
    if (message.prompt && !this.you) this.#setClaim(null); // The server has not accepted it.
    if (message.text) this.#write(message.text);
    const hasLeft = this.you && message.you === null && !this.#claim;
    if (this.#isPrivate && (hasLeft || (message.is_secret && !this.you))) this.#clear(hasLeft);
    if ("prompt" in message) {
      // What is typed next is still meant as the password, and must not be sent as a name.
      const wasCutOff = this.#isCutOff;
      this.#isCutOff = !message.prompt && this.#isSecret && !this.you && Boolean(this.#name);
      if (!this.#isCutOff) this.#ask(message.prompt, message.is_secret);
      else if (!wasCutOff) this.#ask(`Password or resume code of ${this.#name}, or Enter for another name`, true);
    }
    if ("you" in message) this.#become(message.you);
  }

  #setClaim(claim) {
    storeClaim((this.#claim = claim));
  }

  #resume() {
    this.#name = this.#claim.name;
    return this.send({ resume: this.#claim, columns: this.#columns });
  }

  // The next person at this computer is not to see what the last one typed or was told, such as new passwords.
  #clear(keepsLastWords) {
    byId("transcript").replaceChildren(...(keepsLastWords ? [byId("transcript").lastChild] : []));
    this.#part = 0;
    this.#history = [];
    this.#recalled = 0;
    this.#isPrivate = false;
  }

  #type(line) {
    if (this.#isCutOff && !line) {
      this.#isCutOff = false;
      return this.#ask("");
    }
    const isName = !this.you && !this.#isSecret;
    if (isName && line === this.#claim?.name && this.#resume()) return;
    if (this.#isCutOff) line = `connect ${this.#name} ${line}`;
    else if (isName) this.#name = line.replace(/^\s*connect\s+(\S+).*/i, "$1");
    const isCommand = this.you && !this.#isSecret && line;
    if (isCommand && line !== this.#history.at(-1)) this.#history.push(line);
    this.#recalled = this.#history.length;
    const shown = this.#isSecret ? "…" : this.you ? line : line.replace(/^(\s*(?:connect|create|login|register)\s+\S+)\s.*/i, "$1 …");
    const isSent = this.send({ line, columns: this.#columns });
    this.#write(isSent ? `> ${shown}` : "That was not sent: there is no connection.", "typed");
  }

  get #columns() {
    const fontSize = parseFloat(getComputedStyle(byId("transcript")).fontSize);
    // The console is hidden until the first frame has come.
    return Math.floor(((byId("console").clientWidth || byId("stage").clientWidth) - 40) / (0.61 * fontSize));
  }

  #write(text, className = "") {
    const log = byId("transcript");
    const isAtEnd = className || log.scrollTop + log.clientHeight > log.scrollHeight - 30;
    log.append(make("div", { className }, text));
    while (log.childElementCount > MOST_LINES) log.firstChild.remove();
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  }

  #ask(prompt, isSecret = false) {
    this.#pad.enable(!isSecret); // Its commands would be taken for the password.
    byId("take").disabled = isSecret;
    // Old text would become part of a password, and a password that was not sent would be laid bare.
    if (this.#isSecret || isSecret) byId("line").value = "";
    if (isSecret) this.#write(prompt.trim(), "prompt");
    const usual = { "": "Your name, to join in", "> ": "Type a command, or help" };
    const placeholder = usual[prompt] ?? prompt;
    const ariaLabel = isSecret ? prompt.trim() : "Command";
    Object.assign(byId("line"), { placeholder, ariaLabel, type: isSecret ? "password" : "text" });
  }

  get #isSecret() {
    return byId("line").type === "password";
  }

  #become(you) {
    this.you = you;
    this.#pad.show(you);
    if (!you) return;
    [this.#name, this.#isPrivate] = ["", true];
    if (you.part && you.part !== this.#part) this.#showPart(you);
    this.#part = you.part;
    if (this.#queued) this.#type(this.#queued);
    this.#queued = "";
  }

  // Brings what they have just taken, and the buttons for it, into view.
  #showPart({ part, is_seat: isSeat }) {
    if (isSeat) return; // The train that they have picked is the one to which they will give orders.
    panels.pick(part);
    if (map.eye.zoom < FOLLOWING_ZOOM) panels.follow(true);
    scrollTo(0, 0);
  }

  // Up and Down recall earlier lines, unless the pad has taken them.
  #recall(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step || event.defaultPrevented || this.#isSecret) return;
    event.preventDefault();
    const isDraft = this.#recalled === this.#history.length;
    if (isDraft && (step > 0 || (this.you?.urgent?.length && event.target.value))) return; // Down would brake, not come back.
    if (isDraft) this.#draft = event.target.value;
    this.#recalled = Math.max(0, this.#recalled + step);
    event.target.value = this.#history[this.#recalled] ?? this.#draft;
  }
}

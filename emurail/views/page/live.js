// The live page: its socket, which it opens again whenever it breaks.

const LONGEST_GLIDE = 1000;
const SPEEDS = [1, 2, 5, 10, 20, 50, 200];

let socket = null;
let scene = new Scene();
let lastTick = { tick: 0, time: 0 };
let retry = 250;
let details = {};

function send(message) {
  const isOpen = socket.readyState === WebSocket.OPEN;
  if (isOpen) socket.send(JSON.stringify(message));
  return isOpen;
}

const terminal = new Console(send);
const serverLines = {
  request: (line, first, last) => send({ diagram: line && [...line, first, last] }),
  partners: () => null,
  get bounds() {
    const isOver = !scene.status("has_console") && !scene.status("has_controls") && scene.status("tick");
    return isOver ? [0, scene.status("tick")] : null;
  },
};
const diagram = new Diagram(serverLines, false);

function takeFrame(changes) {
  const trial = scene.status("trial");
  scene.apply(changes);
  if (changes.status?.has_controls && trial === undefined) diagram.isOpen = true;
  const [tick, pace, now] = [scene.status("tick"), scene.status("pace"), performance.now()];
  const ticks = Math.max(1, tick - lastTick.tick);
  const seconds = scene.status("is_paused") || !pace ? 0.2 : Math.max(pace * ticks, 0.12);
  // A world that cannot keep its pace glides for as long as its last tick took.
  const milliseconds = Math.min(LONGEST_GLIDE, Math.max(1000 * seconds, ticks > 1 ? now - lastTick.time : 0));
  panels.show(scene, tick < lastTick.tick ? 0 : milliseconds, ticks);
  if (changes.traffic) diagram.forget(); // The connection is new, and the server knows nothing of the diagram.
  if (details.part === map.picked) panels.showDetails(details); // The trains that hold it up are in the frame.
  if (tick !== lastTick.tick) lastTick = { tick, time: now };
  document.title = scene.status("name") ?? document.title;
  byId("console").hidden = !scene.status("has_console");
  if (scene.status("has_controls")) {
    if (changes.status?.pace) offerSpeeds(SPEEDS, 1 / pace);
    byId("play").textContent = scene.status("is_paused") ? "Play" : "Pause";
  } else {
    byId("transport").hidden = true;
  }
}

function takeDiagram({ line, data }) {
  if (line.join() === diagram.line?.join()) diagram.take(data);
}

function takeDetails(latest) {
  if (latest.title && latest.part !== map.picked) return;
  details = latest;
  if (details.title && byId("picked").textContent !== details.title) panels.turnTo(details.sheet);
  panels.showDetails(details);
}

// It depends on the details and on the console, whose messages come in either order.
function offerCommand() {
  const isMine = details.part === terminal.you?.part;
  const line = details.command && (isMine ? "leave" : details.command);
  byId("take").hidden = !line || byId("console").hidden;
  if (line && line !== byId("take").textContent) byId("take").textContent = line;
  const isCommander = details.commander === terminal.you?.part;
  const seat = details.seat && details.orders.length ? [[details.seat, details.seat, false]] : [];
  panels.fill("orders", byId("console").hidden ? [] : isCommander ? (details.orders ?? []) : seat, orderButtonOf);
}

function orderButtonOf([label, command, takesPlace]) {
  const askForPlace = () => panels.askForPlace(`Click a station or a cell: ${command} …`, (place) => terminal.command(`${command} ${place.reference}`));
  return make("button", { title: command, onclick: takesPlace ? askForPlace : () => terminal.command(command) }, label);
}

function connect() {
  socket = new WebSocket(new URL("socket", location.href).href.replace("http", "ws"));
  watchForSilence(socket);
  socket.onopen = () => {
    scene = new Scene();
    document.body.classList.remove("offline");
    if (map.picked) send({ pick: map.picked });
    terminal.reopen();
  };
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    retry = 250;
    if (message.frame) takeFrame(message.frame);
    else if (message.details) takeDetails(message.details);
    else if (message.diagram) takeDiagram(message.diagram);
    else terminal.take(message);
    offerCommand();
  };
  socket.onclose = ({ reason }) => {
    document.body.classList.add("offline");
    byId("note").textContent = `${reason || "There is no connection."} Trying again…`;
    setTimeout(connect, retry);
    retry = Math.min(2 * retry, 3000);
  };
}

panels.onShow = (shown) => diagram.show(shown);
panels.onPick = (part) => {
  send({ pick: part });
  diagram.show(scene);
};
byId("take").onclick = () => {
  map.canvas.focus();
  terminal.command(byId("take").textContent);
};
byId("play").onclick = () => send({ pause: !scene.status("is_paused") });
document.addEventListener("keydown", (event) => {
  if (event.key !== " " || !scene.status("has_controls") || event.target.matches("button, select, input")) return;
  byId("play").click();
  event.preventDefault();
});
byId("step").onclick = () => send({ step: true });
byId("speed").onchange = () => send({ pace: 1 / byId("speed").value });
connect();

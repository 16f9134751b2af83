// Detects a WebSocket that has died without closing, as after a change of network.

const HEARTBEAT_INTERVAL = 2000; // Milliseconds.
const MOST_SILENT_BEATS = 32;

// How many intervals of silence end a socket. It doubles each time, as one large frame may take long on a slow link.
let allowedSilentBeats = 4;

// Pings the server while it is silent. If it stays silent, the socket is abandoned, and its `onclose` is called at once.
function watchForSilence(socket) {
  // Beats are counted, not time, because a browser slows down the timers of a hidden page.
  let silentBeats = 0;
  socket.addEventListener("message", () => (silentBeats = 0));
  socket.addEventListener("close", () => clearInterval(timer));
  const timer = setInterval(() => {
    silentBeats += 1;
    if (silentBeats > 1 && socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ ping: true }));
    if (silentBeats <= allowedSilentBeats) return;
    clearInterval(timer);
    if (socket.readyState === WebSocket.OPEN) allowedSilentBeats = Math.min(2 * allowedSilentBeats, MOST_SILENT_BEATS);
    const { onclose } = socket;
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close(); // This waits for the server's answer, so its own event may come much later.
    onclose({ reason: "The server does not answer." });
  }, HEARTBEAT_INTERVAL);
}

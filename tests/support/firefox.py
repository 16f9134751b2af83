"""The system's Firefox, driven by WebDriver BiDi. Playwright can drive only its own patched build."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import time
from itertools import count
from pathlib import Path

import aiohttp
from live_server import PATIENCE

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
# With no name resolved, nothing but a numeric address can be reached. The rest keep it from trying.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "media.gmp-manager.updateEnabled": False,
}
KEYS = {"Enter": "\ue007", "End": "\ue010", "Left": "\ue012", "Up": "\ue013", "Right": "\ue014", "Down": "\ue015"}


class Firefox:
    """One headless window. `faults` collects the uncaught errors of its pages."""

    def __init__(self, folder):
        self.faults = []
        self._numbers, self._runner, self._client = count(1), asyncio.Runner(), None
        self._log = Path(folder, "firefox.log")
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
        Path(folder, "user.js").write_text("".join(lines))
        words = [FIREFOX, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", "0"]
        # The second variable makes Firefox exit rather than connect to another machine.
        environment = {**os.environ, "HOME": str(folder), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
        with self._log.open("w") as log:
            self._process = subprocess.Popen(words, stdout=log, stderr=log, env=environment)

    def __enter__(self):
        try:
            self._runner.run(self._connect(self._address()))
            self._call("session.new", capabilities={})
            self._call("session.subscribe", events=["log.entryAdded"])
            self._context = self._call("browsingContext.create", type="tab")["context"]
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._client:
            self._runner.run(self._client.close())
        self._runner.close()
        self._process.kill()
        self._process.wait()

    def _address(self):
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(r"BiDi listening on (\S+)\n", self._log.read_text())):
            assert self._process.poll() is None and time.monotonic() < deadline, self._log.read_text()
            time.sleep(0.05)
        return found[1]

    async def _connect(self, address):
        self._client = aiohttp.ClientSession()
        self._socket = await self._client.ws_connect(f"{address}/session", max_msg_size=0)

    def _call(self, method, **params):
        number = next(self._numbers)
        self._runner.run(self._socket.send_json({"id": number, "method": method, "params": params}))
        while (message := self._runner.run(self._socket.receive_json(timeout=PATIENCE))).get("id") != number:
            if message.get("params", {}).get("type") == "javascript" and message["params"]["level"] == "error":
                self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def visit(self, address, width=1280, height=800):
        self._call("browsingContext.setViewport", context=self._context, viewport={"width": width, "height": height})
        self._call("browsingContext.navigate", context=self._context, url=address, wait="complete")

    def reload(self):
        self._call("browsingContext.reload", context=self._context, wait="complete")

    def evaluate(self, expression):
        """The value of a JavaScript expression, which JSON must be able to hold."""
        script = f"JSON.stringify(({expression}) ?? null)"
        outcome = self._call("script.evaluate", expression=script, target={"context": self._context}, awaitPromise=True)
        assert outcome["type"] == "success", outcome["exceptionDetails"]["text"]
        return json.loads(outcome["result"]["value"])

    def until(self, expression):
        deadline = time.monotonic() + PATIENCE
        while not (value := self.evaluate(expression)):
            assert time.monotonic() < deadline, f"{expression} never held: {self.evaluate('document.body.innerText')}"
            time.sleep(0.05)
        return value

    def await_text(self, selector, text):
        self.until(f"document.querySelector({json.dumps(selector)})?.textContent.includes({json.dumps(text)})")

    def _perform(self, **source):
        self._call("input.performActions", context=self._context, actions=[source])

    def press(self, *keys):
        """Press keys in turn. Each is a character, or a name in `KEYS`."""
        actions = [{"type": move, "value": KEYS.get(key, key)} for key in keys for move in ("keyDown", "keyUp")]
        self._perform(type="key", id="keyboard", actions=actions)

    def click(self, selector):
        """Click with the mouse in the middle of an element, once it is shown."""
        found = f"document.querySelector({json.dumps(selector)})"
        self.until(f"{found}?.checkVisibility()")
        box = self.evaluate(f"{found}.scrollIntoView({{ block: 'nearest' }}), {found}.getBoundingClientRect()")
        middle = {"x": round(box["x"] + box["width"] / 2), "y": round(box["y"] + box["height"] / 2)}
        presses = [{"type": move, "button": 0} for move in ("pointerDown", "pointerUp")]
        self._perform(type="pointer", id="mouse", actions=[{"type": "pointerMove", **middle}, *presses])

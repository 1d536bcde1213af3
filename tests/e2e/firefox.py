"""Drives a real Firefox by WebDriver BiDi."""
import base64
import json
import subprocess
from pathlib import Path

from browser import Browser
from harness import tool, until

KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008", "Escape": "\ue00c", "End": "\ue010", "Home": "\ue011",
        "ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}
# With no names resolved, it cannot call its makers.
PREFERENCES = {"network.dns.disabled": True, "dom.w3c_touch_events.enabled": 1, "general.smoothScroll": False,
               "widget.gtk.overlay-scrollbars.enabled": True, "ui.useOverlayScrollbars": 1}


def move(x, y):
    return {"type": "pointerMove", "x": x, "y": y}


DOWN, UP = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))


class Firefox(Browser):
    def __init__(self, profile):
        # Tests without a browser run where this module is missing.
        import websocket

        Path(profile, "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen(
            [tool("firefox-esr"), "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0",
             "--remote-allow-system-access"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL)
        server = Path(profile, "WebDriverBiDiServer.json")
        until(lambda: server.exists() and server.read_text().rstrip().endswith("}"), "Firefox to start", timeout=240)
        self.socket = websocket.create_connection(f"ws://127.0.0.1:{json.loads(server.read_text())['ws_port']}/session",
                                                  timeout=120, suppress_origin=True)
        self.calls, self.events = 0, []
        self.call("session.new", capabilities={})
        self.window = self.call("browsingContext.getTree", **{"moz:scope": "chrome"})["contexts"][0]["context"]
        self.context = self.call("browsingContext.create", type="tab")["context"]
        self.call("session.subscribe", contexts=[self.context], events=[
            "log.entryAdded", "browsingContext.load", "browsingContext.userPromptOpened", "network.beforeRequestSent"])

    def receive(self):
        self.events.append(json.loads(self.socket.recv()))
        assert self.events[-1].get("method") != "browsingContext.userPromptOpened", "the page opened a dialog"
        return self.events[-1]

    def call(self, method, may_fail=False, **params):
        self.calls += 1
        self.socket.send(json.dumps({"id": self.calls, "method": method, "params": params}))
        while (answer := self.receive()).get("id") != self.calls:
            pass
        assert may_fail or "result" in answer, answer
        return answer.get("result", {})

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def evaluate(self, expression, may_fail=False, context=None):
        answer = self.call("script.evaluate", may_fail, target={"context": context or self.context}, awaitPromise=True,
                           expression=f"Promise.resolve({expression}).then(value => JSON.stringify(value))")
        assert may_fail or answer["type"] == "success", answer
        return json.loads(answer.get("result", {}).get("value", "null"))

    def prefer(self, name, value):
        self.evaluate(f"Services.prefs.setIntPref({json.dumps(name)}, {value})", context=self.window)

    def set_screen(self, width, height, phone):
        coarse, fine_and_hovering = 1, 6
        self.prefer("ui.primaryPointerCapabilities", coarse if phone else fine_and_hovering)
        self.call("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": height})

    def set_scheme(self, scheme):
        self.prefer("layout.css.prefers-color-scheme.content-override", {"dark": 0, "light": 1}[scheme])
        self.until(f"matchMedia('(prefers-color-scheme: {scheme})').matches")

    def navigate(self, url):
        self.load(lambda: self.call("browsingContext.navigate", context=self.context, url=url))

    def load(self, action):
        """Does what makes the browser load a page, and waits until that is drawn."""
        self.events.clear()
        action()
        while not self.seen("browsingContext.load"):
            self.receive()
        self.settle()

    def perform(self, *sources):
        self.call("input.performActions", context=self.context, actions=sources)

    def mouse(self, *actions):
        self.perform({"type": "pointer", "id": "mouse", "actions": actions})

    def fingers(self, *each):
        self.perform(*({"type": "pointer", "id": f"finger {index}", "parameters": {"pointerType": "touch"},
                        "actions": actions} for index, actions in enumerate(each)))
        self.settle()

    def point(self, x, y):
        self.mouse(move(x, y))

    def click(self, x, y, times=1):
        self.mouse(move(x, y), *[DOWN, UP] * times)

    def drag(self, start, end):
        self.mouse(move(*start), DOWN, move(*end), UP)

    def touch(self, *fingers):
        """Each finger is ((x, y), (x, y)): where it lands, and where it lifts."""
        self.fingers(*([move(*a), DOWN, *(move(a[0] + (b[0] - a[0]) * part, a[1] + (b[1] - a[1]) * part)
                                          for part in (0.25, 0.5, 0.75, 1)), UP] for a, b in fingers))

    def tap(self, x, y, times=1):
        self.fingers([move(x, y), *[DOWN, UP] * times])

    def press(self, *keys, shift=False):
        def stroke(kind, key): return {"type": kind, "value": KEYS.get(key, key)}
        strokes = [stroke(kind, key) for key in keys for kind in ("keyDown", "keyUp")]
        if shift:
            strokes = [stroke("keyDown", "Shift"), *strokes, stroke("keyUp", "Shift")]
        self.perform({"type": "key", "id": "keyboard", "actions": strokes})

    def screenshot(self):
        return base64.b64decode(self.call("browsingContext.captureScreenshot", context=self.context)["data"])

    def complaints(self):
        return self.seen("log.entryAdded")

    def requests(self):
        urls = [event["request"]["url"] for event in self.seen("network.beforeRequestSent")]
        return [url for url in urls if not url.startswith("data:")]

    def close(self):
        self.socket.close()
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()

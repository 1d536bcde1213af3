"""Drives a real Chromium through its DevTools pipe."""
import base64
import json
import os
import select
import subprocess
import time

from browser import Browser
from harness import tool

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--remote-debugging-pipe"]
COMPLAINTS = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded", "Page.javascriptDialogOpening")
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}


class Chromium(Browser):
    def __init__(self, profile):
        flags = FLAGS + [f"--user-data-dir={profile}"] + (["--no-sandbox"] if os.geteuid() == 0 else [])
        # Chromium reads descriptor 3 and writes 4.
        self.process = subprocess.Popen(["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh",
                                         tool("chromium"), *flags, "about:blank"],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread, self.calls, self.events, self.session = b"", 0, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        assert self.events[-1].get("method") != "Page.javascriptDialogOpening", "the page opened a dialog"
        assert self.events[-1].get("method") != "Inspector.targetCrashed", "the page crashed"
        return self.events[-1]

    def send(self, method, **params):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")

    def call(self, method, **params):
        self.send(method, **params)
        while (answer := self.receive()).get("id") != self.calls:
            pass
        assert "result" in answer or method == "Runtime.evaluate", answer
        return answer.get("result", {})

    def seen(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def set_screen(self, width, height, phone):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=phone)
        self.call("Emulation.setTouchEmulationEnabled", enabled=phone, maxTouchPoints=2)

    def navigate(self, url):
        self.load(lambda: self.call("Page.navigate", url=url))

    def load(self, action):
        """Does what makes the browser load a page, and waits until that is drawn."""
        self.events.clear()
        action()
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.settle()

    def set_scheme(self, scheme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def evaluate(self, expression, may_fail=False):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert may_fail or "result" in answer and "exceptionDetails" not in answer, answer
        return answer.get("result", {}).get("value")

    def mouse(self, action, x, y, **details):
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **details)

    def point(self, x, y):
        self.mouse("Moved", x, y)

    def click(self, x, y, times=1):
        self.point(x, y)
        for count in range(1, times + 1):
            for action in "Pressed", "Released":
                self.mouse(action, x, y, button="left", clickCount=count)

    def drag(self, start, end):
        self.point(*start)
        self.mouse("Pressed", *start, button="left", clickCount=1)
        self.mouse("Moved", *end, button="left", buttons=1)
        self.mouse("Released", *end, button="left", clickCount=1)

    def touch(self, *fingers):
        """Each finger is ((x, y), (x, y)): where it lands, and where it lifts."""
        for part in 0, 0.25, 0.5, 0.75, 1:
            points = [{"id": index, "x": a[0] + (b[0] - a[0]) * part, "y": a[1] + (b[1] - a[1]) * part}
                      for index, (a, b) in enumerate(fingers)]
            self.call("Input.dispatchTouchEvent", type="touchMove" if part else "touchStart", touchPoints=points)
        # A finger that lifts while it moves starts a fling, which swallows the next tap.
        time.sleep(0.2)
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.settle()

    def tap(self, x, y, times=1):
        """All touches are sent at once, so that a busy machine does not stretch the time between them."""
        for _ in range(times):
            self.send("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": x, "y": y}])
            self.send("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        while not any(event.get("id") == self.calls for event in self.events):
            self.receive()
        self.settle()

    def press(self, *keys, shift=False):
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            for kind in "keyDown", "keyUp":
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text, modifiers=8 if shift else 0,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def complaints(self):
        return self.seen(*COMPLAINTS)

    def requests(self):
        urls = [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith("data:")]

    def close(self):
        """Chromium ends with its pipe."""
        self.process.stdin.close()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()

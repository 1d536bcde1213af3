"""What the tests do with a page, in any browser. chromium.py and firefox.py drive real ones, and note all that a page
logs, asks for or pops up."""
import json
from pathlib import Path
from types import SimpleNamespace

from harness import until


class Browser:
    def open(self, path, width=1280, height=900, scheme="light", fragment=""):
        """A page that is narrower than 600 pixels is on a phone, with a touch screen."""
        self.navigate("about:blank")
        self.set_screen(width, height, phone=width < 600)
        self.set_scheme(scheme)
        self.navigate(Path(path).resolve().as_uri() + fragment)

    def settle(self):
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def until(self, expression):
        """Waits for what a move through the history brings. The page may be replaced meanwhile."""
        until(lambda: self.evaluate(f"Boolean({expression})", may_fail=True), expression)
        self.settle()

    def each(self, selector, expression):
        """The value of an expression in `it` for each element that the selector finds."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(it => {expression})")

    def texts(self, selector):
        return self.each(selector, "it.innerText ?? it.textContent")

    def text(self, selector):
        return self.texts(selector)[0]

    def box(self, selector):
        return SimpleNamespace(**self.each(selector, "it.getBoundingClientRect().toJSON()")[0])

    def reveal(self, selector):
        """Scrolls to an element, and returns its box."""
        self.evaluate(f"document.querySelector({json.dumps(selector)}).scrollIntoView({{block: 'center'}})")
        self.settle()
        return self.box(selector)

    def in_window(self, selector):
        box = self.box(selector)
        return box.top >= 0 and box.bottom <= self.evaluate("innerHeight")

    def follow(self, selector):
        """Clicks an element, and does not wait for the page, which the click may replace."""
        box = self.reveal(selector)
        self.click(box.left + min(box.width / 2, 10), box.top + min(box.height / 2, 8))

    def click_on(self, selector):
        self.follow(selector)
        self.settle()

    def type_in(self, selector, text):
        """Replaces what a field holds."""
        self.click_on(selector)
        self.evaluate(f"document.querySelector({json.dumps(selector)}).select()")
        self.press(*text)

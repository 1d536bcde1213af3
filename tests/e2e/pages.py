"""What the tests of the HTML pages share: the browsers, and ways to make a page and to read it."""
import re
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from chromium import Chromium
from firefox import Firefox
from harness import gctap, the

PHONE = 390
PLOT = "#stops .plot"


def running(kind, tmp_path_factory):
    started = kind(tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    yield from running(Chromium, tmp_path_factory)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    yield from running(Firefox, tmp_path_factory)


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    started = request.getfixturevalue(request.param)
    yield started
    assert started.complaints() == []


def replayed(page, *arguments):
    Path(page).write_text(gctap("replay", "-t", "report", *arguments).stdout)
    return Path(page)


def traced(folder, command):
    gctap("run", "-t", "report", "-o", folder, "--", *command)
    return the(list(Path(folder).glob("report-*.html")))


def figures(browser, selector):
    return dict(zip(browser.texts(f"{selector} dt"), browser.texts(f"{selector} dd")))


def milliseconds(text, after=""):
    number, unit = re.search(re.escape(after) + r"([\d.]+) (ms|s)\b", text).groups()
    return float(number) * (1000 if unit == "s" else 1)


def shown_as(ms):
    """The page gives three digits."""
    return pytest.approx(ms, rel=0.0051, abs=0.002)


def address(browser):
    return {name: float(value) for name, value in parse_qsl(browser.evaluate("location.hash")[1:])}


def place(browser, seconds):
    """Where a moment lies in the chart of stops, going by the first and last labels of its axis."""
    labels = [float(text.split()[0]) for text in browser.texts(f"{PLOT} text.x")]
    ticks = browser.each(f"{PLOT} .tick", "it.getBoundingClientRect().x")
    x = ticks[0] + (seconds - labels[0]) / (labels[-1] - labels[0]) * (ticks[-1] - ticks[0])
    return x, browser.box(PLOT).top + 150


def open_at_stops(browser, page, **options):
    browser.open(page, **options)
    browser.reveal(PLOT)


def assert_fits(browser, width):
    """Nothing lies beyond the window, and no label of a chart is cut off or overprinted."""
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    for frame, labels in browser.each(".plot svg", """[it, ...it.querySelectorAll('text')]
            .map(each => each.getBoundingClientRect().toJSON()).reduce((all, box, i) =>
                i ? [all[0], [...all[1], box]] : [box, []], null)"""):
        for index, a in enumerate(labels):
            assert frame["left"] <= a["left"] and a["right"] <= frame["right"] and a["bottom"] <= frame["bottom"] + 1
            assert not any(a["left"] < b["right"] and b["left"] < a["right"] and abs(a["y"] - b["y"]) < 11
                           for b in labels[:index])

"""The HTML report of a real JVM, in a real browser."""
import re

import pytest

from browser import Browser
from harness import gctap, java, run, the

HOSTILE = "</script><img src=x onerror=alert(1)>"
TEXT = "document.querySelector('main').innerText"
RANGES = "timelines.map(graph => graph.xAxisRange())"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture(scope="module")
def page(tmp_path_factory, two_processors):
    folder = tmp_path_factory.mktemp("report")
    command = java(f"-Dculprit={HOSTILE}", f"-Xlog:gc:file={folder}/gc.log", "Ills", "allocation-hog", heap="128m")
    gctap("run", "-t", "report", "-o", folder, "--", *command)
    return the(list(folder.glob("report-*.html")))


def headings(browser):
    return browser.evaluate("[...document.querySelectorAll('h2')].map(heading => heading.textContent)")


@pytest.mark.parametrize("width, scheme", [(1100, "light"), (1100, "dark"), (360, "light")])
def test_draws_everything_offline_without_errors(browser, page, width, scheme):
    browser.open(page, width=width, scheme=scheme)
    assert headings(browser)[:8] == ["Findings", "Timeline", "Pause percentiles", "Minimum mutator utilisation",
                                     "Longest stops", "Top allocators", "Cards per worker",
                                     "NUMA placement, at the last cycle"]
    # In the colour of a series, which neither the grid nor an axis has.
    drawn = browser.evaluate("""[...document.querySelectorAll('.chart')].map(chart =>
        [...chart.querySelectorAll('canvas')].some(canvas => canvas.getContext('2d')
            .getImageData(0, 0, canvas.width, canvas.height).data
            .some((red, i, all) => i % 4 == 0 && all[i + 3] > 100 && Math.abs(red - all[i + 2]) > 50)))""")
    assert drawn == [True] * 6
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    background = browser.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.search(r"\d+", background)[0]) < 128) == (scheme == "dark")
    assert browser.complaints() == []
    assert browser.requests() == [page.as_uri()]


def test_a_threads_name_stays_text(browser, page):
    browser.open(page)
    assert f'allocation-hog, thread "{HOSTILE}"' in browser.evaluate(TEXT)
    assert browser.evaluate("[...document.querySelectorAll('td')].map(cell => cell.textContent)").count(HOSTILE) >= 1
    assert browser.evaluate("document.images.length") == 0


def test_counts_the_pauses_that_the_jvm_logged(browser, page):
    browser.open(page)
    logged = len(re.findall(r"Pause .*ms$", (page.parent / "gc.log").read_text(), re.MULTILINE))
    assert f"Pauses\n{logged}\n" in browser.evaluate(TEXT)


def test_a_drag_zooms_every_timeline_and_a_double_click_undoes_it(browser, page):
    browser.open(page, height=2000)
    whole = browser.evaluate(RANGES)
    y = browser.evaluate("document.querySelector('.chart').getBoundingClientRect().top") + 50
    for action, x in ("Moved", 300), ("Pressed", 300), ("Moved", 400), ("Moved", 500), ("Released", 500):
        browser.mouse(action, x, y)
    zoomed = browser.evaluate(RANGES)
    assert whole[0][0] < zoomed[0][0] < zoomed[0][1] < whole[0][1] and zoomed == [zoomed[0]] * 4
    for action in "Pressed", "Released":
        browser.mouse(action, 400, y, clicks=2)
    assert browser.evaluate(RANGES) == whole
    browser.evaluate("document.querySelector('td button').click()")
    assert browser.evaluate(RANGES) != whole
    assert browser.complaints() == []


def test_leaves_out_what_a_log_cannot_give_and_holds_several_processes(browser, page, tmp_path):
    run(*java("-Xlog:gc:file=other.log", "-Dmb=100", "Churn", collector="Serial"))
    (tmp_path / "both.html").write_text(gctap("replay", "-t", "report", page.parent / "gc.log", "other.log").stdout)
    browser.open(tmp_path / "both.html")
    assert {"Timeline", "Left out"} <= set(headings(browser))
    assert not {"Top allocators", "Cards per worker"} & set(headings(browser))
    assert "Share of the processors" not in browser.evaluate(TEXT)
    first = browser.evaluate(TEXT)
    browser.evaluate("chooser.selectedIndex = 1; chooser.dispatchEvent(new Event('change'))")
    assert browser.evaluate(TEXT) != first
    assert browser.complaints() == []

"""The page of `gctap compare`, in real browsers."""
import pytest

from harness import gctap
from pages import PHONE, assert_fits, figures
from test_compare import recorded, write_log, write_runs
from test_page_text import folder_of


def open_comparison(browser, *arguments, **options):
    gctap("compare", "--html", "both.html", *arguments)
    browser.open("both.html", **options)


@pytest.mark.parametrize("width", [1280, PHONE])
def test_it_opens_with_the_better_side_and_draws_the_tables_own_figures(browser, width):
    open_comparison(browser, "--from", "2s", write_runs("<b>old", 36, 40, 47), write_runs("new", 9, 10, 11),
                    width=width)
    assert browser.text("h1") == "<b>old against new" and browser.text("h2") == "After is better."
    opening = browser.text("section")
    assert "Stopped from 8.20% to 2.00%" in opening and "No figure is shown to be worse." in opening
    assert "Only a part of each run is compared: --from=2s." in opening and browser.in_window("section")
    rows = browser.each("tbody tr", "[...it.cells].map(cell => cell.textContent)")
    assert ["Pause p99", "41.0 ms", "10.0 ms"] in [row[:3] for row in rows]
    assert browser.texts(".measured") == ["41.0 ms", "10.0 ms"] * 3
    widths = browser.each(".measured .bar", "it.getBoundingClientRect().width")
    assert widths[2] / widths[3] == pytest.approx(4.1, rel=0.01)
    tall, low = browser.each("[data-title=Stops] .blocks[data-series='GC pause']", "it.getBBox().height")
    assert tall / low == pytest.approx(40 / 10, rel=0.02)
    assert_fits(browser, width)
    browser.click_on("#side-2 a")
    assert figures(browser, "header")["Longest pause"] == "10 ms"


def test_a_fatal_finding_of_one_run_in_three_is_shown_with_its_stack(browser):
    control = "out-of-memory-ServiceIlls-control"
    open_comparison(browser, folder_of("a", control, control, control),
                    folder_of("b", control, "out-of-memory-ServiceIlls", control))
    assert browser.text("h2").endswith("Before is better.")
    assert "out-of-memory is fatal in more runs" in browser.text("section")
    card = next(text for text in browser.texts(".finding.fatal") if text.startswith("out-of-memory (fatal)"))
    assert "0 of 3 runs had it before, and 1 of 3 after" in card
    assert any("(ServiceIlls.java:" in text for text in browser.texts(".finding.fatal .stack"))


def test_a_leak_that_went_has_its_live_site(browser):
    open_comparison(browser, recorded("heap-growth-Ills"), recorded("heap-growth-Ills-control"))
    assert "It went: 1 of 1 run had it before, and 0 of 1 after" in browser.text(".finding")
    live = next(text for text in browser.texts("table") if "by what survived" in text)
    assert "(Ills.java:" in live.splitlines()[1]


def test_a_run_that_ends_early_is_not_called_better(browser):
    open_comparison(browser, write_log("long.log", 40), write_log("short.log", 1, seconds=3))
    assert browser.text("h2") == "There is no verdict, as the runs after failed or could not be checked."
    assert "nothing shows that it finished" in browser.text("section")

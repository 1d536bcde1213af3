"""Times on the report's page, and the ways to a moment, in real browsers."""
import re
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from harness import gctap, the
from pages import PHONE, PLOT, address, assert_fits, milliseconds, replayed
from replays import summaries
from report_inputs import week_of_pauses, write_log

HOUR = 3600
# In Berlin, the clocks went from 03:00 back to 02:00 on the 27th, which is 39 hours into this run.
AUTUMN = datetime(2024, 10, 25, 12, 0, tzinfo=ZoneInfo("Europe/Berlin"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("times")


@pytest.fixture(scope="module")
def week(folder):
    return replayed(folder / "week.html", write_log(folder / "week.log", week_of_pauses()))


@pytest.fixture(scope="module")
def autumn_log(folder):
    """A pause every five minutes for three days. The two long ones are at 18:00 on the 25th and 10:00 on the 27th."""
    long = {6 * HOUR: 900, 47 * HOUR: 1500}
    return write_log(folder / "autumn.log", [(at, long.get(at, 10)) for at in range(300, 72 * HOUR, 300)], begin=AUTUMN)


def go_to(browser, text):
    browser.type_in("#go", text)
    browser.press("Enter")
    return address(browser)


def test_the_text_and_windows_follow_a_change_of_the_clocks(autumn_log):
    text = gctap("replay", "-t", "summary,doctor,budget", "-s", "budget.max_pause=2s", autumn_log).stdout
    assert " from 2024-10-25 12:00:00\n" in text and "900.000 ms at 21600.000s (18:00:00.000)" in text
    assert len(re.findall(r"1500.000 ms at [\d.]+s \(2024-10-27 10:00:0", text)) == 2
    window = the(summaries(autumn_log, flags=["--from", "2024-10-27T09:58", "--to", "2024-10-27T10:02"]))
    assert (window["pauses"]["count"], window["pauses"]["max_ms"]) == (1, 1500)


def test_the_page_follows_a_change_of_the_clocks(browser, autumn_log):
    browser.open(replayed("autumn.html", autumn_log))
    assert browser.text("#times") == (
        "From 2024-10-25 12:00:00 UTC+02:00. The clocks change to UTC+01:00 after 2024-10-27 02:55:00 UTC+02:00.")
    assert browser.texts("#longest a")[:2] == ["2024-10-27 10:00:00", "2024-10-25 18:00:00"]
    assert {text for text in browser.texts(f"{PLOT} text.x") if ":" in text} <= {"00:00", "06:00", "12:00", "18:00"}
    assert_fits(browser, 1280)
    assert go_to(browser, "2024-10-27 10:00") == {"from": 47 * HOUR - 120, "to": 47 * HOUR + 180}
    assert go_to(browser, "2024-10-27T02:30+02:00")["from"] == 38.5 * HOUR - 120
    assert go_to(browser, "2024-10-27T02:30+01:00")["from"] == 39.5 * HOUR - 120
    assert browser.text("#range") == "5 min from 2024-10-27 02:28:00 UTC+01:00"


@pytest.mark.parametrize("width", [1280, PHONE])
def test_a_typed_time_is_gone_to(browser, week, width):
    browser.open(week, width=width)
    assert go_to(browser, "02:00") == {"from": 4 * HOUR - 120, "to": 4 * HOUR + 180}
    assert go_to(browser, " 2024-03-01") == {"from": 74 * HOUR, "to": 98 * HOUR}
    assert go_to(browser, "13:00:30") == {"from": 87 * HOUR + 28, "to": 87 * HOUR + 33}, "on the day in view"
    assert go_to(browser, "90min") == {"from": 88 * 60, "to": 93 * 60}
    go_to(browser, "2024-04-01 10:00")
    assert browser.text("#range").startswith("That is outside the run, which is from 2024-02-26 22:00:00 to 2024-03-04")
    assert go_to(browser, "25:00")["from"] == 88 * 60 and browser.text("#range").startswith("Type 16:18, ")


def test_a_log_without_dates_says_so_and_takes_an_uptime(browser):
    browser.open(replayed("long.html", write_log("long.log", [(HOUR, 5), (71 * HOUR, 9)], dated=False)))
    assert browser.text("#times").startswith("This log has no dates")
    assert {"24:00", "48:00"} <= set(browser.texts(f"{PLOT} text.x")) and browser.text("#longest a") == "71:00:00"
    assert go_to(browser, "30:15") == {"from": 30 * HOUR + 13 * 60, "to": 30 * HOUR + 18 * 60}
    assert browser.text(f"{PLOT} .empty") == "None in this range"


def test_a_zoom_between_thinned_stops_says_how_long_they_were_and_how_to_see_them(browser, week):
    browser.open(week, fragment="#from=100005&to=100010")
    assert browser.each(f"{PLOT} .slices", "it.getBoundingClientRect().height")[0] > 150
    command = browser.text("#range-figures code")
    assert command == "--from 100005s --to 100010s"
    assert the(summaries(week.with_suffix(".log"), flags=command.split()))["duration_ms"] == 5000


def test_a_stop_that_leaves_the_view_leaves_the_details_and_the_address(browser, week):
    browser.open(week)
    browser.click_on("#longest a")
    assert address(browser)["stop"] == 76 * HOUR and browser.text("#chosen")
    for _ in range(2):
        browser.click_on("button[aria-label=Later]")
    assert "stop" not in address(browser) and browser.text("#chosen") == ""
    browser.open(week, fragment=f"#from=10&to=20&stop={76 * HOUR}")
    assert address(browser) == {"from": 10, "to": 20} and browser.text("#chosen") == ""


def test_a_finding_of_one_stretch_names_it_and_leads_to_it(browser):
    calm = [(at, 5) for at in range(10, 4 * HOUR, 10) if not 7190 < at < 7240]
    browser.open(replayed("page.html", write_log("gc.log", sorted(calm + [(7200 + at, 500) for at in range(30)]))))
    assert re.fullmatch(r"costly-gc, .* in the 3\d\.\d s from 7(19|20)\d\.\d+s \(.*\)", browser.text(".finding h3"))
    browser.click_on(".finding .links a")
    shown = address(browser)
    assert 7185 < shown["from"] <= 7200 and 7229.5 <= shown["to"] < 7245 and browser.in_window(PLOT)


def test_a_stops_phases_add_up_to_its_pause(browser):
    Path("gc.log").write_text("""[0.000s][info][gc] Using G1
[10.000s][info][gc,start] GC(0) Pause Young (Normal) (G1 Evacuation Pause)
[19.800s][info][gc,phases] GC(0)   Evacuate Collection Set: 0.4ms
[19.800s][info][gc] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 60M->10M(128M) 9800.000ms
""")
    browser.open(replayed("page.html", "gc.log"))
    browser.click_on("#longest a")
    assert [(milliseconds(text), text.splitlines()[-1]) for text in browser.texts("#chosen .phases li")] == [
        (0.4, "shorter phases"), (9800, "in no phase")]


def test_on_a_phone_nothing_covers_the_chart(browser, week):
    browser.open(week, width=PHONE, height=640)
    browser.evaluate(f"document.querySelector('{PLOT}').scrollIntoView()")
    assert browser.box(".toolbar").bottom <= browser.box(PLOT).top + 1 and browser.box(PLOT).top < 10

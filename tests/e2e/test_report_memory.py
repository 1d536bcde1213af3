"""The report's pictures of where the memory is, who holds it and how much is needed, in real browsers."""
import re
from pathlib import Path

import pytest

from harness import GCTAP, gctap, java, parse_records, the
from pages import PHONE, assert_fits, replayed
from replays import replay
from test_compare import recorded

MB = 1 << 20
RESIDENT = "#resident .plot"


def megabytes(text, after):
    number, unit = re.search(re.escape(after) + r" ([\d.]+) (KB|MB|GB)", text).groups()
    return float(number) * {"KB": 1 / 1024, "MB": 1, "GB": 1024}[unit]


def value_at(browser, chart, y):
    """In megabytes, going by the labels and lines of the chart's axis."""
    top = megabytes("at " + browser.texts(f"{chart} text.y")[-1], "at")
    lines = browser.each(f"{chart} .grid", "it.y1.baseVal.value")
    return top * (lines[0] - y) / (lines[0] - lines[-1])


@pytest.mark.parametrize("width", [1280, PHONE])
def test_resident_memory_is_stacked_by_part_under_its_limit(browser, width):
    recording = recorded("over-limit-MemoryIlls")
    account = parse_records(replay(recording, tracers="memory").stdout, "memory")[-1]
    browser.open(replayed("page.html", recording), width=width)
    browser.click_on(".finding .links a")
    assert browser.in_window(RESIDENT)
    limit = the(browser.each(f"{RESIDENT} .limit", "it.y1.baseVal.value"))
    assert value_at(browser, RESIDENT, limit) == pytest.approx(account["limit_bytes"] / MB, rel=0.005)

    box = browser.box(RESIDENT)
    (browser.tap if width == PHONE else browser.click)(box.right - 9, box.top + 100)
    for _ in range(100):
        if "heap " in (readout := browser.text("#resident .readout")):
            break
        browser.evaluate(f"document.querySelector('{RESIDENT}').focus()")
        browser.press("ArrowLeft")
    for part in account["parts"]:
        assert megabytes(readout, f" {part['name']}") == pytest.approx(part["bytes"] / MB, rel=0.0051, abs=0.001)
    tops = browser.each(f"{RESIDENT} .blocks", "it.getBBox().y")
    accounts = the(parse_records(replay(recording, tracers="report").stdout))["resident"]["accounts"]
    assert tops == sorted(tops, reverse=True)
    most = max(each["bytes"] for each in accounts)
    assert value_at(browser, RESIDENT, tops[-1]) == pytest.approx(most / MB, rel=0.01)
    assert_fits(browser, width)


def test_a_leak_has_no_cost_and_leads_to_its_line_in_the_graph_of_what_is_alive(browser):
    recording = recorded("heap-growth-Ills")
    found = parse_records(replay(recording, tracers="doctor").stdout, "finding")[0]
    own = next(frame for frame in found["stack"] if not frame.get("builtin"))
    browser.open(replayed("page.html", recording))
    assert browser.text(".finding h3") == "heap-growth (fatal)"
    browser.click_on("#sites button:first-child")
    browser.click_on(".finding .links a")
    assert browser.text("#sites button[aria-pressed=true]").startswith("Live") and browser.in_window(".boxes .match")
    assert browser.text(".boxes .match") == f"{own['function']} (Ills.java:{own['line']})"


def test_a_native_leak_has_its_line_in_a_graph_of_what_malloc_holds(browser):
    gctap("run", "-t", "report,sites", "-s", "sites.native=true", "-o", "out", "--",
          *java("MemoryIlls", "deflaters", heap="128m"))
    browser.open(the(list(Path("out").glob("report-*.html"))))
    assert browser.text("#sites button[aria-pressed=true]").startswith("Native")
    assert "MemoryIlls.deflaters (MemoryIlls.java:" in browser.text(".sites td")


def test_the_holders_of_a_leak_stand_beside_its_line(browser, start):
    command = java("Hoards", collector="Serial -XX:TieredStopAtLevel=1")
    running = start(GCTAP, "run", "-t", "report", "-o", "out", "--", *command).ready()
    running.tell("sessions 30000")
    holder = parse_records(gctap("heap", "--format", "json", running.service_pid).stdout, "holder")[0]
    running.process.communicate("sessions 90000\n", timeout=120)
    browser.open(the(list(Path("out").glob("report-*.html"))))
    name, retained, *_ = browser.texts(".finding .holders tbody tr:first-child td")
    assert name == "Hoards.sessions ConcurrentHashMap of 30,000 Hoards$Session"
    assert megabytes(f"is {retained}", "is") == pytest.approx(holder["retained_bytes"] / MB, rel=0.0051)
    code, holders = browser.box(".finding .pair .stack"), browser.box(".finding .holders")
    assert "(Hoards.java:" in browser.text(".finding .pair .stack") and code.right < holders.left
    assert code.top == pytest.approx(holders.top, abs=10)


@pytest.mark.parametrize("width", [1280, PHONE])
def test_the_curve_of_sizes_has_sizings_figures(browser, width):
    recording = recorded("premature-promotion-ServiceIlls")
    sizes = [size for size in parse_records(replay(recording, tracers="sizing").stdout, "size")
             if "stopped_percent" in size]
    browser.open(replayed("page.html", recording), width=width)
    browser.reveal("#sizing .plot")
    guides = dict(zip((text.split(",")[0] for text in browser.texts("#sizing text.name")),
                      browser.each("#sizing .guide", "it.getBoundingClientRect().toJSON()")))
    for name in "today", "recommended":
        size = the([size for size in sizes if size[name]])
        middle = (guides[name]["left"] + guides[name]["right"]) / 2
        (browser.tap if width == PHONE else browser.point)(middle, guides[name]["top"] + 100)
        readout = browser.text("#sizing .readout")
        assert readout.startswith("Measured" if size["today"] else "Predicted")
        assert megabytes(readout, "heap of") == pytest.approx(size["heap_bytes"] / MB, rel=0.0051)
        assert float(re.search(r"stopped ([\d.]+)%", readout)[1]) == pytest.approx(size["stopped_percent"], rel=0.0051)
    assert browser.text("#sizing .remedy") == " ".join(size["flags"])
    assert_fits(browser, width)


def test_advice_that_names_one_of_a_remedys_flags_names_them_all():
    remedies = [(finding["advice"], finding["remedy"]["flags"])
                for recording in recorded("any").parent.glob("*.gctap.xz") if "-control" not in recording.name
                for finding in parse_records(replay(recording, tracers="doctor").stdout, "finding")
                if len(finding.get("remedy", {}).get("flags", [])) > 1]
    assert len(remedies) >= 3
    for advice, flags in remedies:
        assert [flag for flag in flags if flag not in advice] == []

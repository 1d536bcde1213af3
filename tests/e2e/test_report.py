"""The HTML report in real browsers, driven by real mouse, touch and key events."""
import lzma
import re
import shlex
from pathlib import Path

import pytest

from harness import ROOT, gctap, java, parse_records, the
from pages import (PHONE, PLOT, address, assert_fits, figures, milliseconds, open_at_stops, place, replayed, shown_as,
                   traced)
from planted import RECORDINGS
from replays import replay
from report_inputs import HOSTILE, build_source, week_of_pauses, write_log
from test_replay_go import paced

# Long pauses close together, so that the right half of the second is nearer to the third's start than to its own.
PAUSES = [(0.2, 300), (0.6, 787), (1.4, 531), (2.5, 120), (3.6, 400)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("report")


@pytest.fixture(scope="module")
def slow(folder, two_processors):
    """A real JVM, one of whose threads takes hundreds of milliseconds to stop."""
    return traced(folder / "slow", java("-XX:-UseCountedLoopSafepoints", "-Xbatch", f"-Dname={HOSTILE}",
                                        f"-Xlog:gc,safepoint:file={folder}/slow.log", "Straggler"))


@pytest.fixture(scope="module")
def five(folder):
    return replayed(folder / "five.html", write_log(folder / "five.log", PAUSES))


@pytest.fixture(scope="module")
def week(folder):
    return replayed(folder / "week.html", write_log(folder / "week.log", week_of_pauses()))


@pytest.fixture(scope="module")
def shop(folder):
    return traced(folder / "shop-out", [build_source(folder), HOSTILE])


def test_chart_table_and_header_agree_with_the_jvms_log_on_a_slow_stop(browser, slow, folder):
    log = (folder / "slow.log").read_text()
    pauses = [float(ms) for ms in re.findall(r"Pause Full .* ([\d.]+)ms$", log, re.MULTILINE)]
    stops = re.findall(r'"G1CollectFull".*Reaching safepoint: (\d+) ns.*Total: (\d+) ns', log)
    total, wait, pause = max((int(all_ns) / 1e6, int(ns) / 1e6, ms) for (ns, all_ns), ms in zip(stops, pauses))
    browser.open(slow)
    header = figures(browser, "header")
    assert header["Pauses"] == figures(browser, "#range-figures")["Pauses"] == str(len(pauses))
    assert milliseconds(header["Longest pause"]) == shown_as(max(pauses))
    assert milliseconds(header["Longest stop"]) == shown_as(total)
    assert f'({header["Stopped"]})' in figures(browser, "#range-figures")["Stopped"]
    assert f'{header["Stopped"]} of the run' in browser.text("#lost-time h3")
    at, stop_cell, pause_cell, cause = browser.texts("#longest tbody tr:first-child td")
    assert (stop_cell, milliseconds(pause_cell)) == (header["Longest stop"], shown_as(pause))
    assert "System.gc()" in cause and f'waited for "{HOSTILE}"' in cause

    browser.reveal(PLOT)
    browser.point(*place(browser, (milliseconds(at) + 0.9 * total) / 1000))
    readout = browser.text("#stops .readout")
    assert readout.startswith(f"Stop of {stop_cell} at {at}") and f"GC pause {pause_cell}" in readout
    assert milliseconds(readout, "waiting for threads ") == shown_as(wait)

    browser.click_on("#findings a")
    assert address(browser)["stop"] == pytest.approx(milliseconds(at) / 1000, abs=0.001)
    assert f'Last to stop: thread "{HOSTILE}"' in browser.text("#chosen") and browser.in_window("#chosen")
    assert f'slow-to-stop, thread "{HOSTILE}"' in browser.text("#findings")
    assert browser.evaluate("document.images.length") == 0


def test_a_remedy_of_variables_is_shown_as_a_shell_takes_it(browser):
    Path("gc.log").write_text(paced(100, 400, 420))
    browser.open(replayed("page.html", "gc.log").resolve())
    assert "Environment: GOGC=100 GOMEMLIMIT=928MiB" in browser.text(".finding")


def test_a_finding_has_the_doctors_stack_and_flags_and_the_graph_has_its_line(browser, two_processors):
    gctap("run", "-t", "report", "-o", "out", "--record", "run", "--", *java("Ills", "large-objects", heap="128m"))
    findings = parse_records(gctap("replay", "-t", "doctor", "--format", "json", "run").stdout, "finding")
    found = the([each for each in findings if each["finding"] == "large-objects"])
    own = next(frame for frame in found["stack"] if not frame.get("builtin"))
    assert "new int[" in (ROOT / "tests/workloads/Ills.java").read_text().splitlines()[own["line"] - 1]
    line = f"{own['function']} (Ills.java:{own['line']})"
    browser.open(the(list(Path("out").glob("report-*.html"))))
    card = browser.texts(".finding")[findings.index(found)]
    assert f"at {line}" in card and "Flags: " + " ".join(found["remedy"]["flags"]) in card
    assert line in browser.texts(".boxes div") and browser.text(".sites td") == f"int[] at {line}"


def test_advice_sets_its_backticks_as_code(browser, five):
    Path("advice.html").write_text(re.sub(r'("label":"Try","text":")[^"]*', r"\1Run `jcmd PID <b>`.", five.read_text()))
    browser.open("advice.html")
    assert "Try: Run jcmd PID <b>." in browser.text(".finding") and "jcmd PID <b>" in browser.texts(".finding code")


def test_the_lost_time_is_one_bar_that_adds_up(browser, slow):
    browser.open(slow)
    first = "#lost-time > div:first-of-type"
    parts = [milliseconds(text) for text in browser.texts(f"{first} li b")]
    assert sum(parts) == pytest.approx(milliseconds(browser.text(f"{first} h3")), rel=0.011)
    widths = browser.each(f"{first} .stacked div", "it.getBoundingClientRect().width")
    assert sum(widths) == pytest.approx(browser.box(f"{first} .stacked").width, abs=1)
    assert widths[0] / sum(widths) == pytest.approx(parts[0] / sum(parts), abs=0.01)


@pytest.mark.parametrize("width, scheme", [(1280, "light"), (PHONE, "dark")])
def test_pages_fit_the_window_and_stay_offline(browser, slow, week, shop, width, scheme):
    for page in slow, week, shop:
        browser.open(page, width=width, scheme=scheme)
        browser.click_on("#longest a")
        assert_fits(browser, width)
        assert browser.box("#longest table").right <= width and len(browser.texts(f"{PLOT} text.x")) >= 2
        assert "`" not in browser.text("main") and not re.search(r"NaN|undefined|null|false", browser.text("main"))
        background = browser.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (int(re.search(r"\d+", background)[0]) < 128) == (scheme == "dark")
        assert browser.complaints() == [] and set(browser.requests()) <= {page.as_uri()}


def test_the_pointer_reads_the_block_under_it(browser, five):
    open_at_stops(browser, five)
    for start, ms in PAUSES:
        for part in 0.1, 0.9:
            browser.point(*place(browser, start + part * ms / 1000))
            assert browser.text("#stops .readout").startswith(f"Stop of {ms} ms at {start:.3f} s")


def test_a_longest_stop_is_shown_from_close_by_beside_its_table(browser, five):
    browser.open(five)
    browser.click_on("#longest a")
    shown = address(browser)
    assert 0.2 <= shown["from"] < 0.6 == shown["stop"] and 1.387 < shown["to"] < 1.8
    mark = browser.box(f"{PLOT} .chosen")
    assert (mark.left, mark.right) == pytest.approx((place(browser, 0.6)[0], place(browser, 1.387)[0]), abs=5)
    assert browser.text("#chosen").startswith("Stop of 787 ms at 0.600 s")
    assert all(browser.in_window(part) for part in (PLOT, "#chosen", "#longest .current"))


def test_a_drag_zooms_and_the_address_shares_the_range(browser, five):
    open_at_stops(browser, five)
    browser.drag(place(browser, 1.0), place(browser, 3.0))
    assert address(browser) == pytest.approx({"from": 1, "to": 3}, abs=0.01)
    axes = browser.each("#timeline .plot", "[...it.querySelectorAll('text.x')].map(label => label.textContent)")
    assert len(axes) == 3 and axes == [axes[0]] * 3
    browser.set_scheme("dark")
    browser.settle()
    assert browser.texts(f"{PLOT} text.x") == axes[0]

    browser.open(five, fragment="#from=1&to=3")
    paused = 387 + 531 + 120
    assert figures(browser, "#range-figures") == {
        "Pauses": "3", "Paused": f"{paused / 1000:.2f} s ({paused / 20}%)", "Longest pause": "787 ms"}
    assert browser.in_window(PLOT)
    browser.open(five, fragment="#from=9&to=x&process=7&stop=")
    assert browser.text("#range") == "The whole run"


def test_a_vertical_drag_crops_nothing_and_a_double_click_shows_all(browser, five):
    open_at_stops(browser, five)
    def drawing(): return browser.each("#timeline path", "it.getAttribute('d')")
    whole = drawing()
    x, y = place(browser, 1)
    browser.drag((x, y), (x + 2, y - 100))
    assert drawing() == whole
    browser.drag(place(browser, 2.2), place(browser, 3))
    assert drawing() != whole
    browser.click(x, y, times=2)
    assert drawing() == whole and address(browser) == {}


def test_the_keyboard_reads_zooms_and_goes_back(browser, five):
    browser.open(five)
    for _ in range(20):
        if browser.evaluate("document.activeElement.matches('.plot')"):
            break
        browser.press("Tab")
    assert browser.evaluate("document.activeElement.ariaLabel").startswith("Stops.")
    browser.press("ArrowRight", "ArrowRight", "ArrowRight", "Enter")
    assert browser.text("#stops .readout").startswith("Stop of 531 ms")
    close = address(browser)
    assert close["to"] - close["from"] == pytest.approx(2 * 0.531)
    browser.press("ArrowRight", shift=True)
    assert address(browser)["from"] == pytest.approx(close["from"] + 0.531 / 2)
    browser.press("-")
    assert address(browser)["to"] - address(browser)["from"] == pytest.approx(4 * 0.531)
    browser.press("End")
    assert browser.text("#chosen").startswith("Stop of 400 ms") and address(browser)["to"] > 3.6
    browser.press("0")
    assert address(browser) == {}

    browser.press("Tab", "Enter")
    assert address(browser)["stop"] == 0.6
    browser.press("Escape")
    assert address(browser) == {}
    browser.click_on("button[aria-label='Zoom in']")
    assert browser.text("#range") == "2 s from 1.000 s"
    browser.click_on("button[aria-label='Zoom out']")
    assert browser.text("#range") == "The whole run"


# Firefox's remote touches reach the page, but not the part of the browser that scrolls.
def test_a_finger_scrolls_past_a_chart(chromium, five):
    open_at_stops(chromium, five, width=PHONE, height=700)
    axis, scrolled = chromium.texts(f"{PLOT} text"), chromium.evaluate("scrollY")
    x, y = place(chromium, 1)
    chromium.touch(((x, y), (x + 3, y - 120)))
    chromium.settle()
    assert chromium.evaluate("scrollY") > scrolled + 60 and chromium.texts(f"{PLOT} text") == axis


def test_a_finger_reads_and_zooms(browser, five):
    open_at_stops(browser, five, width=PHONE, height=700)
    browser.tap(*place(browser, 1.3))
    assert browser.text("#stops .readout").startswith("Stop of 787 ms") and address(browser) == {"stop": 0.6}
    browser.touch((place(browser, 0.5), place(browser, 2.5)))
    browser.settle()
    assert address(browser) == pytest.approx({"from": 0.5, "to": 2.5, "stop": 0.6}, abs=0.03)
    browser.touch((place(browser, 1.2), place(browser, 0.9)), (place(browser, 1.8), place(browser, 2.1)))
    browser.settle()
    assert address(browser) == pytest.approx({"from": 1, "to": 2, "stop": 0.6}, abs=0.04)

    browser.tap(*place(browser, 1.5), times=2)
    assert address(browser) == {}
    browser.tap(*place(browser, 3.95))
    assert browser.text("#stops .readout").startswith("Stop of 400 ms")


def test_a_weeks_log_has_dates_and_says_what_is_thinned(browser, week):
    browser.open(week)
    pauses = week_of_pauses()
    assert figures(browser, "header")["Pauses"] == figures(browser, "#range-figures")["Pauses"] == f"{len(pauses):,}"
    assert {"00:00", "2024-02-29", "2024-03-01"} <= set(browser.texts(f"{PLOT} text.x"))
    assert ["of each" in caption for caption in browser.texts(".chart .caption")[:3]] == [True] * 3
    browser.click_on("#longest a")
    assert browser.text("#chosen h3") == "Stop of 2.5 s at 2024-03-01 02:00:00.000"
    assert {"2024-03-01", "02:00:01"} <= set(browser.texts(f"{PLOT} text.x"))

    browser.open(week, fragment="#from=86400&to=172800")
    count = int(re.fullmatch(r"about ([\d,]+)", figures(browser, "#range-figures")["Pauses"])[1].replace(",", ""))
    assert count == pytest.approx(2880, abs=16)


def test_a_phones_axis_has_a_scale_at_every_zoom(browser, week):
    browser.open(week, width=PHONE)
    for seconds in (7 * 86400 / 5 ** power for power in range(14)):
        browser.evaluate(f"location.hash = 'from={7190 - seconds / 300}&to={7190 + seconds}'")
        browser.settle()
        assert len(set(browser.texts(f"{PLOT} text.x"))) >= 3, "two moments and a date"
        assert_fits(browser, PHONE)


def test_a_logs_verdict_has_the_share_paused_and_the_skipped_checks(browser):
    browser.open(replayed("calm.html", write_log("calm.log", [(9.99 + 10 * index, 10) for index in range(20)])))
    verdict = browser.text("#findings")
    assert "No findings. The collector paused the program for 0.1% of the time, and for 10 ms at most." in verdict
    assert re.search(r"Not looked for: .*slow-to-stop.*\(this log has no safepoints", verdict)
    assert "_" not in browser.text("main") and "Share of the processors" not in browser.text("main")


def test_the_top_says_that_a_run_was_killed_or_its_recording_cut_off(browser):
    gctap("run", "-t", "report", "-o", "out", "--", "python3", "-c",
          "import gc, os; gc.collect(); os.kill(os.getpid(), 9)", status=-9)
    browser.open(the(list(Path("out").glob("report-*.html"))))
    assert browser.text("header .ending") == "It was killed by signal 9 (SIGKILL)." and not browser.texts(".healthy")
    whole = lzma.decompress((RECORDINGS / "heap-growth-Ills.gctap.xz").read_bytes())
    Path("cut.gctap").write_bytes(whole[:len(whole) // 4])
    browser.open(replayed("cut.html", "cut.gctap"))
    assert browser.text("header .ending").startswith("The recording is cut off or damaged")
    assert "Ending         the recording is cut off" in gctap("replay", "-t", "summary", "cut.gctap").stdout


def test_a_run_without_a_collection_says_so(browser):
    browser.open(traced("out", java("-version")))
    assert "No collection ran in the " in browser.text("#findings") and "No findings" not in browser.text("main")
    assert browser.texts("#mmu, #percentiles") == []


def test_back_returns_to_the_chosen_process_of_a_shared_page(browser, five, folder):
    browser.open(replayed("both.html", write_log("one.log", [(1, 50)]), folder / "five.log"))
    def shown(): return figures(browser, "header")["Longest pause"], browser.text("nav .current td:last-child")
    assert shown() == ("787 ms", "787 ms")
    browser.click_on("nav tbody tr:last-child a")
    assert shown() == ("50 ms", "50 ms")
    browser.navigate(five.as_uri())
    browser.evaluate("history.back()")
    browser.until("location.pathname.endsWith('both.html') && document.querySelector('nav .current')")
    assert shown() == ("50 ms", "50 ms")
    browser.evaluate("history.back()")
    browser.until("document.querySelector('nav tbody tr:first-child.current')")
    assert shown() == ("787 ms", "787 ms")


def test_the_runs_in_one_log_are_numbered(browser):
    runs = [Path(write_log("one.log", [(1, pause_ms)])).read_text() for pause_ms in (50, 70)]
    Path("two.log").write_text("".join(runs))
    browser.open(replayed("both.html", "two.log"))
    assert [(row[0], row[-1]) for row in (row.split("\t") for row in browser.texts("nav tbody tr"))] == [
        ("two.log, run 2", "70 ms"), ("two.log, run 1", "50 ms")]


def test_each_page_of_a_run_has_the_index_of_all(browser, two_processors):
    first, second = (shlex.join(map(str, command)) for command in
                     (java("-version"), java("Ills", "explicit-gc", heap="128m")))
    gctap("run", "-t", "report", "-o", "a #1 & more", "--", "sh", "-c", f"{first}; {second}")
    pages = sorted(Path("a #1 & more").glob("report-*.html"), key=lambda page: page.stat().st_size)
    pids = [page.stem.split("-")[1] for page in pages]
    browser.open(pages[0])
    late, early = (row.split("\t") for row in browser.texts("nav tbody tr"))
    assert early[0].endswith(f"pid {pids[0]}") and early[1].strip() == "no collection"
    assert late[0] == f"Ills (java), pid {pids[1]}" and "explicit-gc" in late[1]
    assert browser.text("nav .current a") == early[0]
    browser.load(lambda: browser.follow("nav tbody tr:first-child a"))
    assert browser.text("h1") == browser.text("nav .current a") == late[0]


def test_logs_without_pids_link_to_each_others_pages(browser):
    logs = write_log("a.log", [(1, 5)]), write_log("b.log", [(1, 7)])
    gctap("replay", "-t", "report", "-o", "out", *logs)
    pages = list(Path("out").resolve().glob("*.html"))
    for page in pages:
        browser.open(page)
        assert sorted(browser.each("nav a", "it.href")) == sorted(each.as_uri() for each in pages)
        assert browser.text("nav .current td:last-child") == figures(browser, "header")["Longest pause"]
    assert len(pages) == 2


def test_the_flame_graph_searches_and_zooms(browser, shop):
    browser.open(shop)
    def boxes(): return dict(browser.each(".boxes div", "[it.textContent, parseFloat(it.style.width)]"))
    assert {name: width for name, width in boxes().items() if name != "Text"} == {
        "all": 100, "main": 100, "parse (shop.c:7)": 60, "Token": 50, "render (shop.c:7)": 15,
        f"{HOSTILE} (shop.c:7)": 25, HOSTILE: 25}
    browser.click_on("#sites input")
    browser.press(*"text")
    assert browser.text("#matches p") == "Matches: 25 MB (25%)" and browser.texts(".boxes .match") == ["Text"] * 2
    browser.click_on(".boxes div:nth-child(3)")
    assert boxes() == pytest.approx({"all": 100, "main": 100, "parse (shop.c:7)": 100, "Token": 500 / 6,
                                     "Text": 100 / 6}, abs=0.01)
    browser.press("ArrowDown", "ArrowRight")
    assert browser.text("#sites .readout") == "10 MB (10%): Text"
    browser.press("Escape")
    assert boxes()["Token"] == 50
    browser.click_on("#sites button:nth-child(2)")
    assert browser.text("#sites .readout") == "20 MB (100%): all" and boxes()[HOSTILE] == 100


def test_the_search_finds_a_deep_frame_and_one_that_is_spread_too_thinly_to_be_drawn(browser, shop):
    browser.open(traced("out", [shop.parents[1] / "shop", "deep"]))
    browser.type_in("#sites input", "at java.base/step_0_0(Far.java:3)")
    assert browser.text("#matches p") == "Matches: 301 MB (37.6%)"
    box, graph = browser.box(".boxes .match"), browser.box(".flame")
    assert graph.top <= box.top and box.bottom <= graph.bottom
    browser.type_in("#sites input", "EVERYWHERE")
    assert browser.text("#matches p") == "Matches: 399 MB (49.9%)"


def test_a_process_with_a_fatal_finding_heads_the_index_and_has_the_page_that_it_has_alone(browser, five, folder):
    fatal = RECORDINGS / "out-of-memory-ServiceIlls.gctap.xz"
    gctap("replay", "-t", "report", "-o", "out", write_log("calm.log", [(9, 1)]), folder / "five.log", fatal)
    pages = sorted(Path("out").glob("*.html"), key=lambda page: page.stat().st_size)
    browser.open(pages[0])
    first, second, third = browser.texts("nav tbody td:nth-child(2)")
    assert "out-of-memory (fatal)" in first and (second, third) == ("costly-gc", "none")
    for page in pages[-1], replayed("shared.html", folder / "five.log", fatal), replayed("alone.html", fatal):
        browser.open(page)
        record = browser.evaluate("JSON.parse(document.getElementById('data').textContent).reports[0]")
        assert {**record, "id": 0} == {**the(parse_records(replay(fatal, tracers="report").stdout)), "id": 0}


def test_shows_phases_and_memory_and_keeps_hostile_names_as_text(browser, shop):
    browser.open(shop)
    assert [line.split("\n")[::2] for line in browser.texts("#phases li")] == [
        ["24 ms", "copying"], ["12 ms", HOSTILE], ["4 ms", "in no phase"]]
    assert {"Metaspace\t4.0 MB", "Direct memory\t12.0 MB of 64.0 MB"} <= set(browser.texts("#summary .facts tr"))
    for title, values in [("Generations after GC", "young 2 MB, old 20 MB"), ("Promotion", "5 MB"),
                          ("Metaspace", "in use 4 MB"), ("Direct memory", "in use 12 MB")]:
        browser.click_on(f"[data-title='{title}'] .plot")
        browser.press("End")
        assert browser.text(f"[data-title='{title}'] .readout").endswith(values)
    assert "limit 64 MB" in browser.text("[data-title='Direct memory'] .caption")
    browser.click_on("#longest a")
    assert browser.texts("#chosen .stack div") == [f"at {HOSTILE} (shop.c:7)", "at main"]
    assert HOSTILE in browser.text("h1") and browser.evaluate("document.images.length") == 0


def test_the_heaps_limit_is_a_line_at_its_value(browser, slow):
    browser.open(slow)
    heap = "[data-title=Heap]"
    rows = dict(zip(browser.texts(f"{heap} text.y"), browser.each(f"{heap} .grid", "it.y1.baseVal.value")))
    assert browser.each(f"{heap} .limit", "it.y1.baseVal.value") == [rows["64 MB"]]

"""Whatever the terminal says of a run or of a comparison, its page says too. Heaps are in test_heap_jvm.py."""
import re
from pathlib import Path

import pytest

from harness import gctap
from page_text import missing_from_page
from pages import replayed
from planted import RECORDINGS
from test_compare import recorded, write_log, write_runs
from test_replay_go import paced

TEXT_PLUGINS = "summary", "doctor", "memory", "sizing"
# A control of each runtime stands for the runs without findings.
RUNS = [file for file in sorted(RECORDINGS.glob("*.gctap.xz"))
        if "-control" not in file.name or file.name.startswith(("explicit-gc", "gc-thrash", "cyclic-garbage"))]


def assert_report_has_the_text(browser, *arguments):
    browser.open(replayed("page.html", *arguments))
    top = " ".join(browser.texts("header, #findings h2, .verdict")).lower()
    texts = {plugin: gctap("replay", "-t", plugin, *arguments).stdout for plugin in TEXT_PLUGINS}
    # Near its limit a process has accounts before the last, which the page draws.
    texts["memory"] = texts["memory"][texts["memory"].rindex("memory: "):]
    text = "".join(texts.values())
    # A plugin's first line names the process, which the page does once.
    first_line = re.compile(rf"^({'|'.join(TEXT_PLUGINS)}): (.*)\n", re.MULTILINE)
    first_lines = dict(first_line.findall(text))
    subject, outcome = first_lines["doctor"].lower().rsplit(": ", 1)
    if "no collection ran" in top:
        outcome = outcome.replace("no findings", "")
    assert [words for words in [*subject.split(", "), outcome] if words not in top] == []
    assert missing_from_page(first_line.sub("", text), browser) == []
    assert browser.complaints() == []


@pytest.mark.parametrize("recording", RUNS, ids=lambda file: file.name)
def test_a_recordings_report(chromium, recording):
    assert_report_has_the_text(chromium, recording)


def test_the_reports_of_logs_with_gaps(chromium):
    Path("go.log").write_text(paced(100, 400, 420))
    Path("broken.log").write_text(Path(write_log("slow.log", 300, safepoints=False)).read_text().replace("0ms", "", 3))
    Path("cycles.log").write_text("".join(
        f"[{at}.000s][info][gc] GC({at}) Garbage Collection (Warmup) 90M(9%)->20M(2%)\n" for at in range(9)))
    for arguments in ["go.log"], ["slow.log"], ["broken.log"], ["cycles.log"], ["--from", "5s", "slow.log"]:
        assert_report_has_the_text(chromium, *arguments)


def test_the_check_notices_a_changed_figure_and_a_dropped_word(chromium):
    recording = recorded("out-of-memory-ServiceIlls")
    text = gctap("replay", "-t", "doctor", recording).stdout.split("\n", 1)[1]
    page = replayed("page.html", recording).read_text()
    size = re.search(r"[\d.]+ MB", text)[0]
    for old, new in (" (fatal)", ""), (size, f"1{size}"):
        Path("page.html").write_text(page.replace(old, new))
        chromium.open("page.html")
        assert any(old in line for line in missing_from_page(text, chromium))


def folder_of(name, *recordings):
    Path(name).mkdir()
    for index, each in enumerate(recordings):
        Path(name, f"run{index}.xz").symlink_to(recorded(each))
    return name


def test_comparisons(chromium):
    control = "out-of-memory-ServiceIlls-control"
    for arguments in [
        (folder_of("a", control, control, control), folder_of("b", control, "out-of-memory-ServiceIlls", control)),
        (recorded("heap-growth-Ills"), recorded("heap-growth-Ills-control")),
        (recorded("allocation-hog-Ills-control"), recorded("allocation-hog-Ills")),
        ("--from", "2s", "--to", "15s", write_runs("c", 9, 10, 11), write_runs("d", 30, 31, 33)),
        (write_log("e.log", 5), write_log("f.log", 5, safepoints=False)),
    ]:
        text = gctap("compare", "--html", "page.html", *arguments).stdout
        chromium.open("page.html")
        assert missing_from_page(text.replace("compare: ", "", 1), chromium) == [], arguments

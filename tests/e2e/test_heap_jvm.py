"""`gctap heap` on JVMs and their dumps."""
import gzip
import os
import shutil
import stat
from pathlib import Path

import pytest

from harness import GCTAP, Running, children, gctap, java, needs_jdk, run, the, tool, until
from heaps import SECRET, Heap, by_name, histogram
from jvm_events import events
from page_text import missing_from_page
from test_attach import NOBODY, as_root, public  # noqa: F401

QUICK = "Serial -XX:TieredStopAtLevel=1"
SESSIONS = "Hoards.sessions", "java.util.concurrent.ConcurrentHashMap", 9000, "Hoards$Session"


def hoard(running, *lines):
    for line in lines:
        running.tell(line)
    return running.service_pid


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    file = tmp_path_factory.mktemp("dump") / "hoards.hprof"
    running = Running(java("Hoards", collector=QUICK)).ready()
    try:
        pid = hoard(running, "sessions 9000", "history 8000", "rows 6000", "plugins 4", "orders 3000", "pictures 5")
        gctap("heap", "--keep", file, pid)
    finally:
        running.kill_all()
    return file


def test_each_kind_of_holder_is_named_as_the_program_knows_it(dump):
    heap = Heap(dump)
    assert heap.top(5) == [
        SESSIONS,
        ("the ThreadLocal Hoards.history", "java.util.ArrayList", 8000, "long[]"),
        ("a local variable in Hoards.importRows", "java.util.ArrayList", 6000, "char[]"),
        ("Hoards.plugins", "java.util.ArrayList", 4, "Hoards$Plugin"),
        ("Hoards.byNumber[]", "Hoards$Order", None, None),
    ]
    assert [(step["class"], step.get("field")) for step in heap.holders[0]["path"]] == [
        ("Hoards", "sessions"), (SESSIONS[1], None)]
    assert heap.holders[1]["instances"] == 8
    assert heap.holders[2]["path"][0]["title"] == 'thread "<b>impört€\x1b[0m"'
    assert heap.holders[4]["other_path"][0]["field"] == "byAge"
    assert heap.classes["Hoards$Session"]["retained_bytes"] == 9000 * (24 + 1016)
    assert heap.totals["soft_bytes"] >> 20 == 5
    loaders = the(heap.loaders)
    assert (loaders["instances"], loaders["retained_bytes"] >> 20, loaders["path"][0]["field"]) == (4, 4, "plugins")


def test_the_answer_comes_first_on_one_screen(dump):
    lines = gctap("heap", dump).stdout.splitlines()
    assert lines[0].startswith("Hoards.sessions, a ConcurrentHashMap of 9,000 Hoards$Session objects, retains ")
    assert len(lines) <= 40
    assert stat.S_IMODE(dump.stat().st_mode) == 0o600


def test_a_gzipped_dump_gives_the_same_answer(dump):
    Path("packed").write_bytes(gzip.compress(dump.read_bytes(), 1))
    assert gctap("heap", "packed").stdout == gctap("heap", dump).stdout


def test_a_dump_that_was_cut_off_gives_what_it_holds(dump):
    Path("cut").write_bytes(dump.read_bytes()[:dump.stat().st_size * 9 // 10])
    heap = Heap("cut")
    assert heap.totals["cut_off"] and heap.top(1) == [SESSIONS]
    assert gctap("heap", "cut").stdout.startswith("The dump was cut off.")


def test_replay_and_heap_each_point_to_the_other(dump):
    assert "is a JVM's hprof file; `gctap heap` reads it" in gctap("replay", dump, status=1).stderr
    run(*java("-Xlog:gc:gc.log", "-version", collector=QUICK))
    assert "`gctap replay` reads it" in gctap("heap", "gc.log", status=1).stderr
    assert "is none of these" in gctap("heap", __file__, status=1).stderr
    assert "would overwrite the dump" in gctap("heap", "--html", dump, dump, status=1).stderr


def test_the_page_replaces_only_an_earlier_page(dump):
    Path("notes.html").write_text("<!DOCTYPE html>mine")
    assert "will not overwrite notes.html" in gctap("heap", "--html", "notes.html", dump, status=1).stderr
    assert Path("notes.html").read_text() == "<!DOCTYPE html>mine"
    for name in "heap.html", "heap.html", "/dev/null":
        gctap("heap", "--html", name, dump)
    assert "Hoards.sessions" in Path("heap.html").read_text("utf-8")


def test_the_page_opens_level_by_level_and_can_be_searched(dump, browser):
    gctap("heap", "--html", "heap.html", dump)
    assert SECRET not in Path("heap.html").read_text("utf-8") and Path("heap.html").stat().st_size < 1 << 20
    browser.open(Path("heap.html"))
    assert "Hoards.sessions" in browser.text(".match") and "holder 1" in browser.text(".match")
    rows = len(browser.texts(".row"))
    browser.click_on(".match > button")
    assert len(browser.texts(".row")) > rows and "ConcurrentHashMap$Node[]" in browser.text(".match + div")
    browser.click_on("#search")
    browser.press(*"$session")
    browser.settle()
    assert "9,000 × Hoards$Session" in the(browser.texts(".match"))
    assert 'thread "<b>impört' in browser.evaluate("document.getElementById('holders').textContent")
    assert set(browser.requests()) <= {Path("heap.html").resolve().as_uri()}


def test_the_page_says_all_that_the_text_says(dump, chromium):
    Path("cut").write_bytes(dump.read_bytes()[:dump.stat().st_size * 9 // 10])
    for arguments in [dump], ["cut"], ["--baseline", dump, dump], ["--baseline", "cut", dump]:
        text = gctap("heap", "--html", "heap.html", *arguments).stdout
        chromium.open("heap.html")
        assert missing_from_page(text, chromium) == [], arguments


LAYOUTS = [(8, "Parallel"), (8, "G1 -XX:-UseCompressedOops"), (11, "G1"), (17, "G1"), (17, "Z"),
           (21, "Serial -XX:-UseCompressedOops -XX:ObjectAlignmentInBytes=16"), (25, "G1 -XX:+UseCompactObjectHeaders"),
           (25, "Serial -XX:-UseCompressedOops -XX:-UseCompressedClassPointers -XX:-PrintWarnings")]


@pytest.mark.parametrize("version, collector", [pytest.param(*each, marks=needs_jdk(each[0])) for each in LAYOUTS])
def test_counts_and_sizes_equal_the_jvms_own(start, version, collector):
    # A dump leaves out archived classes that are not loaded. Dead space and compiled code change between collections.
    flags = "-Xshare:off -XX:MarkSweepDeadRatio=0 -Xint"
    pid = hoard(start(*java("Hoards", version=version, collector=f"{collector} {flags}")).ready(),
                "sessions 300", "history 80", "odd 100", "plugins 1")

    def count_both():
        # Each collection lets the JVM's cleaners drop a little more, so the dump must come between two equal counts.
        before, heap = histogram(pid, version), Heap(pid)
        return histogram(pid, version) == before and (before, heap)

    histogram(pid, version)
    theirs, heap = until(count_both, "the heap to settle", timeout=200)
    if version == 8:
        # Its dump hides the object that marks a deleted JNI handle.
        theirs["java.lang.Object"] = theirs["java.lang.Object"][0] - 1, theirs["java.lang.Object"][1] - 16
    assert by_name((name, each["objects"], each["bytes"]) for name, each in heap.classes.items()) == theirs


def test_a_baseline_ranks_by_growth_and_no_dump_is_left(start):
    running = start(*java("Hoards", collector=QUICK)).ready()
    gctap("heap", "--keep", "before", hoard(running, "history 16000", "sessions 8000"))
    os.mkdir("dumps")
    heap = Heap("--baseline", "before", "--dir", Path("dumps").resolve(), hoard(running, "sessions 1000"))
    assert heap.top(1) == [SESSIONS] and heap.classes["Hoards$Session"]["grown_bytes"] == 1000 * 24
    # Each has a node, a key with its bytes, and a cart.
    assert heap.holders[0]["grown_bytes"] == 1000 * (32 + 24 + 32 + 24 + 1016)
    assert "will stand still for up to about" in heap.stderr.splitlines()[0]
    assert os.listdir("dumps") == [] and running.finish() == 0 and running.stderr() == ""


def test_a_jvm_that_may_write_no_such_file_is_left_alone(start):
    running = start(tool("prlimit"), "--fsize=1000000", *java("Hoards", collector=QUICK)).ready()
    assert "it may write no file over" in gctap("heap", running.pid, status=1).stderr
    assert not Path(f"/tmp/.java_pid{running.pid}").exists() and running.finish() == 0


@as_root
def test_root_takes_the_dump_of_another_users_jvm(start, public):  # noqa: F811
    running = start(*java("-cp", public / "classes", "Hoards", collector=QUICK), **NOBODY).ready()
    assert Heap("--keep", "kept", hoard(running, "sessions 9000")).top(1) == [SESSIONS]
    assert (os.stat("kept").st_uid, stat.S_IMODE(os.stat("kept").st_mode)) == (0, 0o600)


def test_a_jvm_in_a_container_is_dumped_where_it_has_room(start, public):  # noqa: F811
    contained = [tool("unshare"), "--map-root-user", "--mount", "--pid", "--net", "--fork", "--mount-proc"]
    if run(*contained, "true", status=None).returncode != 0:
        pytest.skip("this machine allows no namespaces")
    mounts = f'cd {public}/classes && mount -t tmpfs none /mnt && mount -t tmpfs -o size=4m none /tmp && exec "$@"'
    running = start(*contained, "sh", "-c", mounts, "-",
                    *java("-cp", "/proc/self/cwd", "Hoards", collector=QUICK)).ready()
    assert hoard(running, "sessions 9000") == 1
    pid = the(children(running.pid))
    assert "name another folder with --dir" in gctap("heap", pid, status=1).stderr
    assert Heap("--dir", "/mnt", pid).top(1) == [SESSIONS]
    assert list(Path(f"/proc/{pid}/root/tmp").glob("*gctap*")) == os.listdir(f"/proc/{pid}/root/mnt") == []


def test_the_gctap_that_traces_a_jvm_gets_its_holders(start, tap):
    running = start(GCTAP, "run", "-t", tap("heap_holders"), "-o", "out", "--",
                    *java("Hoards", collector=QUICK)).ready()
    heap = Heap(hoard(running, "sessions 9000"))
    assert running.finish() == 0
    event = the(events("heap_holders"))
    assert event["reachable_bytes"] == heap.totals["reachable_bytes"] and "file" not in event
    assert event["holders"][0].items() >= {
        "name": "Hoards.sessions", "object_class": "ConcurrentHashMap", "elements": 9000,
        "element_class": "Hoards$Session", "retained_bytes": heap.holders[0]["retained_bytes"]}.items()


def run_out_of_memory(tap, path, *flags, version=None):
    command = java("-XX:+HeapDumpOnOutOfMemoryError", f"-XX:HeapDumpPath={path}", *flags, "Hoards", collector=QUICK,
                   heap="16m", version=version)
    return gctap("run", "-t", tap("heap_holders"), "-o", "out", "--", *command, input="sessions 1000000\n", status=None)


@pytest.mark.parametrize("version, flags", [(None, ()), pytest.param(8, (), marks=needs_jdk(8)),
                                            pytest.param(25, ["-XX:+ExitOnOutOfMemoryError"], marks=needs_jdk(25))])
def test_the_dump_that_a_jvm_writes_as_it_dies_is_read(tap, version, flags):
    os.mkdir("dumps here")
    done = run_out_of_memory(tap, "dumps here", *flags, version=version)
    file = the(list(Path("dumps here").resolve().iterdir()))
    event = the(events("heap_holders"))
    assert (event["file"], event["holders"][0]["name"]) == (str(file), "Hoards.sessions")
    assert f"`gctap heap {file}` shows who holds the memory" in done.stderr
    assert done.returncode == (3 if flags else 1)


def test_a_static_field_is_named_though_only_a_stack_holds_its_class():
    Path("Script.java").write_text("""public class Script {
        static final java.util.List<int[]> kept = new java.util.ArrayList<>();
        public static void main(String[] arguments) {
            for (var same = kept; ; ) same.add(new int[1000]);
        }
    }""")
    run(*java("-XX:+HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=script.hprof", "Script.java", collector=QUICK,
              heap="32m"), status=1)
    holder = Heap("script.hprof").holders[0]
    assert holder["name"] == "Script.kept"
    assert [(step.get("title"), step.get("field")) for step in holder["path"][:2]] == [
        ('thread "main"', "the running method Script.main"), ("class Script", "kept")]


def test_a_dump_from_an_earlier_run_is_not_taken_for_this_ones(tap, dump):
    shutil.copy(dump, "old.hprof")
    done = run_out_of_memory(tap, "old.hprof")
    assert "Unable to create" in done.stdout and "gctap heap" not in done.stderr
    assert events("heap_holders") == []

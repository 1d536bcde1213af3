"""CPython, against gc.get_stats() and its own test suite."""
import collections
import json
import os
import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from harness import missing, records, run, summary, the, trace
from runtimes import (FREQUENT_SAMPLES, SOAK, WORKLOADS, assert_durations_match, between_markers, campaign, cpu_ms,
                      program, reasons, text_reports, versions)

CHURN = WORKLOADS / "churn.py"
KEPT = "import gc, sys, time; gc.disable(); kept = [[number] for number in range(500_000)]\n"


@pytest.fixture(params=versions("python", "python313"))
def python(request, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return program(request.param, "python3")


def test_counts_equal_the_interpreters(python):
    counts = json.loads(trace("summary,verbose", [python, CHURN, 40_000]).stdout)
    pauses = records("verbose", "pause")
    marked = between_markers(pauses, "gc.collect()")
    expected = {f"generation {number}": after - before
                for number, (before, after) in enumerate(zip(counts["before"], counts["after"])) if after > before}
    assert collections.Counter(pause["kind"] for pause in marked) == expected
    assert len(marked) > 20 and {pause["cause"] for pause in marked} == {"threshold"}
    assert summary()["unobserved_cycles"] + pauses.index(marked[0]) == sum(counts["before"])
    assert summary()["events_lost"] == 0
    assert run(python, "-V").stdout.split()[1] == summary()["version"]


def test_the_probe_leaves_no_object_in_the_programs_heap(python):
    command = python, "-c", """if True:
        import gc, tracemalloc
        tracemalloc.start()
        kept = [[number] for number in range(100_000)]
        gc.collect()
        print(tracemalloc.take_snapshot().statistics("lineno")[0])"""
    assert trace("doctor", command).stdout == run(*command).stdout


def test_pause_and_cpu_times_match_the_programs_clocks(python):
    done = trace("verbose,mmu", [python, "-c", KEPT + """
gc.collect()
cpu, walls = time.process_time(), []
for _ in range(20): began = time.monotonic(); gc.collect(); walls.append(1000 * (time.monotonic() - began))
collected = time.process_time()
sum(range(10**7))
waited = int(open("/proc/self/schedstat").read().split()[1]) / 1e6
print(waited, 1000 * (collected - cpu), 1000 * (time.process_time() - collected), *walls)
gc.collect()"""], *FREQUENT_SAMPLES)
    waited, collecting, computing, *walls = map(float, done.stdout.split())
    assert_durations_match([pause["duration_ms"] for pause in records("verbose", "pause")[-21:-1]], walls, waited)
    cycles = records("mmu", "cycle")
    assert cpu_ms("gcu_percent", cycles[-21:-1]) == pytest.approx(collecting, rel=0.1)
    assert cpu_ms("mu_percent", cycles[-1:]) == pytest.approx(computing, rel=0.1)


SLOW_FINALIZER = """
import gc, sys, threading, time
asked, answered = threading.Event(), threading.Event()

def answer():
    asked.wait()
    time.sleep(0.3)
    answered.set()

class Connection:
    def __del__(self):
        asked.set()
        answer() if sys.argv[1] == "alone" else answered.wait()

gc.disable()
if sys.argv[1] != "alone":
    threading.Thread(target=answer).start()
connection = Connection()
connection.owner = connection
del connection
wall, cpu = time.monotonic(), time.thread_time()
gc.collect()
print(threading.get_native_id(), 1000 * (time.thread_time() - cpu), 1000 * (time.monotonic() - wall))
"""


def requested_pause():
    return the([pause for pause in records("verbose", "pause") if pause["cause"] == "gc.collect()"])


def test_a_finalizer_that_waits_for_another_thread_is_a_stall_and_no_pause(python):
    done = trace("verbose,doctor", [python, "-c", SLOW_FINALIZER, "threads"], "-s", "verbose.extended=true")
    tid, cpu, wall = map(float, done.stdout.split())
    stall, paused = the(records("verbose", "stall")), requested_pause()["duration_ms"]
    assert (stall["kind"], stall["tid"]) == ("finalizers", tid)
    assert 0 < paused <= cpu and 300 <= stall["duration_ms"] + paused <= wall
    assert "allocation-stall" not in json.dumps(records("doctor", "finding"))


def test_a_finalizer_that_waits_in_the_only_thread_stops_the_program(python):
    trace("verbose", [python, "-c", SLOW_FINALIZER, "alone"], "-s", "verbose.extended=true")
    assert requested_pause()["duration_ms"] >= 300 and records("verbose", "stall") == []


def test_each_tracer_prints_figures_or_its_reason(python):
    texts = text_reports([python, CHURN, 5_000])
    assert "card_cleaning is unavailable: CPython" in texts["cardcleaning"]
    assert "threads is unavailable: CPython" in texts["allocctx"]


def test_arenas_and_size_classes_match_its_own_statistics(python):
    code = "import sys; kept = [bytes(440) for _ in range(50_000)]; gc.collect(); sys._debugmallocstats()"
    done = trace("numa,allocctx", [python, "-c", "import gc; gc.disable(); " + code])
    arenas = int(re.search(r"# arenas allocated current *= *(\d+)", done.stderr)[1])
    nodes = records("numa", "node")
    last = [node for node in nodes if (node["cycle"], node["at"]) == (nodes[-1]["cycle"], "end")]
    assert sum(node["regions"] for node in last) == arenas
    context = the([each for each in records("allocctx", "context")
                   if (each["name"], each["at"]) == ("size class 480", "end")])
    assert context["used_bytes"] == pytest.approx(50_000 * 480, rel=0.01)
    assert context["regions"] == int(re.search(r"^ *29 +480 +(\d+)", done.stderr, re.MULTILINE)[1])


def test_without_pymalloc_it_says_so_and_still_counts(python):
    trace("summary,numa,allocctx", [python, CHURN, 5_000], env={**os.environ, "PYTHONMALLOC": "malloc"})
    assert "pymalloc" in reasons("numa")["numa_placement"] and "pymalloc" in reasons("allocctx")["alloc_contexts"]
    assert summary()["pauses"]["count"] > 2


@pytest.mark.parametrize("flags", ["-Xdev", "-IS", "-Xtracemalloc"])
def test_the_program_sees_the_same_modules(python, flags):
    code = "import sys; print(sorted(sys.modules)); import gc; print(gc.collect, gc.collect(0) >= 0)"
    command = [python, flags, "-c", code]
    assert trace("summary", command).stdout == run(*command).stdout
    assert "gc.collect()" in {group["cause"] for group in summary()["pause_groups"]}


def test_the_audit_hook_is_gone(python):
    # The arguments of an event are built only while some hook exists.
    check = "import ctypes; print(ctypes.pythonapi.PySys_Audit(b'test', b'O&', ctypes.CFUNCTYPE(ctypes.py_object)(" \
            "lambda: print('an event was built')), None))"
    assert trace("summary", [python, "-c", check]).stdout == "0\n"
    assert "built" in run(python, "-c", "import sys; sys.addaudithook(lambda *_: None);" + check).stdout


def test_a_program_that_clears_the_callbacks_gets_no_false_count(python):
    trace("summary", [python, "-c", "import gc; gc.callbacks[0](1, 2); gc.callbacks.clear(); gc.collect()"])
    assert "gc.callbacks" in reasons("summary")["pause_end"] and "pauses" not in summary()


def test_it_is_found_in_a_virtualenv_behind_a_script(python):
    run(python, "-m", "venv", "--without-pip", "env")
    Path("start.sh").write_text(f". env/bin/activate\npython {CHURN} 5000\n")
    trace("summary", ["bash", "start.sh"])
    assert summary()["runtime"] == "CPython"


def test_a_child_on_its_way_to_exec_has_no_output(python):
    trace("summary", [python, "-c", "import gc, subprocess; gc.disable(); subprocess.run('true', preexec_fn=int)"])
    assert summary()["runtime"] == "CPython"


def test_a_pool_has_one_output_for_each_process():
    campaign([program("system", "python3"), "-B", WORKLOADS / "pool.py", "fork"])


def verdicts(path):
    return {case.get("name"): sorted(child.tag for child in case if child.tag in ("failure", "error", "skipped"))
            for case in ElementTree.parse(path).iter("testcase")}


@pytest.mark.parametrize("suite", ["test_gc", "test_threading", "test_subprocess"] if SOAK else ["test_gc"])
def test_its_own_tests_give_the_same_results(python, suite):
    if run(python, "-c", f"import test.{suite}", status=None).returncode != 0:
        if python.parent == Path("/usr/bin"):
            missing("CPython's test suite")
        pytest.skip("this build comes without the test suite")
    command = [python, "-m", "test", suite, "--junit-xml"]
    run(*command, Path("bare.xml").resolve(), status=None, timeout=900)
    trace("summary,mmu,numa,allocctx", [*command, Path("traced.xml").resolve()], status=None, timeout=900)
    bare, traced = verdicts("bare.xml"), verdicts("traced.xml")
    assert len(bare) > 30 and records("summary", "summary")
    assert traced == bare


def test_collecting_when_memory_has_run_out_prints_nothing(python):
    done = trace("summary", [python, "-c", """
import gc, resource
resource.setrlimit(resource.RLIMIT_AS, (100 << 20, 100 << 20))
slots = [None] * 2_000_000
places = iter(range(len(slots)))
for _ in range(3):
    try:
        for place in places:
            slots[place] = [{}, str(place)]
    except MemoryError:
        gc.collect()
slots = None
print("survived")"""])
    assert (done.stdout, done.stderr) == ("survived\n", "")
    assert sum(group["count"] for group in summary()["pause_groups"] if group["cause"] == "gc.collect()") == 3


@pytest.mark.parametrize("flags, code, status, ran_out", [
    ([], "bytearray(1 << 60)", 1, True),
    ([], "class Own(MemoryError): pass\nraise Own", 1, True),
    ([], "import resource; resource.setrlimit(resource.RLIMIT_AS, (200 << 20,) * 2); kept = []\n"
         "while True: kept.append(bytearray(30 << 20))", 1, True),
    ([], "try: bytearray(1 << 60)\nexcept MemoryError: pass", 0, False),
    ([], "1 / 0", 1, False),
    (["-i"], "bytearray(1 << 60)", 0, False)], ids=["one block", "subclass", "leak", "caught", "other", "prompt"])
def test_a_memory_error_that_ends_the_program_is_running_out(python, flags, code, status, ran_out):
    command = [python, *flags, "-c", code]
    assert trace("summary", command, status=status).stderr == run(*command, status=status).stderr
    failure = summary().get("out_of_memory")
    assert (failure and (failure["memory"], failure["fatal"])) == (("native", True) if ran_out else None)


@pytest.mark.parametrize("arguments, title", [
    (["-X", "utf8", CHURN, 10], "churn.py"), (["-m", "json.tool", "--help"], "json.tool"), (["-Bmthis"], "this"),
    (["-c", "0", "secret"], None)])
def test_its_title_is_its_script_or_module(python, arguments, title):
    trace("summary", [python, *arguments])
    assert summary().get("title") == title

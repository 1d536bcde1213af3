"""`gctap heap` on Node, CPython and Ruby."""
import os
import signal
from pathlib import Path

import pytest

from harness import GCTAP, gctap, run, the, until
from heaps import SECRET, Heap
from jvm_events import events
from runtimes import WORKLOADS, program, versions

TOOL = 4


def traced(start, tracer, *command):
    return start(GCTAP, "run", "-t", tracer, "-o", "out", "--", *command).ready()


def hoard(running, *lines):
    for line in lines:
        running.tell(line)
    return running.service_pid


@pytest.mark.parametrize("version", versions("node", "node24", "node26"))
def test_an_idle_node_gives_its_holders_and_runs_on(start, tap, version):
    running = traced(start, tap("heap_holders"), program(version, "node"), WORKLOADS / "hoards.js")
    pid = hoard(running, "sessions 6000", "tokens 5000", "listeners 4000", "links 3000", "races 2000", "notes 50")
    heap = Heap("--keep", "before", "--html", "heap.html", pid)
    assert heap.top(4) == [("sessions", "Map", 6000, "Session"), ("byToken", "Object", 5000, "Session"),
                           ("EventEmitter._events.reload", "Array", 4000, "function onReload"),
                           ("latest", "Object", 3000, "Object")]
    assert ("failed", "Promise", 2000, "system / PromiseReaction") in heap.top(20)
    assert 50 * 8000 <= heap.totals["weak_map_bytes"] < 50 * 8200
    assert SECRET not in Path("heap.html").read_text("utf-8")
    assert Heap("--baseline", "before", hoard(running, "listeners 1000")).top(1) == [
        ("EventEmitter._events.reload", "Array", 5000, "function onReload")]
    assert running.finish() == 0 and running.stderr() == ""
    assert [(event.get("file"), event["holders"][0]["name"]) for event in events("heap_holders")][0] == (
        os.path.abspath("before"), "sessions")


def test_the_collections_for_nodes_snapshot_are_a_tools(start, tap):
    running = traced(start, tap("cycle_end"), program("system", "node"), WORKLOADS / "hoards.js")
    Heap(hoard(running, "sessions 10"))
    assert running.finish() == 0
    assert {(each["cause"], each["trigger"]) for each in events("cycle_end") if each["kind"] == "full"} == {
        ("heap snapshot", TOOL)}


def test_the_fullest_of_nodes_heaps_is_dumped(start):
    running = traced(start, "summary", program("system", "node"), WORKLOADS / "hoards.js")
    assert Heap(hoard(running, "worker 200000")).top(1) == [("global.rows", "Array", 200000, "Array")]
    assert running.finish() == 0


def test_a_node_that_is_not_traced_is_left_alone_and_its_own_snapshot_is_read(start):
    running = start(program("system", "node"), WORKLOADS / "hoards.js").ready()
    assert "no gctap traces it" in gctap("heap", running.pid, status=1).stderr
    hoard(running, "sessions 6000", "snapshot own.heapsnapshot")
    assert Heap("own.heapsnapshot").top(1) == [("sessions", "Map", 6000, "Session")]
    assert "is a V8 heap snapshot; `gctap heap` reads it" in gctap("replay", "own.heapsnapshot", status=1).stderr


@pytest.mark.parametrize("version", versions("python3", "python313"))
def test_cpython_gives_its_holders_and_is_as_it_was(start, version):
    running = traced(start, "summary", program(version, "python3"), WORKLOADS / "hoards.py")
    pid = hoard(running, "sessions 6000", "orders 4000", "rows 2000")

    def measure():
        running.tell("measure 0", answered=False)
        return running.process.stdout.readline(), running.process.stdout.readline()

    before = measure()
    heap = Heap(pid)
    assert heap.top(3) == [("__main__.sessions", "dict", 6000, "__main__.Session"),
                           ("Shop.orders", "list", 4000, "__main__.Session"),
                           ("the local variable rows in import_rows", "list", 2000, "bytearray")]
    assert heap.holders[2]["path"][0]["title"] == 'thread "importer"'
    assert heap.classes["__main__.Session"]["bytes"] == 10000 * int(before[0].split()[0])
    assert measure() == before and running.finish() == 0 and running.stderr() == ""


def test_cpython_answers_from_a_thread_that_collects_while_the_main_one_waits(start):
    script = """if 1:
        import gc, os, threading, time
        rows = [bytearray(1000) for _ in range(5000)]
        def collect():
            while True:
                gc.collect(0)
                time.sleep(0.01)
        threading.Thread(target=collect, daemon=True).start()
        print('ready', os.getpid(), flush=True)
        input()"""
    running = traced(start, "summary", program("system", "python3"), "-c", script)
    assert Heap(running.service_pid).top(1) == [("__main__.rows", "list", 5000, "bytearray")]
    running.tell("", answered=False)
    assert running.finish() == 0


def test_a_busy_node_computes_the_same_through_its_snapshots(start):
    script = """
        const digest = () => [...Array(3000).keys()].map(n => `${n * 7919 % 3001}`.repeat(9))
          .sort().join().match(/(\\d+)\\1,/g);
        const first = digest().join();
        console.log('ready', process.pid);
        process.stdin.on('end', () => process.exit(0)).resume();
        (function work() {
          for (let round = 0; round < 20; round++) if (digest().join() !== first) process.exit(9);
          setTimeout(work, 1);
        })();"""
    running = traced(start, "sites", program("system", "node"), "-e", script)
    assert all(Heap(running.service_pid).totals["objects"] > 10000 for _ in range(3))
    assert running.finish() == 0 and running.stderr() == ""


def test_a_request_that_is_given_up_leaves_nothing_behind(start):
    script = "import os, sys, time; print('ready', os.getpid(), flush=True); input(); time.sleep(0.01); print('done')"
    running = traced(start, "summary", program("system", "python3"), "-c", script)
    until(lambda: Path(f"/proc/{running.service_pid}/stat").read_text().split()[2] == "S")
    os.mkdir("dumps")
    asking = start(GCTAP, "heap", "--dir", Path("dumps").resolve(), running.service_pid)
    until(lambda: any(Path("dumps").glob("*/status")) or asking.process.poll() is not None)
    assert asking.process.poll() is None, asking.stderr()
    link = Path("/tmp") / the(os.listdir("dumps"))
    assert link.is_symlink()
    asking.process.send_signal(signal.SIGINT)
    assert asking.finish() == 1 and "interrupted" in asking.stderr()
    running.tell("", answered=False)
    assert running.process.stdout.read() == "done\n" and running.finish() == 0
    assert os.listdir("dumps") == [] and not link.is_symlink()


@pytest.mark.parametrize("version", versions("ruby", "ruby32", "ruby34", "ruby4"))
def test_rubys_dump_gives_its_holders(version):
    done = run(program(version, "ruby"), "--disable-gems", WORKLOADS / "hoards.rb", 3000, 2000, "dump.json")
    heap = Heap("dump.json")
    constant, ledger = heap.top(2)
    assert constant == ("a constant or variable of Shop", "Hash", 3000, "Session")
    has_shapes = '"edge_name"' in Path("dump.json").read_text("latin-1")
    assert ledger == ("Ledger.@orders" if has_shapes else "an instance variable of Ledger", "Array", 2000, "Order")
    assert heap.classes["Order"]["bytes"] == int(done.stdout)
